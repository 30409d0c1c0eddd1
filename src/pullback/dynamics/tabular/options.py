"""What a caller may say about files that do not explain themselves."""

from dataclasses import dataclass
from numbers import Real

from pullback.core.errors import InputError
from pullback.dynamics.sampling import is_rate

LAYOUTS = ("columns", "rows", "long")


@dataclass(frozen=True)
class Options:
    """The options of `read_recordings`, which describes them."""

    layout: str | None = None
    channels: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    case: str | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise InputError(f"the layout is one of {', '.join(LAYOUTS)}, not {self.layout!r}")
        if self.rate is not None and not (isinstance(self.rate, Real) and is_rate(self.rate)):
            raise InputError(
                f"the rate is a positive number of samples a second, not {self.rate!r}"
            )
