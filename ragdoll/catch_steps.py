"""Two quick steps that catch a body which is tipping over while it is meant to stand.

The policy places a swinging foot well, but seldom lifts one that its reference keeps planted.
"""

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, Z, dot, norm, smooth, smoothstep
from ..motion.body import LEG
from ..motion.path import Ground
from ..motion.skeleton import FPS, Clip
from ..retarget.figure import Figure
from . import attachment
from .policy import State
from .simulator.body import FEET

TIPPING = 3.2  # per second: how quickly a standing body's lean grows
SUPPORT = np.array([[0.0, 0.03, 0.0], [0.0, -0.13, 0.0]])  # heel and ball, from the ankle
FIRST, SECOND, REST = 8, 11, 18  # frames
FRAMES = FIRST + SECOND + REST
LONGEST = 0.6
NARROWEST, WIDTH = 0.14, 0.22
LIFT = 0.07


def _catch_point(state: State) -> Array:
    """Where a foot would have to be now to bring the body to rest."""
    return (state.centre + state.velocity / TIPPING)[0, :2]


def _supports(state: State) -> Array:
    return (state.places[0, FEET, None] + quat.rotate(state.rotations[0, FEET, None], SUPPORT))[..., :2]


def overbalance(state: State) -> float:
    """How far beyond its feet the body is heading."""
    angles = np.arange(16) * np.pi / 8
    reaches = (_catch_point(state) - _supports(state).reshape(-1, 2)) @ np.array([np.cos(angles), np.sin(angles)])
    return float(reaches.min(0).max())


def steps(figure: Figure, actual: Clip, upright: Clip, state: State, ground: Ground) -> Clip:
    """From the pose that the body has, to the `upright` one where it will come to rest."""
    legs, ankles = figure.body.legs, actual.poses.positions[0, [leg.end for leg in figure.body.legs]]
    facing = quat.yaw(quat.heading(upright.rotations[0, 0]))
    sides, middles = quat.rotate(facing, X)[:2] * [[1], [-1]], _supports(state).mean(1)
    options = []
    for foot, other in ((0, 1), (1, 0)):
        needed = (_catch_point(state) - middles[other]) * np.exp(TIPPING * (FIRST - 2) / FPS)
        stride = needed + sides[foot] * max(NARROWEST - dot(needed, sides[foot]), 0)
        stride /= max(norm(stride) / LONGEST, 1)
        options.append((norm(stride - needed) + 0.3 * norm(needed), foot, other, ankles[other, :2] + stride))
    _, foot, other, landing = min(options, key=lambda each: each[0])

    time = np.arange(FRAMES)
    world = quat.slerp(actual.poses.rotations, upright.poses.rotations, smoothstep(time / 10)[:, None])
    ends = np.empty((len(time), 3, 3))
    places = {foot: landing, other: landing - WIDTH * sides[foot]}
    for number, share in ((foot, time / FIRST), (other, (time - FIRST - 1) / SECOND)):
        share, leg = np.clip(share, 0, 1), legs[number]
        level = ground(np.append(places[number], ankles[number, 2]))
        goal = np.append(places[number], level - np.asarray(leg.soles)[0, 2])
        ends[:, 1 + number] = ankles[number] + smoothstep(share)[:, None] * (goal - ankles[number])
        ends[:, 1 + number] += LIFT * np.sin(np.pi * share)[:, None] * Z
        world[:, leg.end] = quat.slerp(actual.poses.rotations[0, leg.end], facing, smoothstep(share))

    share = np.minimum(time / (FIRST + SECOND + 4), 1)[:, None]
    resting = ends[-1, 1:].mean(0) + quat.rotate(facing, np.array([0, -0.03, LEG - 0.03]))
    resting += upright.root[0] - figure.body.centre(upright.poses)[0]
    ends[:, 0] = actual.root + smoothstep(share) * (resting - actual.root)
    ends[:, 0] += state.velocity * [1, 1, 0] * (FIRST + SECOND + 4) / FPS * share * (1 - share) ** 2
    # Once it has caught itself, it straightens its knees again.
    settled, joints = smoothstep((time - FIRST - SECOND) / (REST - 1)), upright.poses.positions[0]
    ends[:, 0, 2] += settled * 0.03
    longest = 0.99 * LEG + settled * (max(norm(joints[leg.joints[0]] - joints[leg.end]) for leg in legs) - 0.99 * LEG)
    spans = figure.skeleton.place(world, ends[:, 0])[:, [leg.joints[0] for leg in legs]] - ends[:, 1:]
    too_high = spans[..., 2] - np.sqrt(np.maximum(longest[:, None] ** 2 - norm(spans[..., :2]) ** 2, 0.4))
    ends[:, 0, 2] -= smooth(np.maximum(too_high.max(1), 0), 2.0) * smoothstep(time / 4)
    return attachment.with_ankles(figure, world, ends)
