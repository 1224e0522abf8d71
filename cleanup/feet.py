"""Lock planted feet to their footprints, keep swinging feet off the floor, and make the legs reach."""

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, X, Y, Z, interpolate, norm, runs, smooth, smoothstep, widen
from ..motion.body import Body, Limb
from ..motion.skeleton import Clip
from .footprints import Footprint
from .keys import freedom

STRAIGHTEST = 0.995  # of a leg's length; beyond it the knee would snap
DEEPEST_DROP = 0.1
CLEARANCE = 0.012
TOE_BEND = 0.9  # radians


def lock(clip: Clip, body: Body, prints: list[Footprint], pinned: Array, floor: float) -> Clip:
    """`pinned` is (frames, feet): where a key pose fixes the leg, so that nothing may move."""
    assert clip.contacts is not None
    world, positions = clip.poses.rotations.copy(), clip.poses.positions.copy()
    targets, standing = [], []
    for foot, leg in enumerate(body.legs):
        own = [each for each in prints if each.foot == foot]
        planted = np.zeros(len(clip), bool)
        for each in own:
            planted[each.start : each.stop] = True
        free = freedom(pinned[:, foot], 4)
        flat = smooth((clip.contacts[:, foot].min(-1) > 0.5) * planted * 1.0, 1.5)
        rotation = _levelled(world[:, leg.end], flat * free)
        target = _ankle_track(leg, rotation, positions[:, leg.end], own, planted, pinned[:, foot])
        target = _clear_of_floor(leg, rotation, target, planted, floor, free)
        if leg.toe is not None:
            toe = quat.mul(rotation, clip.rotations[:, leg.toe])
            world[:, leg.toe] = _bent_toe(toe, _sole_heights(leg, rotation, target)[:, 1] - floor, planted, free)
        world[:, leg.end] = rotation
        targets.append(target)
        standing.append(planted)

    shift = _hip_shift(body, positions, targets, standing, pinned)
    reaches = [_longest_reach(leg, positions) for leg in body.legs]
    positions += shift[:, None, None] * Z
    for leg, target, reach in zip(body.legs, targets, reaches):
        hip = positions[:, leg.joints[0]]
        within = np.minimum(1, reach / np.maximum(norm(target - hip), 1e-9))
        ik.reach(world, positions, leg.joints, leg.hinge, hip + (target - hip) * within[:, None])
    return clip.with_world(world, positions[:, 0])


def _levelled(rotation: Array, weight: Array) -> Array:
    up = quat.rotate(rotation, Z)
    weight = weight * smoothstep((up[:, 2] - 0.9) / 0.06)  # a foot on its side is not standing
    return quat.mul(quat.slerp(quat.IDENTITY, quat.between(up, Z), weight), rotation)


def _sole_heights(leg: Limb, rotation: Array, ankle: Array) -> Array:
    return ankle[:, 2:] + quat.rotate(rotation[:, None], np.asarray(leg.soles))[..., 2]


def _ankle_track(
    leg: Limb, rotation: Array, ankle: Array, prints: list[Footprint], planted: Array, pinned: Array
) -> Array:
    """In a plant the foot rolls over heel and ball without slipping. Between plants the correction eases across."""
    soles = quat.rotate(rotation[:, None], np.asarray(leg.soles))
    on_ball = smoothstep((soles[:, 0, 2] - soles[:, 1, 2] + 0.014) / 0.012)
    on_ball = ((on_ball[1:] + on_ball[:-1]) / 2)[:, None]
    rolled = np.diff(soles, axis=0)
    rolling = -np.cumsum(np.concatenate([np.zeros((1, 3)), rolled[:, 0] * (1 - on_ball) + rolled[:, 1] * on_ball]), 0)
    rolling[:, 2] = -soles[..., 2].min(1)

    correction = np.zeros_like(ankle)
    for each in prints:
        frames = np.arange(each.start, each.stop)
        offset = np.tile(each.place, (len(frames), 1))
        offset[:, :2] -= (rolling[frames] + soles[frames].mean(1)).mean(0)[:2]
        keyed = frames[pinned[frames]]
        if len(keyed):  # a plant that holds a key pose stands where the key put it
            held = interpolate(keyed, (ankle - rolling)[keyed], frames, ease=True)
            beyond = smoothstep(np.maximum(keyed[0] - frames, frames - keyed[-1]) / 6)
            held[:, 2] += (offset[:, 2] - held[:, 2]) * beyond
            offset = held
        correction[frames] = rolling[frames] + offset - ankle[frames]
    fixed = np.flatnonzero(planted | pinned)
    if not len(fixed):
        return ankle
    return ankle + interpolate(fixed, correction[fixed], np.arange(len(ankle)), ease=True)


def _clear_of_floor(leg: Limb, rotation: Array, ankle: Array, planted: Array, floor: float, free: Array) -> Array:
    wanted = np.zeros(len(ankle))
    for start, stop in runs(~planted):
        if start > 0 and stop < len(ankle) and stop - start < 40:
            wanted[start:stop] = CLEARANCE * np.sin(np.linspace(0, np.pi, stop - start + 2)[1:-1])
    depth = np.maximum(floor + wanted * free - _sole_heights(leg, rotation, ankle).min(1), 0) * ~planted
    lift = np.maximum(depth, smooth(widen(depth, 1), 1.0) * smooth(~planted * 1.0, 1.0) ** 2) * ~planted
    return ankle + (lift * np.minimum(4 * free, 1))[:, None] * Z


def _bent_toe(rotation: Array, ball_height: Array, planted: Array, free: Array) -> Array:
    """Bend a toe that would dig into the ground as the heel comes up."""
    dip = np.arcsin(np.clip(-quat.rotate(rotation, -Y)[:, 2], 0, 1))
    pressed = np.maximum(planted, smoothstep(1 - ball_height / 0.06))
    bend = smooth(np.minimum(dip, TOE_BEND) * pressed, 0.8) * free
    return quat.mul(rotation, quat.from_axis_angle(X, -bend))


def _longest_reach(leg: Limb, positions: Array) -> Array:
    """A leg may be as straight as the motion made it, but locking never straightens it all the way."""
    points = positions[:, list(leg.joints)]
    return np.maximum(norm(points[:, -1] - points[:, 0]), STRAIGHTEST * norm(np.diff(points, axis=1)).sum(1))


def _hip_shift(body: Body, positions: Array, targets: list[Array], standing: list[Array], pinned: Array) -> Array:
    """Move the hips up or down with the planted feet, and lower them further where a foot would be out of reach."""
    rises = np.array([(target - positions[:, leg.end])[:, 2] for leg, target in zip(body.legs, targets)])
    weights = np.array(standing, float)
    frames = np.flatnonzero(weights.any(0))
    if not len(frames):
        return np.zeros(len(positions))
    follow = np.interp(np.arange(len(positions)), frames, (rises * weights).sum(0)[frames] / weights.sum(0)[frames])
    follow = smooth(follow, 4.0) * freedom(pinned.any(1), 10)
    drop = np.zeros(len(positions))
    for leg, target, planted in zip(body.legs, targets, standing):
        span = positions[:, leg.joints[0]] + follow[:, None] * Z - target
        height = np.sqrt(np.maximum(_longest_reach(leg, positions) ** 2 - norm(span[:, :2]) ** 2, 0))
        drop = np.maximum(drop, np.clip(span[:, 2] - height, 0, DEEPEST_DROP) * planted)
    return follow - smooth(widen(drop, 2), 1.5) * freedom(pinned.any(1), 4)
