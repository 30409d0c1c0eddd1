"""The shape metric: motion explained, correspondence through the graph, and the time to fit."""

import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
from harness import DATA, Figure, benchmark, duration, printed_only, seconds, speed

import pullback as pb
from pullback.data.shapes.inputs import as_shape_set
from pullback.datasets.walker import Walker
from pullback.shapes.graph.connection import carry_field
from pullback.shapes.metric.local_metric import weighted_pca
from pullback.shapes.metric.mean_modes import MeanModes
from pullback.shapes.metric.transport_choice import motion_explained
from pullback.shapes.sobolev import Sobolev

WEIZMANN = DATA / "shapes" / "weizmann_actions" / "labels.csv"
ACTIONS = ("jack", "wave1", "wave2", "walk", "bend")
MODES = 10
FRAMES_A_PERSON = 40


def spoiled(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The mask with a ragged edge, three holes and five specks, each of 1-3 pixels a side."""
    mask = mask ^ ((mask != np.roll(mask, 1, axis=1)) & (rng.random(mask.shape) < 0.2))
    inside = np.argwhere(mask)
    low, high = np.maximum(inside.min(axis=0) - 10, 0), inside.max(axis=0) + 10
    for value, corners in ((False, rng.choice(inside, 3)), (True, rng.integers(low, high, (5, 2)))):
        for row, column in corners:
            mask[row : row + rng.integers(1, 4), column : column + rng.integers(1, 4)] = value
    return mask


def people(noisy: bool = False) -> list[list[list[pb.Shape]]]:
    """Frames 4-43 of each person's five actions, centroids aligned, every walk to the right."""
    cases, rng, found = pb.read_shapes(WEIZMANN), np.random.default_rng(0), {}
    columns = (cases.labels[name] for name in ("person", "action", "take", "heading"))
    for case, (person, action, take, heading) in enumerate(zip(*columns, strict=True)):
        if action in ACTIONS and str(take) == "1":
            masks = cases.masks(case)[4:44, :, :: -1 if heading == "left" else 1]
            shapes = [pb.Shape.from_mask(spoiled(mask, rng) if noisy else mask) for mask in masks]
            found.setdefault(person, []).append([s.transform(shift=-s.centroid) for s in shapes])
    return list(found.values())


def explained(everyone: list, trained_on: int, learn) -> str:
    """The pooled share of motion explained, each person left out in turn.

    `learn(sequences)` gives a function from a shape to its modes. All methods get the same frames.
    """
    rng, steps, modes = np.random.default_rng(0), [], {}
    for k, own in enumerate(everyone):
        others = (everyone[k + 1 :] + everyone[:k])[:trained_on]
        modes_at = learn([sequence for person in others for sequence in person])
        all_steps = [step for sequence in own for step in pairwise(sequence)]
        for pick in rng.choice(len(all_steps), FRAMES_A_PERSON, replace=False):
            steps.append(all_steps[pick])
            modes[steps[-1][0]] = modes_at(steps[-1][0])[:MODES]
    return f"{motion_explained(steps, modes.get):.1%}"


def transported(turning):
    def learn(sequences):
        metric = pb.ShapeMetric(turning=turning).fit(sequences)
        return lambda shape: metric.at(shape).modes

    return learn


def fourier(sequences):
    return lambda shape: Sobolev(shape).fourier_modes(MODES)


def mean_and_modes(sequences):
    shapes = [shape for sequence in sequences for shape in sequence[::2]]
    model = MeanModes(MODES, invariance=("translation", "scale")).fit(shapes)

    def modes_at(shape):
        places = pb.match(shape, model.mean_, invariance=model.invariance).positions
        return carry_field(model.metric_.modes, model.mean_, shape, places, None)

    return modes_at


def untransported(sequences):
    """PCA of all steps, laid on one another by arc length from the top of the longest ring."""

    def laps(shape):
        main = shape.select_rings(shape.ring_lengths == shape.ring_lengths.max())
        arcs = main.arcs - main.arcs[main.points[:, 1].argmin()]
        return arcs[main.locate(shape.points).astype(int)] / main.perimeter

    def read(places, known, field):
        return np.column_stack([np.interp(places, known, axis, period=1) for axis in field.T])

    grid = np.arange(128) / 128
    circle = pb.Shape.from_points(np.c_[np.cos(2 * np.pi * grid), np.sin(2 * np.pi * grid)])
    steps = [step for sequence in sequences for step in pairwise(sequence)]
    fields = [read(grid, laps(a), pb.match(a, b).field) for a, b in steps]
    modes = weighted_pca(circle, fields, np.ones(len(fields)), MODES).modes

    def modes_at(shape):
        places = laps(shape)
        return np.array([read(places, grid, mode) for mode in modes])

    return modes_at


def motion_figure(everyone: list, trained_on: int) -> Figure:
    rivals = {
        "plain transport": transported(None),
        "turning transport": transported(0.7),
        "no transport": untransported,
        "mean + modes": mean_and_modes,
        "Fourier": fourier,
    }
    return Figure(
        f"Weizmann, motion of an unseen person explained by {MODES} modes, trained on {trained_on}",
        explained(everyone, trained_on, transported("auto")),
        "; ".join(f"{name}: {explained(everyone, trained_on, f)}" for name, f in rivals.items()),
    )


@benchmark
def motion() -> Iterator[Figure]:
    yield motion_figure(people(), 8)


@benchmark
@printed_only
def motion_from_fewer_people() -> Iterator[Figure]:
    everyone = people()
    for trained_on in (3, 1):
        yield motion_figure(everyone, trained_on)


@benchmark
def noisy_motion() -> Iterator[Figure]:
    everyone = people(noisy=True)
    yield Figure(
        "the same, trained on 8, with ragged edges, holes and specks in every mask",
        explained(everyone, 8, transported("auto")),
        f"Fourier: {explained(everyone, 8, fourier)}",
    )
    # The match takes a speck to an unrelated speck of the next frame, and no mode foresees that.
    bodies = [[[s.without_specks(0.05) for s in run] for run in person] for person in everyone]
    yield Figure(
        "the same, after without_specks(0.05)",
        explained(bodies, 8, transported("auto")),
        f"Fourier: {explained(bodies, 8, fourier)}",
    )


@benchmark
@printed_only
def hands() -> Iterator[Figure]:
    rng, shapes, marks, perimeters = np.random.default_rng(0), [], [], []
    for path in sorted((DATA / "shapes" / "hands_stegmann" / "outlines").glob("*.csv")):
        marks.append(np.loadtxt(path, delimiter=",", skiprows=1))
        given = pb.Shape.from_points(marks[-1])
        arcs = np.sort(rng.uniform(0, given.perimeter, rng.integers(150, 251)))
        points = given.interpolate(given.points, given.positions_at(np.zeros(len(arcs), int), arcs))
        shapes.append(
            pb.Shape.from_points(np.roll(points, rng.integers(150), 0)[:: rng.choice([-1, 1])])
        )
        perimeters.append(given.perimeter)

    def error(correspond) -> str:
        errors = [
            np.linalg.norm(correspond(shapes[i], shapes[j]).map(marks[i]) - marks[j], axis=1).mean()
            / perimeters[j]
            for i, j in permutations(range(len(shapes)), 2)
        ]
        return f"{np.mean(errors):.2%}, worst pair {np.max(errors):.2%}"

    yield Figure(
        "hands, all ordered pairs, through the graph: landmark error / perimeter",
        error(pb.ShapeMetric().fit(shapes).correspond),
        f"direct match: {error(pb.match)}",
    )


@benchmark
@printed_only
def graph_edges() -> Iterator[Figure]:
    from pullback.report.axes import WIDE, offscreen_axes, save_picture

    graph = pb.ShapeMetric(turning=None).fit(pb.read_shapes(WEIZMANN)).graph_
    edges, folder = graph.edges, Path(tempfile.mkdtemp())
    for rank, (i, j) in enumerate(edges.pairs[np.argsort(-edges.energies)[:10]]):
        found = pb.match(graph.nodes[i], graph.nodes[j])
        save_picture(pb.plot.correspondence(found, ax=offscreen_axes(WIDE)), folder / f"{rank}.png")
    print(f"The ten worst edges are drawn in {folder}", file=sys.stderr)
    yield Figure(
        f"Weizmann graph, {len(edges.pairs):,} edges: matches without a finite energy",
        f"{np.sum(~np.isfinite(edges.energies))}",
    )


@benchmark
@printed_only
def fit_time() -> Iterator[Figure]:
    from fdasrsf import curve_functions as elastic

    cases, metric = pb.read_shapes(WEIZMANN), pb.ShapeMetric()
    metric.fit(cases[:2])
    ours = seconds(lambda: metric.fit(cases), repeats=1, warm_up=False)
    frames = cases[7]
    curves = [frame.without_specks(0.5).resample(200).points.T for frame in frames[:2]]
    peer = seconds(lambda: elastic.elastic_distance_curve(*curves, closed=1), 1, warm_up=False)
    work = f"ShapeMetric.fit, {cases.lengths.sum():,} Weizmann frames"
    yield speed(work, ours, "three fdasrsf matches", 3 * peer)
    each = seconds(lambda: [metric.at(frame) for frame in frames]) / len(frames)
    yield Figure("the local metric at one shape", duration(each))


@benchmark
@printed_only
def scale() -> Iterator[Figure]:
    pb.ShapeMetric().fit([Walker().masks()])
    for count in (50, 500):
        walks = (Walker.person(k).masks(200, view=37 * k, seed=k) for k in range(count))
        cases = as_shape_set(walks)
        taken = seconds(lambda cases=cases: pb.ShapeMetric().fit(cases), 1, warm_up=False)
        yield Figure(f"ShapeMetric.fit, {200 * count:,} generated frames", duration(taken))
