"""Poses of the model skeleton, made by hand as an animator would: place the hips and feet, and turn the rest."""

from dataclasses import dataclass

import numpy as np

from . import ik, quat
from .arrays import X, Y, Z
from .body import ANKLE_HEIGHT, HUMAN, LEG
from .skeleton import Clip, joined


@dataclass(frozen=True)
class Stance:
    """Distances are in metres and angles in degrees. Pairs are left, then right."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    sink: float = 0.005  # of the hips, below standing on straight legs
    back: float = 0.0  # of the hips, behind the feet
    rise: float = 0.0  # of the whole body, off the floor
    lean: float = 0.0
    feet_ahead: tuple[float, float] = (0.0, 0.0)
    arms_forward: tuple[float, float] = (0.0, 0.0)
    arms_out: tuple[float, float] = (10.0, 10.0)
    elbows: tuple[float, float] = (12.0, 12.0)


def stand(x: float = 0.0, y: float = 0.0, heading: float = 0.0) -> Stance:
    return Stance(x, y, heading)


def crouch(x: float = 0.0, y: float = 0.0, heading: float = 0.0) -> Stance:
    return Stance(x, y, heading, sink=0.3, back=0.14, lean=38, arms_forward=(-15, -15), elbows=(25, 25))


def in_air(x: float = 0.0, y: float = 0.0, heading: float = 0.0, height: float = 0.45) -> Stance:
    return Stance(
        x, y, heading, sink=0.1, rise=height, lean=8, arms_forward=(85, 85), arms_out=(20, 20), elbows=(40, 40)
    )


def pose(stances: list[Stance]) -> Clip:
    """One frame for each stance."""
    skeleton, frames = HUMAN.skeleton, []
    for stance in stances:
        local, lean = quat.identity(1, len(skeleton)), np.radians(stance.lean)
        for name, share in (("hips", 0.6), ("spine", 0.2), ("spine1", 0.2), ("neck", -0.25), ("head", -0.35)):
            local[0, skeleton.index(name)] = quat.from_axis_angle(X, lean * share)
        for side, (arm, sign) in enumerate(zip(HUMAN.arms, (1, -1))):
            hanging = quat.from_axis_angle(sign * Y, np.radians(90 - stance.arms_out[side]))
            local[0, arm.joints[0]] = quat.mul(quat.from_axis_angle(-X, np.radians(stance.arms_forward[side])), hanging)
            local[0, arm.joints[1]] = quat.from_axis_angle(arm.hinge, np.radians(stance.elbows[side]))
        root = np.array([[0, stance.back, LEG + ANKLE_HEIGHT - stance.sink]])
        upright = Clip(skeleton, local, root)
        world = upright.poses.rotations.copy()
        for side, (leg, sign) in enumerate(zip(HUMAN.legs, (1, -1))):
            ankle = np.array([[sign * 0.105, -stance.feet_ahead[side], ANKLE_HEIGHT]])
            ik.reach(world, upright.poses.positions, leg.joints, leg.hinge, ankle)
            world[0, [leg.end, leg.toe]] = quat.yaw(sign * np.radians(6))
        place = np.array([stance.x, stance.y, 0]) + stance.rise * Z
        frames.append(upright.with_world(world).moved(quat.yaw(np.radians(stance.heading)), place))
    return joined(frames)
