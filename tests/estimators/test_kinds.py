"""What the functions that take models, recordings or shapes make of each form of input."""

import numpy as np
import pytest
from PIL import Image

import pullback as pb
from pullback.estimators.choice import as_cases

MODELS = pb.ARModels([[0.5, -0.2], [0.1, 0.3], [-0.6, 0.0]])
SQUARE = np.array([[0.0, 0], [10, 0], [10, 10], [0, 10]])
OUTLINES = [SQUARE, SQUARE * [2, 1]]
RADII = np.hypot(*np.mgrid[-20:20, -20:20])
MASKS = [RADII < 10, RADII < 15]


@pytest.mark.parametrize(
    "form",
    [
        lambda: [each.tolist() for each in OUTLINES],
        lambda: [[each] for each in OUTLINES],
        lambda: [each @ (1, 1j) for each in OUTLINES],
        lambda: map(pb.Shape.from_points, OUTLINES),
    ],
)
def test_outlines_are_shapes_in_any_form(form):
    expected = pb.pairwise_distances(OUTLINES, metric="elastic")
    assert expected[0, 1] > 0
    np.testing.assert_array_equal(pb.pairwise_distances(form()), expected)


@pytest.mark.parametrize("dtype", [bool, np.uint8, int, np.float32])
def test_a_single_mask_is_a_shape(dtype):
    square = np.pad(np.ones((9, 20)), 3).astype(dtype)
    expected = pb.paired_distances([square], MASKS[:1], "elastic")
    np.testing.assert_array_equal(pb.paired_distances(square, MASKS[0].astype(dtype)), expected)


def test_coefficients_are_models_in_any_form():
    lags = np.array([[[[0.5, 0], [0, 0.5]]], [[[0.2, 0], [0, 0.1]]]])
    for values in (MODELS.coefficients, np.array([[0.5, 0], [0, 0.5], [0, 0]]), lags):
        models = pb.ARModels(values)
        expected = pb.pairwise_distances(models, metric="martin")
        for given in (values, list(values), values.tolist(), iter(values), iter(models)):
            np.testing.assert_array_equal(pb.pairwise_distances(given, metric="martin"), expected)


@pytest.mark.parametrize("metric", [None, "fisher", "martin"])
@pytest.mark.parametrize("shape", [(3, 50), (3, 1, 50), (3, 2, 50), (3, 6, 50)])
def test_recordings_given_as_models_are_sent_to_fit_ar(rng, shape, metric):
    with pytest.raises(pb.InputError, match="fit_ar"):
        pb.pairwise_distances(rng.normal(size=shape), metric=metric)


def test_models_given_as_recordings_are_refused():
    for call in (pb.fit_ar, lambda X: pb.DynamicsClassifier().fit(X, [0, 1, 1])):
        for given in (MODELS, list(MODELS)):
            with pytest.raises(pb.InputError, match="got fitted models"):
                call(given)


def test_a_misplaced_or_missing_second_batch_is_named():
    with pytest.raises(pb.InputError, match="metric='martin'"):
        pb.pairwise_distances(MODELS, "martin")
    with pytest.raises(pb.InputError, match="two batches"):
        pb.paired_distances(MODELS, None)


def test_soft_masks_and_images_are_not_recordings_but_signs_and_counts_are(rng):
    soft = np.array([np.clip(255 * (radius - RADII), 0, 255) for radius in (10, 15)], np.uint8)
    assert isinstance(as_cases(soft), pb.ShapeSet)
    assert isinstance(as_cases([Image.fromarray(each) for each in soft]), pb.ShapeSet)
    assert isinstance(as_cases(np.sign(rng.normal(size=(2, 4, 99)))), pb.Recordings)
    assert isinstance(as_cases(rng.poisson(0.5, (2, 4, 99))), pb.Recordings)


def test_the_default_kernel_serves_both_kinds():
    for items, metric in ((MODELS, "log_spectral"), (MASKS, "elastic")):
        expected = pb.DistanceKernel(metric).fit_transform(items)
        np.testing.assert_array_equal(pb.DistanceKernel().fit_transform(items), expected)


def test_no_queries_have_no_neighbours():
    distances, indices = pb.nearest_neighbors(MODELS[:0], MODELS, 2)
    assert distances.shape == indices.shape == (0, 2)


def test_an_index_gives_whole_models_or_is_refused():
    for index in (np.array(1), np.where([False, True, False]), (1,), (slice(1, 2),)):
        np.testing.assert_array_equal(MODELS[index].coefficients, [[0.1, 0.3]])
    for index in (None, np.array([[0, 1]]), (1, ...), (0, 1)):
        with pytest.raises(IndexError, match="one axis"):
            MODELS[index]


@pytest.mark.parametrize(
    "call",
    [
        lambda: MODELS.simulate(2.5),
        lambda: pb.to_ar(MODELS, -1),
        lambda: pb.MeanModes().fit(MASKS).sample(-1),
        lambda: pb.MeanModes(invariance=None).fit(MASKS),
        lambda: pb.ShapeClassifier(invariance=None).fit(MASKS, [0, 1]),
    ],
)
def test_bad_options_are_input_errors(call):
    with pytest.raises(pb.InputError, match=r"whole number|invariance"):
        call()


def test_a_bare_outline_is_never_taken_for_models():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    expected = pb.paired_distances([30 * ring], [ring * [30, 10]])
    np.testing.assert_array_equal(pb.paired_distances(30 * ring, ring * [30, 10]), expected)
    with pytest.raises(pb.InputError, match="one outline or n AR"):
        pb.pairwise_distances(0.3 * ring)


def test_scattered_and_swept_coefficients_are_no_outline(rng):
    sweep = np.column_stack([np.cos(np.linspace(0.2, 3, 40)), np.full(40, -0.5)])
    for values in (rng.uniform(-0.4, 0.4, (40, 2)), sweep, np.full((40, 2), 0.1)):
        expected = pb.pairwise_distances(pb.ARModels(values))
        np.testing.assert_array_equal(pb.pairwise_distances(values), expected)


@pytest.mark.parametrize("form", [np.asarray, list])
@pytest.mark.parametrize("times", [50, 20_000])
def test_recordings_with_two_channels_last_are_not_taken_for_outlines(rng, form, times):
    noise = rng.normal(size=(6, times, 2))
    for X in (noise, noise.cumsum(axis=1)):
        with pytest.raises(pb.InputError, match="transpose each"):
            pb.evaluate(form(X), np.arange(6) % 2)
    outlines = np.array([pb.Shape.from_mask(mask).resample(times).points for mask in MASKS])
    assert isinstance(as_cases(form(outlines)), pb.ShapeSet)
