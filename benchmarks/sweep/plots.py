"""Plots, drawn to pixels, beside Matplotlib drawing as many marks with nothing to compute."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import pullback as pb
from sweep.cases import Case, Peer
from sweep.inputs import labels, log_spectra, models, noisy_picture, shapes, six_channels, walks


def drawn(draw):
    def run(data):
        canvas = FigureCanvasAgg(Figure())
        draw(data, canvas.figure.subplots())
        canvas.draw()

    return run


def case(work, small, inputs, ours, marks, theirs):
    return Case(work, small, inputs, drawn(ours), Peer(f"Matplotlib {marks}", drawn(theirs)))


def star(points, arms=5):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return pb.Shape.from_points(circle * (1 + 0.3 * np.cos(arms * angles))[:, None])


def scene(side):
    mask = star(200).transform(side / 3, side / 2).to_mask((side, side))
    return noisy_picture(mask), mask


def dots(rows, ax):
    ax.scatter(*rows[:, :2].T, c=labels(len(rows)))


def lines(items, ax):
    for shape in items:
        ax.plot(*shape.points.T)


def classifier(count):
    return pb.DynamicsClassifier().fit(six_channels(count), labels(count))


def experiment(repeats):
    return pb.paper_experiments(walks(12), {"person": labels(12)}, repeats=repeats)[0]


CASES = [
    case(
        "`plot.embedding`, points",
        500,
        lambda n: models(n).coefficients,
        lambda rows, ax: pb.plot.embedding(rows, labels(len(rows)), ax=ax),
        "scatter",
        dots,
    ),
    case(
        "`plot.poles`, models",
        500,
        models,
        lambda batch, ax: pb.plot.poles(batch, labels(len(batch)), ax=ax),
        "scatter",
        lambda batch, ax: dots(batch.coefficients.repeat(batch.order, axis=0), ax),
    ),
    case(
        "`plot.triangle`, models",
        500,
        lambda n: models(n, 2),
        lambda batch, ax: pb.plot.triangle(batch, labels(len(batch)), ax=ax),
        "scatter",
        lambda batch, ax: dots(batch.coefficients, ax),
    ),
    case(
        "`plot.spectra`, models",
        500,
        models,
        lambda batch, ax: pb.plot.spectra(batch, labels(len(batch)), ax=ax),
        "quartiles of log spectra",
        lambda batch, ax: ax.plot(np.quantile(log_spectra(batch), [0.25, 0.5, 0.75], axis=0).T),
    ),
    case(
        "`plot.weights`, training cases",
        40,
        classifier,
        lambda fitted, ax: pb.plot.weights(fitted, ax=ax),
        "imshow",
        lambda _, ax: ax.figure.colorbar(ax.imshow(np.eye(6, 32))),
    ),
    case(
        "`plot.neighbors`, recordings",
        2,
        six_channels,
        lambda X, ax: pb.plot.neighbors(X[0], X, ax=ax),
        "plot",
        lambda X, ax: ax.plot(X[..., :500].reshape(-1, 500).T),
    ),
    case(
        "`plot.experiment`, repeats",
        2,
        experiment,
        lambda result, ax: pb.plot.experiment(result, ax=ax),
        "bar",
        lambda result, ax: ax.bar(list(result.accuracy), 1, yerr=0.1),
    ),
    case(
        "`plot.shape`, points",
        200,
        star,
        lambda shape, ax: pb.plot.shape(shape, ax=ax),
        "fill",
        lambda shape, ax: ax.fill(*shape.points.T),
    ),
    case("`plot.morph`, steps", 5, shapes, lambda s, ax: pb.plot.morph(s, ax=ax), "plot", lines),
    case(
        "`plot.correspondence`, points",
        200,
        lambda n: pb.match(star(n), star(n, 4)),
        lambda found, ax: pb.plot.correspondence(found, ax=ax),
        "scatter",
        lambda found, ax: dots(np.vstack([found.source.points, found.target.points]), ax),
    ),
    case(
        "`plot.modes`, points",
        200,
        lambda n: pb.LocalMetric.plain(star(n)),
        lambda local, ax: pb.plot.modes(local, ax=ax),
        "plot",
        lambda local, ax: lines([local.shape] * 18, ax),
    ),
    case(
        "`plot.segmentation`, pixels a side",
        100,
        scene,
        lambda data, ax: pb.plot.segmentation(*data, ax=ax),
        "imshow and contour",
        lambda data, ax: (ax.imshow(data[0]), ax.contour(data[1], [0.5])),
    ),
]
