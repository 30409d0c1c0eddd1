"""Generated outlines for the tests of comparing shapes."""

import numpy as np

import pullback as pb


def flower(petals, depth=0.3, lean=0.0, count=200):
    """A closed outline. With `lean` it has no symmetry."""
    t = np.linspace(0, 2 * np.pi, count, endpoint=False)
    radius = 1 + depth * np.cos(petals * t) + lean * (np.sin(2 * t + 1) + np.cos(t))
    return pb.Shape.from_points(np.column_stack([radius * np.cos(t), radius * np.sin(t)]))


def rotation(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def garden(rng, each=6, kinds=(3, 4, 5)):
    """Flowers at any place, size and angle, and their numbers of petals."""
    y = np.repeat(kinds, each)
    shapes = [flower(petals, rng.uniform(0.25, 0.4), rng.uniform(0, 0.08)) for petals in y]
    poses = (rng.uniform(20, 40) * rotation(rng.uniform(0, 7)) for _ in y)
    return [
        s.transform(pose, rng.uniform(60, 70, 2)) for s, pose in zip(shapes, poses, strict=True)
    ], y


def box(left, top, width, height):
    return pb.Shape.from_points(
        np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (width, height) + (left, top)
    )
