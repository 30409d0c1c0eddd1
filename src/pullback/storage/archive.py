"""Saved models: a ZIP file of JSON and array bytes, sealed with a checksum."""

import hashlib
import json
import re
import struct
import zipfile
import zlib
from collections.abc import Mapping
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.atomic import PathLike, atomic_file
from pullback.core.errors import InputError, LimitError
from pullback.core.parallel import spans
from pullback.core.version import __version__
from pullback.storage.kinds import BY_TAG
from pullback.storage.state import Decoder, Encoder

#: Raised whenever a file written now could be misread by an earlier release.
FORMAT_VERSION = 3

_FORMAT = "pullback model"
_DESCRIPTION, _ARRAYS = "model.json", "arrays.bin"
_SEAL_BYTES = 64
# Small enough that what was just read is still in the processor's cache when it is hashed.
_CHUNK_BYTES = 1 << 19
_LOCAL_HEADER = struct.Struct("<26xHH")
#: What zipfile, json and NumPy raise on content that is not what it claims to be.
_MALFORMED = (
    *(zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError, SyntaxError),
)


def save(fitted: object, path: PathLike, metadata: Mapping[str, Any] | None = None) -> None:
    """Write an estimator, metric, batch of models or shape to a file, whole or not at all.

    The file holds data alone: JSON and arrays, with no pickle.

    Args:
        fitted: The object, or a list or dict of such objects.
        path: The file to write.
        metadata: Plain values to keep beside it. The commands keep their reading options here.

    Raises:
        InputError: If the object contains a class or function of your own.

    Examples:
        >>> pb.save(pb.ARModels([[0.5, -0.2]]), "models.pb")
        >>> pb.load("models.pb").order
        2
    """
    encoder = Encoder()
    try:
        model, beside = encoder.encode(fitted), encoder.encode(dict(metadata or {}))
    except InputError as error:
        raise InputError(f"cannot save {path}: {error}") from None
    description = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"pullback {__version__}",
        "kinds": encoder.versions,
        "metadata": beside,
        "model": model,
    }
    with atomic_file(path) as draft, draft.open("w+b") as file:
        if not draft.is_file():
            raise InputError(f"cannot save a model to the stream {path}; name a file")
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = bytes(_SEAL_BYTES)
            # A bare ZipInfo has a fixed date, so equal models give equal files.
            text = json.dumps(description, separators=(",", ":"))
            archive.writestr(zipfile.ZipInfo(_DESCRIPTION), text)
            with archive.open(zipfile.ZipInfo(_ARRAYS), "w", force_zip64=True) as member:
                member.writelines(encoder.array_bytes())
        file.write(_seal(file, np.empty(0, np.uint8), 0))


def load(path: PathLike) -> Any:
    """Read what `save` wrote, in this release or any earlier one. No code from the file is run.

    Args:
        path: The file to read.

    Returns:
        The saved object.

    Raises:
        InputError: If the file is truncated, altered, or written by a later release.

    Examples:
        >>> pb.save(pb.Shape.from_points([[0, 0], [4, 0], [0, 3]]), "triangle.pb")
        >>> pb.load("triangle.pb").area
        6.0
    """
    return load_with_metadata(path)[0]


def load_with_metadata(path: PathLike) -> tuple[Any, dict[str, Any]]:
    """The saved object, and the metadata beside it."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error
    with file:
        try:
            return _read(file, path)
        except InputError:
            raise
        except _MALFORMED as error:
            raise InputError(
                f"{path} is not a saved model, or is truncated or damaged ({error}); "
                "copy it again or fit it again"
            ) from error


def is_saved_model(path: PathLike) -> bool:
    """Whether `path` is meant as a model, by its suffix or its contents, for `load` to judge."""
    if Path(path).suffix.lower() == ".pb":
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return _DESCRIPTION in archive.namelist()
    except _MALFORMED:
        return False


def _read(file: BufferedIOBase, path: PathLike) -> tuple[Any, dict[str, Any]]:
    with zipfile.ZipFile(file) as archive:
        _check_version(archive, path)
        if sum(member.file_size for member in archive.infolist()) > file.seek(0, 2):
            raise LimitError(
                f"{path} was altered: it expands past its own size, and saved models are not "
                "compressed; use the original file"
            )
        member = archive.getinfo(_ARRAYS)
        array_bytes = np.empty(member.file_size, np.uint8)
        if _seal(file, array_bytes, _start_of(member, file)) != file.read():
            raise InputError(
                f"{path} was altered or damaged after it was saved (wrong checksum); "
                "copy it again or fit it again"
            )
        description = json.loads(archive.read(_DESCRIPTION))
    is_tagged = description["version"] >= 3
    # Earlier formats name classes. Those names became the tags, and their states version 1.
    versions = description["kinds"] if is_tagged else dict.fromkeys(description["classes"], 1)
    for tag, version in versions.items():
        if tag not in BY_TAG or not 1 <= version <= BY_TAG[tag].version:
            raise InputError(
                f"{path} holds a {tag} of version {version}, which pullback "
                f"{__version__} does not load; upgrade pullback, or fit the model again"
            )
    decoder = Decoder(versions, array_bytes, strict=is_tagged)
    model = decoder.decode(description["model"])
    if is_tagged:
        return model, decoder.decode(description["metadata"])
    reading = getattr(model, "__dict__", {}).pop("read_with_", None)
    return model, {"reading": reading} if reading else {}


def _check_version(archive: zipfile.ZipFile, path: PathLike) -> None:
    # Only the opening is read, since a later format may change everything after it.
    with archive.open(_DESCRIPTION) as member:
        opening = member.read(200).decode("ascii", "replace")
    found = re.search(rf'"format":\s*"{_FORMAT}",\s*"version":\s*(\d+)', opening)
    if found is None:
        raise ValueError("no format version")
    if int(found[1]) > FORMAT_VERSION:
        raise InputError(
            f"{path} is in format version {found[1]}, newer than the version {FORMAT_VERSION} "
            f"that pullback {__version__} reads; upgrade pullback"
        )


def _start_of(member: zipfile.ZipInfo, file: BufferedIOBase) -> int:
    """Where a member's bytes lie. Through zipfile they would be read, copied and checked again."""
    file.seek(member.header_offset)
    name_and_extra = sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size)))
    return int(file.tell() + name_and_extra)


def _seal(file: BufferedIOBase, block: NDArray[np.uint8], start: int) -> bytes:
    """The SHA-256 of all that comes before the seal, at whose place the file is left.

    On the way, `block` is filled with the bytes from `start` on.
    """
    rest = file.seek(0, 2) - _SEAL_BYTES - start - len(block)
    file.seek(0)
    digest = hashlib.sha256(file.read(start))
    for span in spans(len(block), _CHUNK_BYTES):
        file.readinto(block[span].data)
        digest.update(block[span].data)
    for span in spans(rest, _CHUNK_BYTES):
        digest.update(file.read(span.stop - span.start))
    return digest.hexdigest().encode()
