from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from outline_examples import flower
from scipy import stats

import pullback as pb
from pullback.data.cases import Origin
from pullback.estimators.permutation import holm


def compare(values, labels, groups=None, **options):
    """Under this metric, AR(1) models are numbers on a line."""
    return pb.compare_groups(pb.ARModels(values[:, None] / 20), labels, Line(), groups, **options)


class Line(pb.Distance):
    tile = 4096

    def prepare(self, *batches):
        return tuple(batch.coefficients.ravel() for batch in batches)

    def paired(self, a, b):
        return abs(a - b)


def bumpy(rng, height):
    """A lopsided outline, with a bump where x is greatest."""
    shape = flower(2, rng.normal(0.2, 0.01), 0.1, count=80)
    bump = height * np.exp(-20 * ((shape.points - shape.points[0]) ** 2).sum(axis=1))
    return shape.with_points(shape.points + bump[:, None] * shape.normals)


def test_on_a_line_it_is_welchs_test_with_all_permutations(rng):
    values, labels = rng.normal(size=11) + (np.arange(11) < 4), np.arange(11) < 4
    result = compare(values, labels, n_permutations=20_000)

    def sq_t(some):
        return stats.ttest_ind(values[[*some]], np.delete(values, some), equal_var=False)[0] ** 2

    exact = np.array([sq_t(some) for some in combinations(range(11), 4)])
    assert result.statistic == pytest.approx(exact[0], rel=0.01)
    assert result.p_value == pytest.approx((exact >= exact[0]).mean(), abs=0.012)
    assert result.effect_size == pytest.approx(np.corrcoef(values, labels)[0, 1] ** 2)


def test_nested_cases_are_rejected_as_often_as_asked(rng):
    films = np.repeat(np.arange(12), [2, 2, 3, 3, 2, 9, 8, 9, 7, 9, 8, 9])
    found = []
    for seed in range(200):
        values = rng.normal(size=12)[films] + rng.normal(size=len(films))
        tests = (
            compare(values, films < 5, g, n_permutations=199, seed=seed) for g in (films, None)
        )
        found.append([test.p_value <= 0.05 for test in tests])
    grouped, ungrouped = np.mean(found, axis=0)
    assert 0.02 <= grouped <= 0.08
    assert ungrouped > 0.15


def test_an_animal_with_both_labels_is_its_own_control(rng):
    animals, after = np.repeat(np.arange(8), 6), np.tile([0, 0, 0, 1, 1, 1], 8)
    values = 3 * rng.normal(size=8)[animals] + 0.5 * after + 0.1 * rng.normal(size=48)
    result = compare(values, after, animals, n_permutations=9999)
    assert result.n_units == 16
    assert result.p_value == pytest.approx(2 / 2**8, abs=0.003)


def test_pairs_tell_which_labels_differ(rng):
    labels = np.repeat(["a", "b", "c"], 12)
    result = compare(rng.normal(size=36) + 3 * (labels == "c"), labels)
    differing = [pair[:2] for pair in result.pairs if pair.p_value < 0.05]
    assert differing == [("a", "c"), ("b", "c")]
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


def test_the_difference_is_found_where_it_is(rng):
    labels = np.repeat([0, 1], 12)
    shapes = [bumpy(rng, rng.normal(0.12 * label, 0.02)) for label in labels]
    result = pb.compare_groups(shapes, labels, "hausdorff")
    mean, means, effect_sizes, p_values = result.outline
    tip = mean.points[:, 0].argmax()
    assert max(result.p_value, p_values[tip]) < 0.01
    assert effect_sizes[tip] > 0.7
    assert means[1].points[tip, 0] - means[0].points[tip, 0] == pytest.approx(0.12, abs=0.04)
    assert (p_values[mean.points[:, 0] < 0] > 0.05).mean() > 0.8


def test_frames_and_windows_are_grouped_by_their_source(rng):
    films = [[bumpy(rng, 0), None, bumpy(rng, 0)] for _ in range(6)]
    with pytest.warns(UserWarning, match="no p-value can be under"):
        result = pb.compare_groups(films, list("aaabbb"))
    assert (result.n_cases, result.n_units) == (12, 6)

    windows = pb.windows(rng.normal(size=(10, 256)), 64)
    sources = np.unique(windows.origin.sources, return_inverse=True)[1]
    assert pb.compare_groups(windows, sources % 2).n_units == 10
    # In one long recording, the units are the stretches of one label.
    one = replace(windows, origin=Origin(np.full(len(windows), "a"), np.arange(len(windows))))
    assert pb.compare_groups(one, np.arange(len(one)) // 5 % 2, "fisher").n_units == len(one) / 5


def test_recordings_are_told_apart_by_a_metric_that_has_not_seen_the_labels():
    labels = np.repeat([0, 1], 10)
    X, others = (pb.ARModels(0.6 * labels[:, None]).simulate(200, seed=seed) for seed in (0, 1))
    assert pb.compare_groups(X, labels).p_value < 0.01
    classifier = pb.DynamicsClassifier().fit(X, labels)
    assert pb.compare_groups(others, labels, classifier).p_value < 0.01
    with pytest.raises(pb.InputError, match="trained on these cases"):
        pb.compare_groups(X, labels, classifier)


def test_equal_shapes_do_not_differ():
    result = pb.compare_groups([flower(3)] * 8, [0, 1] * 4)
    assert (result.p_value, result.effect_size) == (1, 0)


@pytest.mark.parametrize(
    ("labels", "groups", "cause"),
    [
        ("aaaa", None, "one label"),
        ("aaab", None, "only one case or group has the label b"),
        ("aabb", [0, 1, 2, 2], "only one case or group"),
        ("aab", None, "4 cases and 3 labels"),
    ],
)
def test_what_cannot_be_tested_is_refused(labels, groups, cause):
    with pytest.raises(pb.InputError, match=cause):
        compare(np.arange(4.0), list(labels), groups)


def test_spike_counts_are_recordings_and_not_label_images(rng):
    counts = rng.poisson([0.2, 1.0] * 6, (100, 10, 12)).T
    assert pb.compare_groups(list(counts), ["rest", "task"] * 6).outline is None


def test_label_images_take_one_label_each():
    def dish(width):
        cell = np.pad(np.ones((12, width), int), ((2, 2), (2, 14 - width)))
        return np.hstack([cell, 2 * cell, 3 * cell])

    # With over ten, the order of the images' names is not their own.
    images = [dish(width) for width in [4, 5, 6] * 2 + [10, 11, 12] * 2]
    result = pb.compare_groups(images, ["slim"] * 6 + ["square"] * 6)
    assert (result.n_cases, result.n_units) == (36, 12)
    assert result.p_value < 0.01
    assert result.outline.means["slim"].area < result.outline.means["square"].area
