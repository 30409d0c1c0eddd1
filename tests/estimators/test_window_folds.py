import numpy as np
import pytest

import pullback as pb
from pullback.evaluation.windows import timeline_scores, window_folds


@pytest.mark.parametrize(("sources", "runs"), [(1, 2), (1, 8), (3, 2)])
def test_no_training_window_overlaps_or_touches_a_tested_one(rng, sources, runs):
    labels = np.repeat(np.arange(runs) % 2, 100)
    cut = pb.windows(np.ones((sources, len(labels))), 20, 5, [labels] * sources)
    cut = cut[rng.permutation(len(cut))]
    origin, codes = cut.origin, cut.y.astype(int)
    fold_of, excluded = window_folds(origin, codes, 4)
    same_source = origin.sources[:, None] == origin.sources
    touch = same_source & (abs(origin.starts[:, None] - origin.starts) <= 20)
    for fold, left_out in enumerate(excluded):
        held = fold_of == fold
        assert np.array_equal(left_out, touch[held].any(axis=0) & ~held)
        assert {*codes[held]} == {*codes[~held & ~left_out]} == {0, 1}
        assert sources == 1 or not same_source[np.ix_(held, ~held)].any()


def test_scores_by_sample_and_by_event():
    cut = pb.windows(np.ones(400), 10, 10, np.repeat([0, 1, 0, 1], 100))
    codes = cut.y.astype(int)
    said = codes.copy()
    # A stray window is smoothed away; the third event is missed, so its neighbours run together.
    said[4], said[20:30] = 1, 1
    scores = timeline_scores(cut.origin, codes, np.eye(2)[said] * 0.8 + 0.1)
    assert scores == pytest.approx((0.75, 2 * 1 / (4 + 2)))
