"""The DATA argument, with the options that say how to read it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import pullback as pb
from pullback.cli.options import Closed, choice, flag, input_argument, option
from pullback.cli.output import note
from pullback.core.errors import InputError

#: How the training data was read, as kept in the metadata of a saved model.
Reading = dict[str, Any]

_Kind = Literal["recordings", "shapes"]
_FLAGS = {
    "sequences=True": "--sequences",
    "sequences=False": "--singles",
    "closed=True": "--closed",
    "closed=False": "--open",
}
#: The options that a model applies to new data.
_REMEMBERED = ("channels", "rate", "header_rows", "names", "time", "time_unit", "skip")
#: Those that it applies only if new data cannot be read without, as that may be laid out otherwise.
_SETTLING = ("layout", "case", "decimal", "sheet")
#: The kind of files to read, by what a model or a metric `takes`.
_READ_AS: dict[str, _Kind] = {
    "models": "recordings",
    "recordings": "recordings",
    "shapes": "shapes",
    "sequences": "shapes",
}
_Data = Annotated[
    Path,
    input_argument(
        "DATA",
        "One file, a folder with a sub-folder a class, or a CSV manifest with a path column.",
        allow_dash=True,
    ),
]


@dataclass(frozen=True)
class DataSource:
    """Where the data is, and what the user said about reading it."""

    path: _Data
    kind: Annotated[_Kind | None, choice("What DATA holds, where the files could be either.")] = (
        None
    )
    layout: Annotated[
        Literal["columns", "rows", "long"] | None,
        choice("In a table: a channel a column, a recording a row, or long with an id."),
    ] = None
    channels: Annotated[str | None, option("A,B,...", "Read only these channels.")] = None
    case: Annotated[str | None, option("COLUMN", "The id column of a long table.")] = None
    rate: Annotated[float | None, option("HZ", "Resample recordings to this rate.")] = None
    decimal: Annotated[Literal[".", ","] | None, choice("The decimal mark of tables.")] = None
    sheet: Annotated[str | None, option("NAME", "The worksheet to read.")] = None
    header_rows: Annotated[
        int | None, option("N", "The lines above a table's data, its names included.", min=0)
    ] = None
    names: Annotated[str | None, option("A,B,...", "A name for each column of a table.")] = None
    time: Annotated[str | None, option("COLUMN", "The column of times.")] = None
    time_unit: Annotated[
        Literal["ns", "us", "ms", "s", "min", "h", "d"] | None,
        choice("The unit of the times."),
    ] = None
    skip: Annotated[str | None, option("A,B,...", "Leave out these columns.")] = None
    sequences: Annotated[
        bool | None, flag("--sequences/--singles", "Whether a folder of masks is one sequence.")
    ] = None
    closed: Closed = None

    def read(self, *columns: str | None, quiet: bool = False, whole: bool = False) -> Any:
        """Read the recordings or shapes, and print what was skipped or changed on the way.

        `columns` are the label columns that the command will use; they are never channels.
        With `whole`, the runs of the first column are events, and recordings are not cut there.
        """
        data = self._read(columns, whole=whole)
        if not quiet:
            note(*data.notes)
        return data

    def _read(self, columns: Sequence[str | None], **settings: bool) -> Any:
        from pullback.io.data import read_data

        options: dict[str, Any] = asdict(self) | settings
        options["label"] = [column for column in columns if column] or None
        for name in ("channels", "names", "time", "skip"):
            options[name] = options[name] and [each.strip() for each in options[name].split(",")]
        try:
            data = read_data(**options, segmenter=_moving_objects)
        except InputError as error:
            raise type(error)(with_flags(str(error))) from error
        return replace(data, notes=tuple(map(with_flags, data.notes)))

    def read_for_model(
        self, model: Any, reason: str, kept: Reading, label: str | None, whole: bool
    ) -> Any:
        """`read_as`, for an estimator that answers for each case of the kind that it `takes`."""
        # Numbered files would otherwise be taken for the frames of one sequence.
        source = replace(self, sequences=False) if model.takes == "shapes" else self
        data = source.read_as(model.takes, reason, kept, label, whole)
        if model.takes == "sequences" and not data.has_sequences:
            raise InputError(
                f"{self.path} holds single shapes, but sequences are needed to go with {reason}; "
                "if they are frames, add --sequences"
            )
        return data

    def read_as(
        self,
        takes: str | None,
        reason: str,
        kept: Reading,
        label: str | None = None,
        whole: bool = False,
    ) -> Any:
        """`read_for`, as what `reason` takes, if that is known. An error says that this was so."""
        kind = self.kind if takes is None else _READ_AS[takes]
        if self.kind not in (None, kind):
            raise InputError(f"{reason} is for {kind}, not {self.kind}; leave out --kind")
        try:
            return replace(self, kind=kind).read_for(kept, label, whole)
        except InputError as error:
            if kind == self.kind:
                raise
            first, newline, others = str(error).partition("\n")
            remark = f"(read as {kind}, to go with {reason})"
            raise type(error)(f"{first} {remark}{newline}{others}") from error

    def reading(self, data: Any, label: str | None) -> Reading:
        """What should hold for new data as it did for `data`."""
        return {
            "label": label,
            "labels_found": list(data.labels),
            **{name: getattr(self, name) for name in _REMEMBERED + _SETTLING},
            "channels_found": getattr(data, "channels", None),
            "rate_found": getattr(data, "rate", None),
            "closed": getattr(data, "closed", None),
        }

    def read_for(self, kept: Reading, label: str | None = None, whole: bool = False) -> Any:
        """`read`, in the way that a model has `kept`, wherever the user says nothing else."""
        from pullback.data.resampling import same_rate

        source = self.with_kept(kept)
        if self.closed is None and self.kind != "recordings":
            source = replace(source, closed=kept.get("closed"))
        columns = list(dict.fromkeys([label, kept.get("label")]))
        # Models from before "skip" was kept were fitted on EDF signals in their stored units.
        is_old = "channels" in kept and "skip" not in kept
        settings = {"whole": whole, "remembered": bool(kept), "stored_units": is_old}
        try:
            data = source._read(columns, **settings)
        except InputError:
            if source == (source := source.with_kept(kept, _SETTLING)):
                raise
            data = source._read(columns, **settings)
        channels, rate = kept.get("channels_found"), kept.get("rate_found")
        # One case alone does not show that a number such as a body weight is no channel.
        labels = {*kept.get("labels_found", ())} - {*(channels or ())}
        if mistaken := sorted(labels & {*(getattr(data, "channels", None) or ())}):
            data = source._read([*columns, *mistaken], **settings)
        note(*data.notes)
        if rate and getattr(data, "rate", None) and not same_rate(data.rate, rate):
            raise InputError(
                f"{self.path} is sampled at {data.rate:g} Hz, but the model was fitted at "
                f"{rate:g} Hz; resample it with --rate {rate:g}"
            )
        if channels and hasattr(data, "with_channels"):
            return data.with_channels(channels, len(channels), fill=not self.channels)
        return data

    def with_kept(self, kept: Reading, names: Sequence[str] = _REMEMBERED) -> "DataSource":
        """With the options that a model has `kept`, where the user gave none."""
        unsaid = [name for name in names if name in kept and getattr(self, name) is None]
        return replace(self, **{name: kept[name] for name in unsaid})

    def is_live(self, output: Path | None) -> bool:
        """Whether DATA is `-`. An `output`, which would appear only when whole, is then refused."""
        if str(self.path) == "-" and output is not None:
            raise InputError(
                "answers to standard input go to standard output; use > in place of -o"
            )
        return str(self.path) == "-"

    def files(self) -> Iterator[Path]:
        """What no output may overwrite: the path, and all that it lists if it is a manifest."""
        yield self.path
        if self.path.is_file():
            from pullback.io.sources import find_sources

            listing = find_sources(self.path, (), self.decimal, self.sheet)
            yield from (source.path for source in listing.sources)

    def column(self, data: Any, name: str) -> Any:
        """The values of the label column `name` of `data`, in any letter case."""
        if (found := find_column(data, name)) is None:
            raise InputError(f"{self.path} has no column {name!r}; {list_columns(data)}")
        return data.labels[found]

    def only_label(self, data: Any, *taken: str | None) -> str:
        """The default of --label: the one column of `data` that is not `taken` for another use."""
        columns = data.labels.keys() - {find_column(data, name) for name in taken if name}
        if len(columns) != 1:
            raise InputError(
                f"say with --label which column to use in {self.path}; {list_columns(data)}"
            )
        return columns.pop()

    def classes(self, data: Any, name: str) -> Any:
        """A column in which every case must have a value. Fractions are taken as names."""
        from pullback.data.names import name_some

        values = self.column(data, name)
        cells = zip(case_names(data), values.tolist(), strict=True)
        blank = [case for case, value in cells if value == "" or value != value]
        if blank:
            raise InputError(
                f"{self.path} gives no {name} for {name_some(blank)}; fill it in, or leave them out"
            )
        return values.astype(str) if values.dtype.kind == "f" and (values % 1).any() else values


def load_model(path: Path | str) -> tuple[Any, Reading]:
    """A saved model, and how its training data was read."""
    from pullback.storage.archive import load_with_metadata

    model, metadata = load_with_metadata(path)
    return model, metadata.get("reading", {})


def save_model(model: Any, path: Path, reading: Reading) -> None:
    pb.save(model, path, {"reading": reading})


def with_flags(message: str) -> str:
    """The readers name their options as Python spells them."""
    for keyword, switch in _FLAGS.items():
        message = message.replace(keyword, switch)
    names = "|".join(("kind", "label", *_REMEMBERED, *_SETTLING))
    return re.sub(f"the ({names}) option", lambda match: f"--{match[1].replace('_', '-')}", message)


def _moving_objects(video: Path, notes: list[str]) -> Any:
    """`pb.moving_objects`, whose imports wait until there is a video to segment."""
    return pb.moving_objects(video, notes)


def case_names(data: Any) -> list[str]:
    """What results call each case: its name, or its number if the data gives none."""
    names = [str(name) for name in (range(len(data)) if data.names is None else data.names)]
    if data.origin is None or len(set(names)) == len(names):
        return names
    spans = zip(data.origin.sources, data.origin.starts, data.lengths, strict=True)
    return [f"{source}[{start}:{start + length}]" for source, start, length in spans]


def describe(data: Any) -> str:
    """How much data there is, in words."""
    from pullback.estimators.choice import describe_cases

    return f"{len(data):,} windows" if data.origin and data.origin.window else describe_cases(data)


def find_column(data: Any, name: str) -> str | None:
    """The label column of `data` that is called `name` in any letter case, or has that number."""
    matches = [
        each for each in data.labels if each.casefold() in (name.casefold(), f"column {name}")
    ]
    return name if name in data.labels else matches[0] if len(matches) == 1 else None


def label_columns(data: Any) -> list[str]:
    """The columns of a table that were read as labels, of whole cases or of stretches."""
    decisions = getattr(data, "decisions", ())
    listed = [columns for role, columns, _ in decisions if role in ("label", "event")]
    return [name for columns in listed for name in columns.split(", ")]


def list_columns(data: Any, *others: str) -> str:
    """A clause that names the label columns of `data`, or says how to give it some."""
    if names := dict.fromkeys([*data.labels, *others, *label_columns(data)]):
        return f"its columns are {', '.join(names)}"
    return "give labels as a sub-folder a class, or as a CSV manifest with a path column"
