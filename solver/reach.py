"""Bring planted feet within the legs' reach: raise a trailing heel first, and only then lower the hips."""

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, Y, dot, norm, smooth, smoothstep, widen
from ..motion.body import Body, Limb
from .keys import freedom

STRAIGHTEST = 0.99  # of a leg's length; beyond it the knee would snap
ZIGZAG = 0.965  # the same for a leg of three bones
DEEPEST_DROP = 0.2
HEEL_ANGLES = np.linspace(0, 0.8, 9)  # radians
STEEPEST_FOOT = 1.15


def longest(leg: Limb, positions: Array) -> Array:
    """A leg may be as straight as the motion made it, but locking never straightens it all the way."""
    points = positions[:, list(leg.joints)]
    return np.maximum(
        norm(points[:, -1] - points[:, 0]),
        (STRAIGHTEST if len(leg.joints) == 3 else ZIGZAG) * norm(np.diff(points, axis=1)).sum(1),
    )


def on_tiptoe(
    leg: Limb, hip: Array, reach: Array, rotation: Array, ankle: Array, planted: Array, free: Array
) -> tuple[Array, Array]:
    """The foot rolled about its ball, by as much as a leg that is left behind needs."""
    heel, ball = np.asarray(leg.soles)
    lever, along = -quat.rotate(rotation, ball), quat.rotate(rotation, ball - heel)
    behind = dot((hip - ankle)[:, :2], along[:, :2]) > 0.1 * norm(along)
    short = np.flatnonzero(planted & behind & (norm(hip - ankle) > reach))
    if not len(short):
        return rotation, ankle
    axis = quat.rotate(rotation, quat.rotate(quat.between(-Y, ball - heel), X))
    tried = quat.rotate(quat.from_axis_angle(axis[short, None], HEEL_ANGLES), lever[short, None])
    lacking = norm((hip - ankle + lever)[short, None] - tried) - reach[short, None]
    # The angle at which the shortfall runs out, or at which raising the heel stops helping.
    gains = np.maximum(lacking[:, :-1] - lacking[:, 1:], 1e-9)
    steps = np.clip(lacking[:, :-1] / gains, 0, 1) * (gains > 1e-3)
    pitch = np.arctan2(-along[:, 2], norm(along[:, :2]))
    angles = np.zeros(len(ankle))
    angles[short] = np.minimum(steps.sum(1) * HEEL_ANGLES[1], np.maximum(STEEPEST_FOOT - pitch[short], 0))
    turn = quat.from_axis_angle(axis, smooth(widen(angles, 1), 1.6) * free)
    return quat.mul(turn, rotation), ankle - lever + quat.rotate(turn, lever)


def following(body: Body, positions: Array, targets: list[Array], standing: list[Array], pinned: Array) -> Array:
    """(frames, pairs): how far each pair of legs rises or sinks with its planted feet."""
    rises = np.array([(target - positions[:, leg.end])[:, 2] for leg, target in zip(body.legs, targets)])
    follow = np.zeros((len(positions), len(body.legs) // 2))
    for pair, (rise, weights) in enumerate(
        zip(rises.reshape(-1, 2, len(positions)), np.reshape(standing, (-1, 2, len(positions))))
    ):
        if len(frames := np.flatnonzero(weights.any(0))):
            follow[:, pair] = np.interp(
                np.arange(len(positions)), frames, (rise * weights).sum(0)[frames] / weights.sum(0)[frames]
            )
    return smooth(follow, 4.0) * freedom(pinned.any(1), 10)[:, None]


def hip_drop(
    body: Body, positions: Array, reaches: list[Array], targets: list[Array], standing: list[Array], pinned: Array
) -> Array:
    """(frames, pairs)."""
    drop = np.zeros((len(positions), len(body.legs) // 2))
    for foot, (leg, reach, target, planted) in enumerate(zip(body.legs, reaches, targets, standing)):
        span = positions[:, leg.joints[0]] - target
        height = np.sqrt(np.maximum(reach**2 - norm(span[:, :2]) ** 2, 0))
        upright = smoothstep((span[:, 2] / reach - 0.35) / 0.2)  # a leg that lies along the ground gains nothing
        step_down = np.clip((targets[foot ^ 1] - target)[:, 2] - DEEPEST_DROP, 0, DEEPEST_DROP) * standing[foot ^ 1]
        wanted = np.clip(span[:, 2] - height, 0, DEEPEST_DROP + step_down)
        drop[:, foot // 2] = np.maximum(drop[:, foot // 2], wanted * planted * upright)
    return smooth(widen(drop, 2), 1.8) * freedom(pinned.any(1), 4)[:, None]


def within(hip: Array, target: Array, reach: Array, planted: Array) -> Array:
    """The target drawn in to where the leg can get. A swinging leg eases off early, so that its knee cannot snap."""
    distance = np.maximum(norm(target - hip), 1e-9)
    excess = np.maximum(distance - reach, 0)
    eased = np.maximum(excess, smooth(widen(excess, 1), 1.2) * smoothstep(smooth(~planted * 1.0, 1.0) * 2 - 1))
    return hip + (target - hip) * (1 - eased / distance)[:, None]
