"""The search for the rotation and mirroring under which two shapes match best."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.shapes.matching.placement import ANGLE, MIRRORED
from pullback.shapes.matching.samples import Samples
from pullback.shapes.matching.solver import Freedom, solve

#: Source samples in the matches that try poses.
COARSE_SAMPLES = 32
_ANGLES = 10
# How many poses go on after each round, in which each is matched and refitted to its match.
_SURVIVORS = (3, 1)
# Poses are compared at one stiffness.
_STIFFNESS = 0.4


def best_poses(coarse: Samples, pairs: Ints, freedom: Freedom, pins: Ints) -> Floats:
    """For each pair, the pose of least energy among a fan of trial poses, each refitted."""
    angles = _ANGLES if freedom.rotation else 1
    poses: Floats = np.zeros((len(pairs), 1 + freedom.mirror, angles, 4))
    poses[:, 1:, :, MIRRORED] = 1
    if freedom.rotation:
        # The fan turns with the shapes, so that the result does not depend on how they were given.
        x, y = coarse.features[:2, coarse.ring_offsets[coarse.first_rings[pairs]]]
        source, target = np.arctan2(y, x, dtype=float).T[..., None, None]
        fan = np.arange(_ANGLES) * (2 * np.pi / _ANGLES)
        poses[..., ANGLE] = target - source * (1 - 2 * poses[..., MIRRORED]) + fan
    poses = poses.reshape(len(pairs), -1, 4)
    for survivors in _SURVIVORS:
        jobs = np.repeat(pairs, poses.shape[1], axis=0)
        trial = solve(coarse, jobs, poses.reshape(-1, 4), freedom, _STIFFNESS, pins)
        order = np.argsort(trial.energies.reshape(len(pairs), -1), axis=1, kind="stable")
        poses = np.take_along_axis(trial.poses.reshape(poses.shape), order[:, :survivors, None], 1)
    return poses[:, 0]
