"""What a caller may say about files that do not explain themselves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

from pullback.core.errors import InputError
from pullback.data.resampling import is_rate
from pullback.io.tables.names import SECONDS_IN, find_channels, find_name

LAYOUTS = ("columns", "rows", "long")


@dataclass(frozen=True)
class Options:
    """The options of `read_recordings`, which describes them."""

    layout: str | None = None
    channels: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    case: tuple[str, ...] = ()
    rate: float | None = None
    decimal: str | None = None
    sheet: str | None = None
    header_rows: int | None = None
    names: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    time_unit: str | None = None
    skip: tuple[str, ...] = ()
    whole: bool = False
    #: Whether the options are those of a model's training data, whose columns may be absent.
    remembered: bool = False
    #: Whether to leave EDF signals in their stored units, as older models were fitted on them.
    stored_units: bool = False

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From the arguments as users give them, where columns are a name, a number, or several."""
        for option in ("channels", "label", "case", "names", "time", "skip"):
            value = given.get(option)
            many = isinstance(value, Iterable) and not isinstance(value, str)
            given[option] = tuple(str(x) for x in (value if many else [value]) if x is not None)  # type: ignore[union-attr]
        return cls(**given)

    def find(self, option: str, names: Sequence[str], source: str) -> list[int]:
        """Where the columns that an option gives are among `names`."""
        wanted = getattr(self, option)
        # New data may lack the labels, and whatever else was set aside in training.
        if option == "label" or (self.remembered and option in ("skip", "time")):
            numbers = [str(number + 1) for number in range(len(names))]
            wanted = [name for name in wanted if find_name([*names, *numbers], [name]) is not None]
        return find_channels(names, wanted, source) if wanted else []

    def chosen(self, names: Sequence[str], source: str) -> list[int]:
        """Which of a file's signals to read."""
        skipped = self.find("skip", names, source)
        return [at for at in find_channels(names, self.channels, source) if at not in skipped]

    def __post_init__(self) -> None:
        rate, rows = self.rate, self.header_rows
        if self.layout not in (None, *LAYOUTS):
            raise InputError(f"the layout is one of {', '.join(LAYOUTS)}, not {self.layout!r}")
        if rate is not None and not (isinstance(rate, Real) and is_rate(rate)):
            raise InputError(f"the rate is a positive number of samples a second, not {rate!r}")
        if rows is not None and not (isinstance(rows, Integral) and rows >= 0):
            raise InputError(f"the header_rows option is a count of lines, not {rows!r}")
        if self.time_unit is not None and self.time_unit.casefold() not in SECONDS_IN:
            raise InputError(
                f"the unit of time is ns, us, ms, s, min, h or d, not {self.time_unit!r}"
            )
