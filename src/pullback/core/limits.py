"""Size limits, checked before the memory is asked for."""

from dataclasses import dataclass

from pullback.core.errors import LimitError


@dataclass(frozen=True)
class Limit:
    """The most of something that is accepted, and what to do about more."""

    most: int
    unit: str
    remedy: str

    def check(self, amount: float, subject: str) -> None:
        """Refuse `subject` if `amount` is past the limit."""
        if amount > self.most:
            raise LimitError(
                f"{subject} has {amount:,.0f} {self.unit}, past the limit of {self.most:,}; "
                f"{self.remedy}"
            )


PIXELS = Limit(1 << 27, "pixels", "crop the image or scale it down")
FRAMES = Limit(1_000_000, "frames", "split the sequence into shorter ones")
OUTLINE_POINTS = Limit(200_000, "outline points", "remove specks, or scale the mask down")
STATE_SIZE = Limit(4_096, "lagged values (channels × order)", "use fewer channels or a lower order")
EXPANDED_BYTES = Limit(1 << 34, "bytes once unpacked", "store the data as an uncompressed .npy")
MATRIX_ENTRIES = Limit(1 << 30, "distances", "ask for nearest neighbours instead of all pairs")
