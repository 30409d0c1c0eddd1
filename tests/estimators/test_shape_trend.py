import numpy as np
import pytest
from outline_examples import flower, rotation

import pullback as pb

DOSES = np.repeat([0, 0.1, 1, 10, 100], 6)


def gap(a, b):
    return pb.paired_distances([a], [b], "hausdorff:translation,scale,rotation")[0]


def posed(rng, depths):
    return [flower(3, depth, 0.15).transform(rotation(rng.uniform(0, 7))) for depth in depths]


def test_a_straight_trend_is_predicted_between_and_beyond(rng):
    sizes = rng.uniform(1, 3, 20)
    trend = pb.ShapeTrend().fit(sizes, posed(rng, 0.1 * sizes + rng.normal(0, 0.01, 20)))
    assert trend.score_ > 0.85
    assert gap(trend.predict([1.5])[0], flower(3, 0.15, 0.15)) < 0.02
    with pytest.warns(UserWarning, match="extrapolated"):
        assert gap(trend.predict([3.3])[0], flower(3, 0.33, 0.15)) < 0.04


def test_a_response_that_rises_and_falls_over_log_spaced_doses(rng):
    depths = np.repeat([0.1, 0.2, 0.3, 0.25, 0.12], 6)
    trend = pb.ShapeTrend().fit(DOSES[:, None], posed(rng, depths + rng.normal(0, 0.01, 30)))
    for shape, depth in zip(trend.predict(DOSES[::6]), depths[::6], strict=True):
        assert gap(shape, flower(3, depth, 0.15)) < 0.025


def test_differences_between_films_are_no_trend(rng):
    shapes = posed(rng, np.repeat([0.1, 0.3, 0.15, 0.3, 0.1], 6) + rng.normal(0, 0.01, 30))
    assert pb.ShapeTrend().fit(np.arange(30) // 6, shapes, groups=DOSES).score_ < 0.05


@pytest.mark.parametrize("values", [[1, 1, 1], [1, 2], [1, np.nan, 2], list("abc"), np.eye(3)])
def test_bad_values_are_refused(values):
    with pytest.raises(pb.InputError):
        pb.ShapeTrend().fit(values, [flower(3)] * 3)
