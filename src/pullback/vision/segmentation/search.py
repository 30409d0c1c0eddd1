"""From a rough place in a picture to the object: pose, starting shapes, evolution and cut."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from pullback.core.arrays import Bools, Floats, Ints
from pullback.data.shapes.shape import Shape
from pullback.vision.pictures import blur, resize
from pullback.vision.segmentation.energies import RegionEnergy
from pullback.vision.segmentation.evolution import evolve
from pullback.vision.segmentation.examples import Examples, smoothed
from pullback.vision.segmentation.hidden import hidden_parts
from pullback.vision.segmentation.inner_products import Gradient
from pullback.vision.segmentation.scene import Scene

_ROUNDS, _LAST_ROUNDS = 4, 2
# The box is fitted to the best 100 poses, the best 24 are averaged, and the best 3 evolve.
_SHORTLIST, _AVERAGED, _EVOLVED = 100, 24, 3
# A pose that scores this much less than another has 1/e of its weight.
_TEMPERATURE = 0.03
# Few steps, at this spacing in sizes: stopping early is what keeps an outline near its example.
# They fit in one stage of `evolve`, so the metric is needed at the example alone.
_STEPS, _SPACING = 8, 0.07
# The evolved outlines' share of the prior, and their blur as a share of the box's side.
_EVOLVED_SHARE, _BLUR = 0.8, 0.015
# Taken off the score for moving a side of the user's box by the box's whole extent.
_MOVE_COST = 0.3
# A rough mask's share of the prior: under half, so that a hidden part it lacks can be added.
_DRAWN_SHARE = 0.4
# Ways to move a box's corners: not at all, one side either way, and opposite sides inwards.
_MOVES = np.reshape(
    [(0, 0, 0, 0), *np.eye(4), *-np.eye(4), (1, 1, -1, -1), (1, 0, -1, 0), (0, 1, 0, -1)],
    (-1, 2, 2),
)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Maps of (height, width): `levels` is positive on the object, and `prior` is its chance."""

    levels: Floats
    prior: Floats
    hidden: Bools

    def refined(self, scene: Scene) -> Floats:
        """The levels from one more cut, of the same window on a finer grid."""
        size, found = scene.allowed.shape, (self.levels > 0).astype(np.float32)
        hidden, prior = resize(self.hidden, size) > 0.5, (self.prior + blur(found, 1.0)) / 2
        evidence = scene.evidence(resize(found, size), hidden)
        # A coarse pixel spans many fine ones, whose evidence is no more independent for that.
        return scene.cut(evidence * np.sqrt(len(found) / size[0]), resize(prior, size), hidden)


@dataclass(frozen=True, eq=False)
class Search:
    """The search of one scene.

    Attributes:
        product: the metric, for an example's index and its outline at the start.
        given: the corners of the box that the user gave, on the scene's grid.
        bounds: the corners of the box that the object cannot leave.
        drawn: the object's chance at each pixel by a rough mask, or by a video's last frame.
    """

    scene: Scene
    examples: Examples
    product: Callable[[int, Shape], Gradient]
    given: Floats
    bounds: Floats
    drawn: Floats | None

    def run(self, guess: Floats) -> Segmentation:
        """Alternate between the object's look, what hides it, and the examples that fit."""
        scene, box, inside, prior = self.scene, self.given, guess, guess
        hidden = np.zeros(guess.shape, bool)
        for round_ in range(_ROUNDS):
            evidence = scene.evidence(inside, hidden, local=round_ > 0)
            votes = scene.votes(evidence)
            hidden = hidden_parts(votes, prior, scene.allowed)
            # In these units, a shape that covers just what looks like the object scores about 1.
            votes = votes * ~hidden / (np.abs(votes[scene.allowed]).mean() * guess.sum() + 1e-9)
            box, poses, scores = self._best_fits(smoothed(votes, box), box)
            prior = self.examples.draw(poses, softmax(scores / _TEMPERATURE), box, guess.shape)
            inside = _believed(scene.cut(evidence, self._with_drawn(prior), hidden), prior)
        evolved = self._evolved(votes, poses[:_EVOLVED], box)
        prior = self._with_drawn(prior + _EVOLVED_SHARE * (evolved - prior))
        for _ in range(_LAST_ROUNDS):
            evidence = scene.evidence(inside, hidden)
            levels = scene.cut(evidence, prior, hidden)
            inside = _believed(levels, prior)
        return Segmentation(levels, prior, hidden)

    def _with_drawn(self, prior: Floats) -> Floats:
        return prior if self.drawn is None else prior + _DRAWN_SHARE * (self.drawn - prior)

    def _best_fits(self, votes: Floats, box: Floats) -> tuple[Floats, Ints, Floats]:
        """A better box near by, as the user's may be loose; its best poses; and their scores."""
        poses = self.examples.shortlist(votes, box, _SHORTLIST)
        for step in (0.08, 0.04):
            boxes = (box + step * _MOVES * (box[1] - box[0])).clip(*self.bounds)
            scores = self.examples.scores(votes, boxes, poses)
            moved = (np.abs(boxes - self.given) / (self.given[1] - self.given[0])).sum(axis=(1, 2))
            chosen = (scores.max(axis=1) - _MOVE_COST * moved).argmax()
            box = boxes[chosen]
        best = np.argsort(-scores[chosen])[:_AVERAGED]
        return box, poses[best], scores[chosen, best]

    def _evolved(self, votes: Floats, poses: Ints, box: Floats) -> Floats:
        """The object's chance at each pixel, by some examples once they have evolved to fit."""
        region = RegionEnergy(blur(votes, 0.7))
        fits = [self._fit(region, pose, box) for pose in poses]
        weights = softmax([-region(fit)[0] / (2 * _TEMPERATURE) for fit in fits])
        masks = np.array([fit.to_mask(votes.shape) for fit in fits], np.float32)
        chance = np.tensordot(weights.astype(np.float32), masks, axes=1)
        return blur(chance, _BLUR * np.sqrt(np.prod(box[1] - box[0])))

    def _fit(self, region: RegionEnergy, pose: int, box: Floats) -> Shape:
        """An example evolves upright and unmirrored, since that is where the metric knows it."""
        example, matrix, shift = self.examples.placed(pose, box)
        product = partial(self.product, int(self.examples.sources[pose]))
        sense = np.sign(np.linalg.det(matrix))

        def energy(shape: Shape) -> tuple[float, Floats]:
            value, derivative = region(shape.with_points(shape.points @ matrix.T + shift))
            return sense * value, sense * derivative @ matrix

        # An example made of crumbs would not survive resampling, and stays as it is.
        if example.ring_areas.max() > (2 * _SPACING) ** 2:
            example = evolve(example, energy, product, _STEPS, _SPACING).shape
        return example.transform(matrix, shift)


def _believed(levels: Floats, prior: Floats) -> Floats:
    """What the look is learned from. The prior's share lets a lost part be found again."""
    return np.float32(0.7) * (levels > 0) + 0.3 * prior
