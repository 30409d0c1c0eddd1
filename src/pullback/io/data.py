"""Reading a path that may hold recordings or shapes."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pullback.core.errors import InputError
from pullback.data.recordings import Recordings
from pullback.io.kinds.on_disk import find_kind, list_either_kind
from pullback.io.recordings.read import list_recordings, read_listing
from pullback.io.tables.names import near_twins
from pullback.io.tables.options import Options

if TYPE_CHECKING:
    from pullback.data.shapes.collection import ShapeSet

_RECORDING_OPTIONS = [each.name for each in fields(Options)]
_SHARED_OPTIONS = ("label", "decimal", "sheet", "whole", "remembered", "stored_units")
_OPTIONS_OF = {
    "recordings": [name for name in _RECORDING_OPTIONS if name not in _SHARED_OPTIONS],
    "shapes": ["sequences", "closed"],
}


def read_data(path: str | Path, kind: str | None = None, **options: Any) -> "Recordings | ShapeSet":
    """Read `path` as recordings or as shapes, with the options of the reader for that `kind`.

    Without a `kind`, it follows from the options, or else from the files.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if kind not in (None, *_OPTIONS_OF):
        raise InputError(f"the kind of data is recordings or shapes, not {kind!r}")
    implied = {
        each: name for each, names in _OPTIONS_OF.items() for name in names if name in options
    }
    kind = kind or next(iter(implied), None)
    for other, option in implied.items():
        if other != kind:
            raise InputError(f"the {option} option is for {other}, not {kind}; leave it out")
    note, listing = None, None
    decimal, sheet = options.get("decimal"), options.get("sheet")
    if kind is None:
        listing = list_either_kind(Path(path), decimal, sheet)
        kind, note = find_kind(Path(path), listing.sources, decimal, sheet)
    data: Recordings | ShapeSet
    if kind == "recordings":
        own = Options.of(**{name: options[name] for name in options.keys() & _RECORDING_OPTIONS})
        # A folder is listed anew, without its images, but a table is not read twice.
        if listing is None or listing.kind != "file":
            listing = list_recordings(Path(path), own)
        data = read_listing(listing, own)
    else:
        # The shape readers bring in the compiler and the imaging libraries.
        from pullback.io.shapes.read import read_shapes

        unused = {*_RECORDING_OPTIONS} - {"decimal", "sheet"}
        data = read_shapes(path, **{name: options[name] for name in options.keys() - unused})
    notes = filter(None, (note, *data.notes, *near_twins(data.labels)))
    return replace(data, notes=tuple(notes))
