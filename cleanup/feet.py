"""Lock planted feet to their footprints, keep swinging feet off the ground, and make the legs reach."""

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, X, Y, Z, dot, interpolate, norm, runs, smooth, smoothstep, unit, widen
from ..motion.body import Body, Limb
from ..motion.path import Ground
from ..motion.skeleton import Clip
from .footprints import Footprint
from .keys import freedom

STRAIGHTEST = 0.995  # of a leg's length; beyond it the knee would snap
DEEPEST_DROP = 0.2
CLEARANCE = 0.012
TOES = 0.07  # from the ball to the tip
TOE_BEND = 0.9  # radians


def level_ground(height: float) -> Ground:
    return lambda points: np.full(points.shape[:-1], height)


def lock(clip: Clip, body: Body, prints: list[Footprint], pinned: Array, ground: Ground) -> Clip:
    """`pinned` is (frames, feet): where a key pose fixes the leg, so that nothing may move."""
    assert clip.contacts is not None
    world, positions = clip.poses.rotations.copy(), clip.poses.positions.copy()
    targets, standing = [], []
    for foot, leg in enumerate(body.legs):
        own = [each for each in prints if each.foot == foot]
        planted, normals = np.zeros(len(clip), bool), np.tile(Z, (len(clip), 1))
        for each in own:
            planted[each.start : each.stop], normals[each.start : each.stop] = True, each.normal
        if own:
            normals = unit(interpolate(np.flatnonzero(planted), normals[planted], np.arange(len(clip)), ease=True))
        free = freedom(pinned[:, foot], 4)
        rotation = _levelled(world[:, leg.end], normals, (clip.contacts[:, foot].min(-1) > 0.5) & planted, free)
        target = _ankle_track(leg, rotation, positions[:, leg.end], normals, own, planted, pinned[:, foot])
        points = target[:, None] + quat.rotate(rotation[:, None], np.asarray(leg.soles))
        heights = points[..., 2] - ground(points)
        target = target + _lift(points, heights, ground, planted, free)[:, None] * Z
        if leg.toe is not None:
            toe = quat.mul(rotation, clip.rotations[:, leg.toe])
            world[:, leg.toe] = _bent_toe(toe, normals, heights[:, 1], planted, free)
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


def _levelled(rotation: Array, normals: Array, flat: Array, free: Array) -> Array:
    """The foot laid flat where heel and ball both touch. Its roll before and after tilts along with that."""
    up = quat.rotate(rotation, Z)
    flat = flat & (dot(up, normals) > 0.9 * normals[:, 2] ** 2)  # a foot on its side is not standing
    if not flat.any():
        return rotation
    weight = smooth(flat * 1.0, 1.5)[:, None]
    usual = [(np.arange(start, stop), up[start:stop].mean(0) - normals[start]) for start, stop in runs(flat)]
    knots = np.concatenate([frames for frames, _ in usual])
    offsets = interpolate(
        knots,
        np.concatenate([np.tile(offset, (len(frames), 1)) for frames, offset in usual]),
        np.arange(len(up)),
        ease=True,
    )
    sloping = smoothstep(norm(normals[:, :2]) / 0.05)[:, None]
    tilted = quat.mul(quat.between(normals + offsets * sloping, normals), rotation)
    laid = quat.mul(quat.slerp(quat.IDENTITY, quat.between(quat.rotate(tilted, Z), normals), weight[:, 0]), tilted)
    return quat.slerp(rotation, laid, free)


def _ankle_track(
    leg: Limb, rotation: Array, ankle: Array, normals: Array, prints: list[Footprint], planted: Array, pinned: Array
) -> Array:
    """In a plant the foot rolls over heel and ball without slipping. Between plants the correction eases across."""
    soles = quat.rotate(rotation[:, None], np.asarray(leg.soles))
    over = dot(soles, normals[:, None])
    on_ball = smoothstep((over[:, 0] - over[:, 1] + 0.014) / 0.012)
    on_ball = ((on_ball[1:] + on_ball[:-1]) / 2)[:, None]
    rolled = np.diff(soles, axis=0)
    rolling = -np.cumsum(np.concatenate([np.zeros((1, 3)), rolled[:, 0] * (1 - on_ball) + rolled[:, 1] * on_ball]), 0)

    correction = np.zeros_like(ankle)
    for each in prints:
        frames, normal = np.arange(each.start, each.stop), np.array(each.normal)
        track = rolling[frames] - (rolling[frames] + soles[frames].mean(1)).mean(0)
        track[:, 2] = -(over[frames].min(1) + track[:, :2] @ normal[:2]) / normal[2]
        track += each.place
        keyed = pinned[frames]
        if keyed.any():  # a plant that holds a key pose stands where the key put it
            held = interpolate(frames[keyed], (ankle[frames] - track)[keyed], frames, ease=True)
            held[:, 2] *= 1 - smoothstep(np.maximum(frames[keyed][0] - frames, frames - frames[keyed][-1]) / 6)
            track += held
        correction[frames] = track - ankle[frames]
    fixed = np.flatnonzero(planted | pinned)
    if not len(fixed):
        return ankle
    return ankle + interpolate(fixed, correction[fixed], np.arange(len(ankle)), ease=True)


def _lift(soles: Array, heights: Array, ground: Ground, planted: Array, free: Array) -> Array:
    """How far to raise a swinging foot: an arch over whatever it would hit."""
    tips = soles[:, 1] + unit(soles[:, 1] - soles[:, 0]) * [1, 1, 0] * TOES
    clear = np.minimum(heights.min(1), tips[:, 2] - ground(tips))
    lift = np.zeros(len(planted))
    for start, stop in runs(~planted):
        arch = np.sin(np.linspace(0, np.pi, stop - start + 2)[1:-1])
        is_step = start > 0 and stop < len(planted) and stop - start < 40
        depth = np.maximum(CLEARANCE * arch * free[start:stop] * is_step - clear[start:stop], 0)
        if depth.any():
            reach = 1 + int(min(depth.max() / 0.04, 3))
            ends = smoothstep(np.minimum(np.arange(1, len(arch) + 1), np.arange(len(arch), 0, -1)) / (reach + 2))
            lift[start:stop] = np.maximum(depth * (depth < 0.03), smooth(widen(depth, reach), reach * 0.7) * ends)
    return lift * np.minimum(4 * free, 1)


def _bent_toe(rotation: Array, normals: Array, ball_height: Array, planted: Array, free: Array) -> Array:
    """Bend a toe that would dig into the ground as the heel comes up."""
    dip = np.arcsin(np.clip(dot(quat.rotate(rotation, Y), normals), 0, 1))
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
