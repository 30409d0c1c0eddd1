"""Even sampling: gaps in a clock, uneven clocks, and recordings of different rates."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.errors import InputError
from pullback.core.limits import SAMPLES
from pullback.data.names import name_some

#: Clocks of one nominal rate differ by about this share.
RATE_TOLERANCE = 0.02
#: No model looks this far back, so a longer gap is kept as this many missing samples.
_MAX_GAP = 4096
#: An uneven clock is interpolated over at most this many steps.
_MAX_BRIDGE = 3


class Sampled(NamedTuple):
    """Samples one `step` apart, and what was done to make them so."""

    samples: Floats
    step: float | None
    #: Where each of the given samples now is.
    places: Floats
    changes: tuple[str, ...] = ()


def on_even_steps(samples: Floats, times: Floats, name: str) -> Sampled:
    """Put (channels, times) samples on an even grid, with NaN where the clock skips."""
    timed = abs(times) < 1e100
    if not timed.all():
        if timed.mean() < 0.5:
            raise InputError(f"{name} has no valid time in most rows; fill them in or remove them")
        return _of_rows(samples, times, np.flatnonzero(timed), name, "rows without a time skipped")
    steps, places = times[1:] - times[:-1], np.arange(float(len(times)))
    if len(steps) and 0 < steps.max() < 1.4 * steps.min():
        return Sampled(samples, float(steps.sum()) / len(steps), places)
    if not steps.any():
        return Sampled(samples, None, places)
    if (steps < 0).any():
        return _sorted(samples, times, name)
    if 0 < len(again := np.flatnonzero(steps == 0) + 1) <= 0.05 * len(steps):
        # A logger may write a row twice, or give an event a row without values.
        rows = samples[:, again]
        idle = again[((rows == samples[:, again - 1]) | np.isnan(rows)).all(axis=0)]
        if len(idle):
            kept = np.delete(np.arange(len(times)), idle)
            return _of_rows(samples, times, kept, name, "repeated rows skipped")
    usual = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
    if np.mean(steps < 0.1 * usual) > 0.05:
        # A coarse clock or a buffer gives several samples one time; only long pauses are gaps.
        pauses = steps > 3 * usual
        step = _burst_step(steps, usual, pauses)
        return _with_gaps(samples, np.where(pauses, np.rint(steps / step), 1), step, name)
    drift = np.ptp(times - np.linspace(times[0], times[-1], len(times)))
    uneven = np.sum(abs(steps - usual) > 0.25 * usual)
    if uneven > max(0.1 * len(steps), 8) and drift < 2 * steps.min():
        # Even samples under a clock that is rounded to about one step.
        return Sampled(samples, float(steps.mean()), places)
    step = float(steps[abs(steps - usual) <= 0.5 * usual].mean())
    strides = np.maximum(np.rint(steps / step), 1)
    if np.mean(abs(steps / step - strides) < 0.35) >= 0.9:
        return _with_gaps(samples, np.where(steps > 1.75 * step, strides, 1), step, name)
    return _interpolated(samples, times, step)


def _of_rows(samples: Floats, times: Floats, rows: Ints, name: str, change: str) -> Sampled:
    """Only these `rows`, in this order. Each of the others gets the place of the one before it."""
    rest = on_even_steps(samples[:, rows], times[rows], name)
    order = np.argsort(rows)
    before = np.maximum(np.searchsorted(rows[order], np.arange(len(times)), side="right") - 1, 0)
    return rest._replace(places=rest.places[order][before], changes=(change, *rest.changes))


def _sorted(samples: Floats, times: Floats, name: str) -> Sampled:
    """Order rows that are reversed, shuffled or a little late, but not recordings joined up."""
    order = np.argsort(times, kind="stable")
    steps, even = np.diff(times), np.diff(times[order])
    late = -steps.min() < 3 * np.median(even)
    if not (late or (steps <= 0).all() or even.max() < 1.4 * even.min()):
        raise InputError(
            f"{name}: the time goes back after {int(np.argmax(steps < 0)) + 1} rows; if the "
            "table holds several recordings, name their id column with the case option, and if "
            "that column is no time, leave it out with the skip option"
        )
    return _of_rows(samples, times, order, name, "rows sorted by time")


def _burst_step(steps: Floats, usual: float, pauses: Bools) -> float:
    """The mean step over whole bursts, since the first and last may be cut short."""
    ticks = np.flatnonzero(steps >= 0.1 * usual)
    inner = slice(ticks[0], ticks[-1]) if len(ticks) > 1 else slice(None)
    kept = steps[inner][~pauses[inner]]
    return float(kept.mean()) if kept.any() else usual


def _with_gaps(samples: Floats, strides: Floats, step: float, name: str) -> Sampled:
    places = np.append(0, np.cumsum(np.clip(strides, 1, _MAX_GAP + 1)))
    if (strides == 1).all():
        return Sampled(samples, step, places)
    SAMPLES.check(len(samples) * float(places[-1]), f"{name}, with the gaps in its times,")
    spread = np.full((len(samples), int(places[-1]) + 1), np.nan)
    spread[:, places.astype(np.int64)] = samples
    return Sampled(spread, step, places, ("gaps in the times kept as missing samples",))


def _interpolated(samples: Floats, times: Floats, step: float) -> Sampled:
    strides = np.diff(times) / step
    places = np.append(0, np.cumsum(np.minimum(strides, 4 * _MAX_BRIDGE)))
    grid = np.arange(int(places[-1]) + 1)
    even = np.array([np.interp(grid, places, channel) for channel in samples])
    before = np.minimum(np.searchsorted(places, grid, side="right"), len(strides)) - 1
    even[:, (strides[before] > _MAX_BRIDGE) & (grid > places[before])] = np.nan
    return Sampled(even, step, places, ("uneven times interpolated to even steps",))


def is_rate(value: float) -> bool:
    """Whether some device could take this many samples a second."""
    return 1e-12 < value < 1e15


def same_rate(first: float, second: float) -> bool:
    return abs(first - second) <= RATE_TOLERANCE * max(first, second)


def own_rate(rate: float | None, common: float | None) -> float | None:
    """The rate by which a case's old sample numbers give seconds, once at the `common` one."""
    return rate if rate and common and not same_rate(rate, common) else common


def one_step(steps: Sequence[float | None], names: Sequence[str]) -> float | None:
    """The step that clocks of no known unit share. Different ones are different rates."""
    known = {name: step for name, step in zip(names, steps, strict=True) if step}
    usual = sorted(known.values())[len(known) // 2] if known else 0
    if odd := [
        f"{name} ({step:.4g})" for name, step in known.items() if not same_rate(step, usual)
    ]:
        raise InputError(
            f"the times step by {usual:.4g}, except in {name_some(odd)}; give their unit with the "
            "time_unit option, and the rate option to resample them all"
        )
    return usual or None


def at_one_rate(
    cases: list[NDArray[Any]],
    rates: Sequence[float | None],
    names: Sequence[str],
    wanted: float | None,
) -> tuple[list[NDArray[Any]], float | None, list[str]]:
    """The cases at the `wanted` rate, that rate, and notes. With none wanted, rates must agree."""
    known = sorted(rate for rate in rates if rate is not None)
    if not known:
        return cases, wanted, []
    target = wanted or float(f"{known[len(known) // 2]:.9g}")
    others = {case: rate for case, rate in enumerate(rates) if rate and not same_rate(rate, target)}
    listed = [f"{names[case]} ({rate:.4g} Hz)" for case, rate in others.items()]
    if others and wanted is None:
        raise InputError(
            f"the sampling rate is {target:.4g} Hz, except in {', '.join(listed)}; give the "
            f"rate option, such as {known[0]:.4g}, to resample them all"
        )
    notes = [f"resampled to {target:g} Hz: {name_some(listed)}"] if others else []
    if unknown := [name for name, rate in zip(names, rates, strict=True) if rate is None]:
        notes.append(f"no rate given, taken as {target:.4g} Hz: {name_some(unknown)}")
    cases = list(cases)
    for case, rate in others.items():
        cases[case] = resample(cases[case], target / rate, names[case])
    return cases, target, notes


def resample(samples: NDArray[Any], factor: float, name: str) -> Floats:
    """(channels, times) at `factor` times the rate, filtered against aliasing. Gaps stay gaps."""
    from scipy.signal import resample_poly

    if not 1e-4 <= factor <= 512:
        raise InputError(f"{name} would be resampled {factor:.3g} times; check its unit of time")
    SAMPLES.check(samples.size * factor, f"{name}, once resampled,")
    up, down = Fraction(factor).limit_denominator(max(1000, round(10 / factor))).as_integer_ratio()
    values = np.array(samples, dtype=np.float64)
    missing = np.isnan(values)
    if np.isinf(values).any():
        raise InputError(f"{name} contains inf; replace it with NaN to mark a missing sample")
    old = np.arange(values.shape[1])
    for channel, absent in zip(values, missing, strict=True):
        channel[absent] = (
            0 if absent.all() else np.interp(old[absent], old[~absent], channel[~absent])
        )
    # The filter's phases differ slightly in gain, which would turn an offset into a tone.
    offset = values.mean(axis=1, keepdims=True)
    padding = "antireflect" if len(old) > 1 else "constant"
    result = resample_poly(values - offset, up, down, axis=1, padtype=padding) + offset
    new = np.arange(result.shape[1]) * down / up
    for channel, absent in zip(result, missing, strict=True):
        channel[np.interp(new, old, absent) > 0] = np.nan
        channel[np.minimum(old[absent] * up // down, len(new) - 1)] = np.nan
    return result
