"""Cases as a few bytes each, for a page that draws thousands of them."""

from base64 import b64encode
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.data.recordings import Recordings
from pullback.estimators.novelty.spectra import welch_decibels
from pullback.report.sketches import simplified, some_frames

#: For the drawings of all cases together, before base64 adds a third.
_BYTES = 4_500_000
_MAX_SAMPLES, _MAX_POINTS = 1024, 200


def recording_tiles(cases: Recordings, channels: Ints) -> list[dict[str, Any]]:
    """The beginning and the spectrum of some `channels` of each case."""
    room = _BYTES // (len(cases) * len(channels))
    # Each run of bytes also costs its range, as text.
    samples = int(np.clip(room * 0.7 - 40, 8, _MAX_SAMPLES))
    segment = 2 * int(np.clip(min(np.median(cases.lengths) / 4, room * 0.3 - 10), 4, 64))
    spectra = welch_decibels(cases, segment)
    return [
        {
            "length": case.shape[1],
            "signals": [_packed(case[each, :samples]) for each in channels],
            "spectra": [_packed(spectrum[each]) for each in channels],
        }
        for case, spectrum in zip(cases, spectra, strict=True)
    ]


def shape_tiles(cases: Any) -> list[dict[str, Any]]:
    """The rings of a few frames of each case, side by side, in the case's own units."""
    from pullback.report.outlines import side_by_side

    tiles = []
    for case in range(len(cases)):
        frames = some_frames(cases, case)
        points = int(np.clip(_BYTES / (3 * len(cases) * max(len(frames), 1)), 12, _MAX_POINTS))
        row = side_by_side([simplified(frame, points) for frame in frames]) if frames else []
        xy = np.vstack([each.points for each in row]) if row else np.zeros((1, 2))
        tiles.append(
            {
                "xy": [_packed(each) for each in xy.T],
                "rings": [size for each in row for size in np.diff(each.offsets).tolist()],
                "closed": bool(row and row[0].closed),
            }
        )
    return tiles


def _packed(values: Floats) -> list[Any]:
    """[least, range, bytes], where 0 is a missing value and 1 to 255 span the range."""
    values, present = values.astype(float), values[~np.isnan(values)].astype(float)
    low, span = (present.min(), np.ptp(present)) if len(present) else (0.0, 0.0)
    steps = np.nan_to_num(1.5 + 254 * (values - low) / (span or 1)).astype(np.uint8)
    digits = int(np.clip(4 + np.log10(abs(low) / span + 1), 4, 15)) if span else 6
    return [float(f"{low:.{digits}g}"), float(f"{span:.4g}"), b64encode(steps.tobytes()).decode()]
