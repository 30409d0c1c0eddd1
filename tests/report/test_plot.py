"""What each plot draws, read back from its artists."""

import io
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from PIL import Image
from scipy import signal

import pullback as pb
from pullback.evaluation.experiments import METRICS
from pullback.report.axes import as_text

AWKWARD = ["$\\nocommand$", "_hidden", "a\nb\udcff"]
SQUARE = pb.Shape.from_points([(0, 0), (9, 0), (9, 9), (0, 9)]).resample(40)


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO())


def resonators(angles, radius=0.8):
    return pb.ARModels([[2 * radius * np.cos(angle), -(radius**2)] for angle in angles])


@pytest.fixture(scope="module")
def hum():
    """Two channels of noise. In one class, the second has a hum at 300 Hz."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 2, 400)), np.arange(60) % 2
    X[y == 1, 1] += 0.25 * resonators([0.6 * np.pi] * 30, 0.95).simulate(400)[:, 0]
    return replace(pb.Recordings(X, np.full(60, 400)), rate=1000.0, channels=("$x_$", "y")), y


def heaviest(ax):
    """The row of the largest cell, and the cell's two edges."""
    (mesh,) = ax.collections
    row, column = np.unravel_index(mesh.get_array().argmax(), mesh.get_array().shape)
    return row, mesh.get_coordinates()[0, column : column + 2, 0]


def test_spectra_are_those_of_the_filters(ax):
    models = resonators([0.5, 2.0])
    assert pb.plot.spectra(models, ["a", "b"], rate=100, ax=ax) is ax
    for line, coefficients in zip(ax.lines, models.coefficients, strict=True):
        _, gain = signal.freqz(1, [1, *-coefficients], line.get_xdata(), fs=100)
        np.testing.assert_allclose(line.get_ydata(), 20 * np.log10(abs(gain)), atol=1e-8)


def test_poles_are_drawn_by_class_with_labels_as_text(ax):
    pb.plot.poles(resonators([1.0, 2.0, 3.0]), AWKWARD, ax=ax)
    for dots, angle in zip(ax.collections, (1, 2, 3), strict=True):
        x, y = dots.get_offsets().T
        np.testing.assert_allclose(x + 1j * abs(y), 0.8 * np.exp(1j * angle))
    texts = [each.get_text().replace("\\$", "$").strip() for each in ax.get_legend().texts]
    assert texts == ["$\\nocommand$", "_hidden", "a b"]


def test_cases_with_no_label_are_a_class_of_their_own(ax):
    pb.plot.poles(resonators([1.0, 2.0, 3.0]), ["a", None, "a"], ax=ax)
    assert [len(dots.get_offsets()) for dots in ax.collections] == [2, 4]


def test_long_labels_keep_both_ends():
    assert as_text("folder/" + "x" * 99 + "/a.csv", 15) == "folder/…x/a.csv"


@pytest.mark.parametrize("labels", [None, np.arange(20) // 10], ids=["volume", "labels"])
def test_the_triangle_shows_data_geodesics_and_the_warp(ax, rng, labels):
    models = pb.ARModels(np.sort(rng.uniform(-0.45, 0.45, (20, 2)), axis=0))
    metric = pb.PullbackMetric().fit(models, labels)
    pb.plot.triangle(models, metric=metric, geodesics=[(0, 19)], ax=ax)
    grid, dots = ax.collections
    np.testing.assert_array_equal(dots.get_offsets(), models.coefficients)
    for line, distance in zip(ax.lines[1:], ("fisher", metric), strict=True):
        path = pb.ARModels(line.get_xydata())
        np.testing.assert_allclose(line.get_xydata()[[0, -1]], models.coefficients[[0, 19]])
        steps = pb.paired_distances(path[:-1], path[1:], distance)
        assert steps.sum() == pytest.approx(pb.paired_distances(path[0], path[-1], distance), 1e-3)
    # The tenth line is the one whose image has a first partial autocorrelation of 0.
    images = metric.transform(pb.ARModels(grid.get_segments()[9][180:220]))
    np.testing.assert_allclose(pb.to_reflections(images)[:, 0], 0, atol=1e-6)


def test_the_triangle_enlarges_models_that_crowd_together(ax):
    crowded = resonators(np.linspace(0.1, 0.3, 9), 0.95)
    (inset,) = pb.plot.triangle(crowded, ax=ax).child_axes
    assert inset.viewLim.count_contains(crowded.coefficients) == 9
    assert inset.viewLim.width < 0.1
    np.testing.assert_array_equal(inset.collections[0].get_offsets(), crowded.coefficients)
    assert not pb.plot.triangle(resonators([0.5, 2]), ax=Figure().add_subplot()).child_axes


def test_an_experiment_is_drawn_as_bars_or_curves(ax, rng):
    accuracy = {name: rng.uniform(size=(2, 3, 4)) for name in METRICS}
    result = pb.Experiment("action", None, np.array([5, 10]), np.array([2, 4, 6]), accuracy)
    widths = [bar.get_width() for bar in pb.plot.experiment(result, ax=ax).patches]
    np.testing.assert_allclose(widths, [100 * rates.mean() for rates in accuracy.values()])
    rates = 100 * accuracy["gap"]
    for by, means in (("training", rates[:, -1].mean(axis=1)), ("test", rates.mean(axis=(0, 2)))):
        (line,) = pb.plot.experiment(result, ["gap"], by=by, ax=Figure().add_subplot()).lines
        np.testing.assert_allclose(line.get_ydata().astype(float), means)
    with pytest.raises(pb.InputError, match="list some of frobenius"):
        pb.plot.experiment(result, ["euclid"], ax=ax)


def test_classifier_weights_find_the_hum(ax, hum):
    classifier = pb.DynamicsClassifier().fit(*hum)
    row, edges = heaviest(pb.plot.weights(classifier, ax=ax))
    assert row == 1
    assert edges.mean() == pytest.approx(300, abs=30)
    (mesh,) = pb.plot.weights(classifier, by="octave", ax=Figure().add_subplot()).collections
    ratios = mesh.get_array()
    assert (500 * 2 ** mesh.get_coordinates()[0, :3, 0]).tolist() == [500, 250, 125]
    # The filter between octaves is gentle, so the second one's models see a hum at 300 Hz too.
    assert ratios[1, :2].min() > max(ratios[0].max(), ratios[:, 2:].max())


def test_a_family_with_twice_the_weight_counts_four_times(ax, hum):
    classifier = pb.DynamicsClassifier().fit(*hum)
    learned, doubled = classifier.map_, classifier.bank_.family_ == 2
    learned.anchors_ *= (1 + doubled) / learned.weights_
    learned.weights_ = 1.0 + doubled
    cells = pb.plot.weights(classifier, by="family", ax=ax).collections[0].get_array()
    assert ax.get_yticklabels()[2].get_text() == classifier.bank_.families_[2]
    cells[2] /= 4
    np.testing.assert_allclose(cells.compressed(), cells.max(), rtol=1e-4)


def test_pullback_weights_find_the_hum(ax, hum):
    models = pb.fit_ar(hum[0], order=6)
    metric = pb.PullbackMetric().fit(models, hum[1])
    row, edges = heaviest(pb.plot.weights(metric, models, rate=1000, ax=ax))
    assert row == 1
    assert edges.mean() == pytest.approx(300, abs=40)


def test_neighbouring_recordings_share_a_scale_and_keep_gaps(ax):
    wave = np.sin(np.arange(50))
    gapped = np.where(np.arange(50) == 9, np.nan, 2 * wave)
    pb.plot.neighbors(wave, [gapped, wave[:25]], AWKWARD[:2], [0.5, 1.5], ax=ax)
    query, double, short = (patch.get_path().vertices for patch in ax.patches)
    assert np.isnan(double[9, 1])
    assert np.ptp(double[10:, 1]) == pytest.approx(2 * np.ptp(query[10:, 1]))
    assert np.ptp(short[:, 0]) == pytest.approx(24 / 49)
    assert ax.texts[-1].get_text().endswith("d = 1.5")


def test_the_query_may_be_the_batch_that_kneighbors_took(ax, hum):
    for cases in (hum[0], hum[0].X):
        ax.clear()
        assert len(pb.plot.neighbors(cases[:1], cases[1:3], ax=ax).patches) == 3 * 2


def test_neighbouring_sequences_show_a_few_frames(ax):
    pb.plot.neighbors([SQUARE] * 9, [[SQUARE, None, SQUARE]], ax=ax)
    assert len(ax.patches) == 4 + 2


def test_an_embedding_keeps_the_distances_of_a_plane(ax, rng):
    plane = rng.normal(size=(12, 2))
    pb.plot.embedding(plane @ np.linalg.qr(rng.normal(size=(30, 2)))[0].T + 5, ax=ax)
    drawn = ax.collections[0].get_offsets()
    np.testing.assert_allclose(*(np.linalg.norm(p - p[0], axis=1) for p in (drawn, plane)))


def test_corresponding_places_share_a_colour(ax):
    pb.plot.correspondence(pb.match(SQUARE, SQUARE.transform(1, 30)), names=AWKWARD[:2], ax=ax)
    source, target = ax.collections[:2]
    np.testing.assert_array_equal(source.get_facecolors(), target.get_facecolors())
    assert np.ptp(target.get_offsets() - source.get_offsets(), axis=0).max() < 0.02


def test_a_morph_runs_left_to_right_at_one_scale(ax):
    pb.plot.morph([SQUARE, SQUARE.transform(2)], ax=ax)
    small, large = (patch.get_path().get_extents() for patch in ax.patches)
    assert small.x1 < large.x0
    assert (small.height, large.height) == pytest.approx((9, 18))
    assert ax.yaxis_inverted()


def test_a_morph_takes_filled_masks_and_skips_gaps(ax):
    mask = SQUARE.to_mask((12, 12))
    for shapes in ({0: mask, 1: mask & False, 2: mask}, [SQUARE, None, SQUARE]):
        ax.clear()
        assert len(pb.plot.morph(shapes, ax=ax).patches) == 2


def test_an_overlay_follows_the_pixels_and_takes_an_empty_mask(ax):
    mask = np.zeros((30, 40), bool)
    mask[5:15, 20:35] = True
    pb.plot.segmentation(
        np.zeros((30, 40, 3)), mask, truth=mask & False, box=(20, 5, 15, 10), ax=ax
    )
    outline, box = ax.patches
    np.testing.assert_allclose(outline.get_path().get_extents(), box.get_bbox(), atol=0.45)
    assert ax.get_ylim() == (29.5, -0.5)


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda ax: pb.plot.triangle(pb.ARModels([[0.1] * 3]), ax=ax), "order=2"),
        (lambda ax: pb.plot.triangle(resonators([1]), geodesics=[(0, 1)], ax=ax), "indices"),
        (lambda ax: pb.plot.poles(resonators([1]), [0, 1], ax=ax), "one each"),
        (lambda ax: pb.plot.spectra(resonators([1]), channel=1, ax=ax), "no channel 1"),
        (lambda ax: pb.plot.weights("fisher", ax=ax), "PullbackMetric or"),
        (lambda ax: pb.plot.modes(pb.ShapeMetric(), ax=ax), "metric.at"),
        (lambda ax: pb.plot.experiment([], ax=ax), "one result"),
        (lambda ax: pb.plot.embedding([1, 2], ax=ax), "DistanceEmbedding"),
        (lambda ax: pb.plot.neighbors(SQUARE, [SQUARE], "ab", ax=ax), "one label"),
        (lambda ax: pb.plot.segmentation(np.zeros(9), SQUARE, ax=ax), "an image must be"),
        (lambda ax: pb.plot.segmentation(np.eye(9), np.eye(8), ax=ax), "one size"),
        (lambda ax: pb.plot.segmentation(np.eye(9), SQUARE, box=(1, 2), ax=ax), "four numbers"),
        (lambda ax: pb.plot.triangle(resonators([1, 2]), geodesics=[0, 1, 0], ax=ax), "pairs"),
        (lambda ax: pb.plot.triangle(metric="fisher", ax=ax), "a PullbackMetric fitted"),
        (lambda ax: pb.plot.spectra(resonators([1])[:0], ax=ax), "no models"),
        (lambda ax: pb.plot.embedding(resonators([1]), ax=ax), "DistanceEmbedding"),
        (lambda ax: pb.plot.correspondence(SQUARE, ax=ax), "result of match"),
    ],
)
def test_bad_input_is_named(ax, draw, cause):
    with pytest.raises(pb.InputError, match=cause):
        draw(ax)


def test_the_backend_and_settings_are_left_alone():
    code = """
import sys, matplotlib, pullback as pb
matplotlib.rcParams["lines.linewidth"] = 7
before = dict(matplotlib.rcParams)
square = pb.Shape.from_points([(0, 0), (9, 0), (9, 9), (0, 9)])
assert square._repr_png_() and "matplotlib.pyplot" not in sys.modules
figure = pb.plot.shape(square).figure
assert sys.modules["matplotlib.pyplot"].gcf() is figure
assert dict(matplotlib.rcParams) == before and matplotlib.get_backend() == "svg"
"""
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"MPLBACKEND": "svg"}, check=True)


def test_shapes_and_fitted_metrics_show_a_picture_in_a_notebook(hum):
    walk = pb.Walker().masks(frames=6, size=48)
    metric = pb.ShapeMetric(turning=None).fit([walk])
    things = [SQUARE, pb.match(SQUARE, SQUARE), metric.at(walk[0]), metric.correspond(*walk[:2])]
    estimators = [metric, pb.MeanModes().fit(list(walk)), pb.DynamicsClassifier().fit(*hum)]
    estimators += [pb.PullbackMetric().fit(pb.fit_ar(hum[0].X[:, 1], order=p)) for p in (2, 3)]
    estimators += [pb.Segmenter(each).fit(list(walk)) for each in (metric, "h1")]
    estimators.append(pb.ShapeClassifier(("translation",)).fit(list(walk), [0, 0, 0, 1, 1, 1]))
    walks = [pb.Walker.person(number).masks(frames=24, size=48) for number in range(3)]
    estimators.append(pb.MotionClassifier().fit(walks, ["a", "b", "b"]))
    for thing in things + estimators:
        shown, _ = DisplayFormatter().format(thing)
        assert np.ptp(Image.open(io.BytesIO(thing._repr_png_())).convert("L")) > 100
        assert "image/png" in shown
        assert "text/html" not in shown or "<img" in shown["text/html"]


@pytest.mark.parametrize(
    "kind", [pb.ShapeMetric, pb.PullbackMetric, pb.DynamicsClassifier, pb.Segmenter]
)
def test_an_estimator_that_is_not_fitted_shows_as_usual(kind):
    assert kind()._repr_mimebundle_().keys() == {"text/plain", "text/html"}
