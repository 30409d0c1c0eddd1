import numpy as np
import pytest

from pullback.core.errors import InputError
from pullback.data.resampling import on_even_steps, resample

STEPS = np.arange(1000.0)


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (np.round(STEPS / 128, 2), 1 / 128),
        (np.round(STEPS / 75, 2), 1 / 75),
        (np.round(STEPS / 60, 2), 1 / 60),
        (np.floor(STEPS / 100 + 0.7), 1 / 100),
        ((STEPS + np.random.default_rng(0).uniform(-0.2, 0.2, 1000)) / 50, 1 / 50),
    ],
    ids=["128 Hz", "75 Hz", "60 Hz", "whole seconds", "jitter"],
)
def test_even_samples_under_a_poor_clock_are_left_alone(times, step):
    sampled = on_even_steps(STEPS[None], times, "x")
    np.testing.assert_array_equal(sampled.samples[0], STEPS)
    assert sampled.step == pytest.approx(step, rel=0.005)


@pytest.mark.parametrize("share", [0.005, 0.3])
def test_dropped_samples_become_gaps_in_their_places(rng, share):
    kept = rng.random(1000) > share
    kept[[0, -1]] = True
    sampled = on_even_steps(STEPS[None, kept], STEPS[kept] / 50, "x")
    np.testing.assert_array_equal(sampled.samples[0], np.where(kept, STEPS, np.nan))


def test_a_pause_of_years_takes_little_memory():
    sampled = on_even_steps(STEPS[None], STEPS + 1e12 * (STEPS > 500), "x")
    assert 1000 < sampled.samples.size < 10_000
    assert sampled.step == 1


def test_an_uneven_clock_is_interpolated(rng):
    times = np.cumsum(rng.uniform(0.3, 1.7, 1000))
    sampled = on_even_steps(np.sin(times / 20)[None], times, "x")
    grid = times[0] + sampled.step * np.arange(sampled.samples.size)
    np.testing.assert_allclose(sampled.samples[0], np.sin(grid / 20), atol=2e-3)
    assert "interpolated" in sampled.changes[0]


def test_a_row_without_a_time_is_a_gap():
    times = np.where(STEPS == 7, np.nan, STEPS)
    np.testing.assert_array_equal(on_even_steps(STEPS[None], times, "walk").samples[0], times)
    with pytest.raises(InputError, match="walk has no valid time"):
        on_even_steps(STEPS[None], times * np.nan, "walk")


def test_resampling_removes_what_would_alias_and_keeps_gaps():
    signal = np.sin(STEPS / 30) + np.sin(STEPS * 2)
    signal[501] = np.nan
    slow = resample(signal[None], 1 / 4, "x")[0]
    np.testing.assert_allclose(slow[15:110], np.sin(STEPS[::4] / 30)[15:110], atol=0.01)
    assert np.flatnonzero(np.isnan(slow)).tolist() == [125]
