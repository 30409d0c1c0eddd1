"""Films of labels as a segmenter gives them, and how well their tracks were recovered."""

from itertools import pairwise

import numpy as np


def numbered_anew(labels, seed=0):
    """The same objects, numbered from 1 in a random order in each frame."""
    rng, result = np.random.default_rng(seed), np.zeros_like(labels)
    for image, out in zip(labels, result, strict=True):
        present = np.setdiff1d(image, [0])
        numbers = np.zeros(image.max() + 1, int)
        numbers[present] = rng.permutation(len(present)) + 1
        out[:] = numbers[image]
    return result


def lineage(film):
    """The moves and divisions of a film, with each object named by its frame and first pixel."""
    firsts = [dict(zip(*np.unique(image, return_index=True), strict=True)) for image in film.labels]
    moves, divisions = set(), set()
    for time, (old, new) in enumerate(pairwise(firsts)):
        for label in old.keys() - {0}:
            daughters = frozenset(new[each] for each in new if film.parents.get(each) == label)
            if label in new:
                moves.add((time, old[label], new[label]))
            elif len(daughters) == 2:
                divisions.add((time, old[label], daughters))
    return moves, divisions


def _wave(points, time):
    """Negative inside a cell round which three lobes travel, while it grows."""
    x, y = np.moveaxis(points, -1, 0) - 128
    return np.hypot(x, y) - 80 - 0.5 * time - 12 * np.sin(3 * np.arctan2(y, x) - 0.3 * time)


def wavy_cell(frames):
    pixels = np.moveaxis(np.indices((256, 256))[::-1], 0, -1)
    return [_wave(pixels, time) < 0 for time in range(frames)]


def wave_error(edge):
    """The relative error of that cell's velocities, from its level set's speed in mid-step."""
    points, times = (edge.markers[1:] + edge.markers[:-1]) / 2, edge.times[:-1, None] + 0.5
    slopes = [_wave(points + step, times) - _wave(points - step, times) for step in np.eye(2) / 99]
    truth = (_wave(points, times - 1 / 99) - _wave(points, times + 1 / 99)) / np.hypot(*slopes)
    return np.linalg.norm(edge.velocity.T - truth) / np.linalg.norm(truth)
