"""What a caller may say about files that do not explain themselves."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from pullback.core.errors import InputError
from pullback.data.resampling import is_rate

LAYOUTS = ("columns", "rows", "long")


@dataclass(frozen=True)
class Options:
    """The options of `read_recordings`, which describes them."""

    layout: str | None = None
    channels: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    case: str | None = None
    rate: float | None = None
    whole: bool = False

    @classmethod
    def of(
        cls,
        layout: str | None = None,
        channels: Any = None,
        label: Any = None,
        case: str | int | None = None,
        rate: float | None = None,
        whole: bool | None = False,
    ) -> Self:
        """From the arguments as users give them: a name, a number, or several."""
        case = None if case is None else str(case)
        return cls(layout, _as_names(channels), _as_names(label), case, rate, bool(whole))

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise InputError(f"the layout is one of {', '.join(LAYOUTS)}, not {self.layout!r}")
        if self.rate is not None and not (isinstance(self.rate, Real) and is_rate(self.rate)):
            raise InputError(
                f"the rate is a positive number of samples a second, not {self.rate!r}"
            )


def _as_names(names: Any) -> tuple[str, ...]:
    many = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(str(name) for name in (names if many else [names]) if name is not None)
