"""A generated walking figure: limbs in three dimensions, seen from the side or any other angle.

Lengths are in units of the figure's height. Its own axes are forward, up and left.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pullback.core.arrays import Bools, Floats
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.seeds import as_generator


@dataclass(frozen=True)
class Gait:
    """What a way of walking does to anyone's style. Angles are in radians."""

    pace: float = 1.0
    stride: float = 1.0
    arm_swing: float = 1.0
    lean: float = 0.0
    knee_lift: float = 0.0
    elbow_bend: float = 0.0
    carries_ball: bool = False


GAITS = {
    "slow": Gait(),
    "fast": Gait(pace=1.25, stride=1.2, arm_swing=1.3, lean=0.05, elbow_bend=0.35),
    "incline": Gait(pace=0.92, stride=0.9, lean=0.2, knee_lift=0.22),
    "ball": Gait(pace=1.03, stride=0.95, arm_swing=0.08, elbow_bend=1.1, carries_ball=True),
}

# Joint, joint, and the radius at each of the two.
_TRUNK = [("pelvis", "chest", 0.066, 0.07), ("chest", "head", 0.028, 0.026)]
_SIDE = [
    ("hip", "shoulder", 0.052, 0.036),
    ("hip", "knee", 0.052, 0.034),
    ("knee", "ankle", 0.034, 0.021),
    ("ankle", "toe", 0.022, 0.014),
    ("shoulder", "elbow", 0.03, 0.023),
    ("elbow", "hand", 0.023, 0.018),
]
_HEAD_RADIUS = 0.06
_BALL_RADIUS = 0.08
_SUPERSAMPLING = 3
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Walker:
    """One person's build and style. `Walker.person(number)` draws a repeatable one.

    Args:
        height: Relative to the usual figure.
        leg: Its length, as a share of the height.
        arm: The same.
        girth: Scales the thickness of trunk and limbs.
        shoulder_width: As a share of the height.
        period: Frames in one cycle of two steps.
        stride: How far a thigh swings, in radians.
        knee_bend: In radians.
        arm_swing: In radians.
        elbow_bend: In radians.
        arm_lag: How far the arms trail the legs, as an angle of the cycle.
        lean: Of the trunk, forwards.
        asymmetry: How much longer the left side's swing is than the right's.

    Examples:
        >>> pb.Walker.person(3).masks(frames=5, gait="slow", size=64).shape
        (5, 64, 64)
    """

    height: float = 1.0
    leg: float = 0.49
    arm: float = 0.36
    girth: float = 1.0
    shoulder_width: float = 0.2
    period: float = 30.0
    stride: float = 0.42
    knee_bend: float = 0.95
    arm_swing: float = 0.55
    elbow_bend: float = 0.3
    arm_lag: float = 0.0
    lean: float = 0.03
    asymmetry: float = 0.0

    @classmethod
    def person(cls, number: int) -> "Walker":
        """The same person for the same number.

        Args:
            number: 0 or more.

        Returns:
            A walker of random build and style.
        """
        check_count(number, "a person's number", minimum=0)
        half_ranges = {
            "height": 0.07, "leg": 0.025, "arm": 0.025, "girth": 0.18, "shoulder_width": 0.025,
            "period": 4.0, "stride": 0.07, "knee_bend": 0.2, "arm_swing": 0.2, "elbow_bend": 0.2,
            "arm_lag": 0.35, "lean": 0.06, "asymmetry": 0.1,
        }  # fmt: skip
        rng = np.random.default_rng(number)
        return cls(**{k: getattr(cls, k) + rng.uniform(-r, r) for k, r in half_ranges.items()})

    def joints(
        self,
        frames: int = 40,
        gait: str = "slow",
        view: float = 0.0,
        size: int = 128,
        seed: int = 0,
    ) -> dict[str, Floats]:
        """Where each joint, such as "left_knee", is in `masks` with the same arguments.

        Args:
            frames: How many.
            gait: As in `masks`.
            view: As in `masks`.
            size: As in `masks`.
            seed: As in `masks`.

        Returns:
            For each joint, (frames, 2) as x, y.
        """
        if gait not in GAITS:
            raise InputError(f"there is no gait {gait!r}; choose from {', '.join(GAITS)}")
        check_count(frames, "frames")
        check_count(size, "size", minimum=16)
        pose = self._pose(GAITS[gait], frames, as_generator(seed))
        turn = np.radians(view)
        camera = np.array([[np.cos(turn), 0], [0, -1], [np.sin(turn), 0]]) * self._pixels(size)
        return {name: at @ camera + (0.5 * size, 0.93 * size) for name, at in pose.items()}

    def masks(
        self,
        frames: int = 40,
        gait: str = "slow",
        view: float = 0.0,
        size: int = 128,
        seed: int = 0,
    ) -> Bools:
        """Silhouettes of a walk on the spot.

        Args:
            frames: How many.
            gait: "slow", "fast", "incline" or "ball".
            view: In degrees: at 0 the figure faces right, at 90 the camera, and at 180 left.
            size: The side of a frame, in pixels.
            seed: Picks the take: where in the cycle it starts, and how pace and stride wander.

        Returns:
            (frames, size, size) booleans.
        """
        joints = self.joints(frames, gait, view, size, seed)
        limbs = [(a, b, r * self.girth, s * self.girth) for a, b, r, s in _TRUNK] + [
            (f"{side}_{a}", f"{side}_{b}", r * self.girth, s * self.girth)
            for side in ("left", "right")
            for a, b, r, s in _SIDE
        ]
        limbs.append(("head", "head", _HEAD_RADIUS, _HEAD_RADIUS))
        if "ball" in joints:
            limbs.append(("ball", "ball", _BALL_RADIUS, _BALL_RADIUS))
        pixels = self._pixels(size)
        outlines = [_capsule(joints[a], joints[b], r * pixels, s * pixels) for a, b, r, s in limbs]
        return _draw(np.stack(outlines, axis=1), size)

    def _pixels(self, size: int) -> float:
        return 0.8 * size * self.height

    def _pose(self, gait: Gait, frames: int, rng: np.random.Generator) -> dict[str, Floats]:
        start = rng.uniform(0, 2 * np.pi)
        pace, effort = 1 + 0.04 * _wander(frames, self.period, rng)
        phase = start + np.cumsum(pace) * (2 * np.pi * gait.pace / self.period)
        spine = _downwards(np.full(frames, np.pi - self.lean - gait.lean))
        trunk = 0.8 - self.leg
        pose = {
            "pelvis": 0.02 * spine,
            "chest": (trunk - 0.05) * spine,
            "head": (trunk + 0.12) * spine,
        }
        for side, sign in (("left", 1), ("right", -1)):
            own = phase + (0 if sign > 0 else np.pi)
            reach = effort * (1 + sign * self.asymmetry)
            thigh = 0.1 + gait.knee_lift + self.stride * gait.stride * reach * np.sin(own)
            swinging = ((1 + np.cos(own + 0.45)) / 2) ** 3
            shin = thigh - 0.1 - gait.knee_lift - self.knee_bend * swinging
            upper_arm = -self.arm_swing * gait.arm_swing * reach * np.sin(own - self.arm_lag)
            forearm = upper_arm + self.elbow_bend + gait.elbow_bend + 0.4 * np.maximum(upper_arm, 0)
            left = np.array([0.0, 0.0, sign])
            hip = np.zeros((frames, 3)) + 0.045 * left
            knee = hip + 0.52 * self.leg * _downwards(thigh) + 0.008 * left
            ankle = knee + 0.48 * self.leg * _downwards(shin)
            shoulder = trunk * spine + self.shoulder_width / 2 * left
            elbow = shoulder + 0.48 * self.arm * _downwards(upper_arm) + 0.03 * left
            # A hand swings out on its way back, which is what a camera in front sees of it.
            outwards = 0.01 + 0.08 * np.maximum(-upper_arm, 0)[:, None]
            pose |= {
                f"{side}_hip": hip,
                f"{side}_knee": knee,
                f"{side}_ankle": ankle,
                f"{side}_toe": ankle + 0.075 * _downwards(0.7 * shin + 1.45),
                f"{side}_shoulder": shoulder,
                f"{side}_elbow": elbow,
                f"{side}_hand": elbow + 0.52 * self.arm * _downwards(forearm) + outwards * left,
            }
        if gait.carries_ball:
            pose["ball"] = (pose["left_hand"] + pose["right_hand"]) / 2
        # A soft minimum keeps the lower foot on the ground without a jolt when the feet change.
        ground = -np.logaddexp(-60 * pose["left_ankle"][:, 1], -60 * pose["right_ankle"][:, 1]) / 60
        return {name: at - np.outer(ground, (0, 1, 0)) for name, at in pose.items()}


def _downwards(angle: Floats) -> Floats:
    """Unit vectors that hang straight down at angle 0, and swing forward as it grows."""
    return np.stack([np.sin(angle), -np.cos(angle), np.zeros_like(angle)], axis=-1)


def _wander(frames: int, period: float, rng: np.random.Generator) -> Floats:
    """Two slow random signals of unit variance, as (2, frames)."""
    waves = 6
    rates = rng.uniform(0.1, 0.7, (2, waves, 1)) * 2 * np.pi / period
    starts = rng.uniform(0, 2 * np.pi, (2, waves, 1))
    return np.sin(rates * np.arange(frames) + starts).sum(axis=1) * np.sqrt(2 / waves)


def _capsule(start: Floats, end: Floats, start_radius: float, end_radius: float) -> Floats:
    """The polygon round two discs in each frame, as (frames, corners, 2)."""
    along = end - start
    angles = np.arctan2(along[:, 1:], along[:, :1]) + np.linspace(-np.pi / 2, np.pi / 2, 10)
    cap = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return np.hstack([end[:, None] + end_radius * cap, start[:, None] - start_radius * cap])


def _draw(polygons: Floats, size: int) -> Bools:
    # OpenCV fills every pixel that an edge touches, so draw large and keep the pixel centres.
    centre = _SUPERSAMPLING // 2
    corners = np.rint((polygons * _SUPERSAMPLING + centre) * 2**_SUBPIXEL_BITS).astype(np.int32)
    masks = np.empty((len(polygons), size, size), dtype=bool)
    for mask, limbs in zip(masks, corners, strict=True):
        canvas = np.zeros((size * _SUPERSAMPLING,) * 2, dtype=np.uint8)
        for limb in limbs:
            cv2.fillConvexPoly(canvas, limb, (1,), shift=_SUBPIXEL_BITS)
        mask[:] = canvas[centre::_SUPERSAMPLING, centre::_SUPERSAMPLING]
    return masks
