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
            # A damaged file may state a size that is too large even for a float.
            shown = f"{amount:,.0f}" if amount < 1e18 else "countless"
            raise LimitError(
                f"{subject} has {shown} {self.unit}, past the limit of {self.most:,}; {self.remedy}"
            )


# Every limit is listed in docs/limits.md.
TEXT_BYTES = Limit(1 << 31, "bytes of text", "split the file, or store the data as .npy")
EXPANDED_BYTES = Limit(1 << 34, "bytes once unpacked", "store the data as an uncompressed .npy")
ROI_BYTES = Limit(1 << 30, "bytes once unpacked", "split the ROI set")
SAMPLES = Limit(1 << 30, "values", "split the data, or store it as .npy, which is not loaded whole")

PIXELS = Limit(1 << 27, "pixels", "crop the image or scale it down")
FRAMES = Limit(1_000_000, "frames", "split the sequence into shorter ones")
OBJECT_FRAMES = Limit(100_000_000, "objects × frames", "split it into shorter ones")
OUTLINE_POINTS = Limit(200_000, "outline points", "remove specks, or scale the mask down")
MATCH_SAMPLES = Limit(2_048, "samples", "ask for fewer; the match is interpolated between them")
MATCH_RINGS = Limit(2_000, "rings", "remove the specks, as Shape.without_specks does")
COMPARED_RINGS = Limit(1_000, "rings", "remove the specks, as Shape.without_specks does")
GAP_PIXELS = Limit(1 << 30, "pixels", "draw a key in between, or fill without the frames")
ANIMATION_FRAMES = Limit(2_000, "frames", "ask for fewer steps, or write masks")

STATE_SIZE = Limit(4_096, "lagged values (channels × order)", "use fewer channels or a lower order")
# One compiled step takes up to 300 times the cube of this in multiply-adds, and Ctrl-C must wait.
MA_STATES = Limit(256, "lagged errors (channels × q)", "use a lower q, or fit_ar")
MATRIX_ENTRIES = Limit(1 << 30, "distances", "ask for nearest neighbours instead of all pairs")
TABLE_ENTRIES = Limit(1 << 30, "coordinates", "pass fewer cases at once")
MAP_WIDTH = Limit(1_500, "coordinates", 'use fewer channels, a lower order or maps="simplex"')

_SMALLER = 'use a lower order, fewer channels, or the "log_spectral" distance'
FISHER_AR = Limit(128, "lags", _SMALLER)
FISHER_VAR = Limit(2_048, "coefficients", _SMALLER)
FISHER_POLE_ZERO = Limit(256, "coefficients", _SMALLER)
