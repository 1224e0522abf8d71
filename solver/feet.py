"""Lock planted feet to their footprints, keep swinging feet off the ground, and make the legs reach."""

from dataclasses import dataclass

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, X, Y, Z, dot, interpolate, norm, runs, smooth, smoothstep, spline, unit, widen
from ..motion.body import Body, Limb
from ..motion.footprints import Footprint
from ..motion.path import Ground
from ..motion.skeleton import FPS, Clip
from . import crossing, reach
from .keys import freedom

CLEARANCE = 0.012
STEP_LIFT = 0.022
RUNNING_CLEARANCE = 0.036
HIGHEST_EDGE = 0.1  # the most that a foot is raised all at once; more would be a pop
BRAKING = np.array([0.1, 0.3, 0.5, 0.45])  # of its last step, by which a landing foot is ahead of itself
TOES = 0.07  # from the ball to the tip
TOE_BEND = 0.9  # radians


def level_ground(height: float) -> Ground:
    return lambda points: np.full(points.shape[:-1], height)


@dataclass(frozen=True, eq=False)
class _Foot:
    rotation: Array
    ankle: Array
    normals: Array  # of the ground at its footprints
    planted: Array
    free: Array  # zero on key poses


def lock(clip: Clip, body: Body, prints: list[Footprint], pinned: Array, ground: Ground) -> Clip:
    """`pinned` is (frames, feet): where a key pose fixes the leg, so that nothing may move."""
    world, positions = clip.poses.rotations.copy(), clip.poses.positions.copy()
    feet = [_planted(clip, leg, foot, prints, pinned[:, foot]) for foot, leg in enumerate(body.legs)]
    standing, reaches = [foot.planted for foot in feet], [reach.longest(leg, positions) for leg in body.legs]
    body.lift(world, positions, reach.following(body, positions, [foot.ankle for foot in feet], standing, pinned))
    aloft, targets = ~np.any(standing, 0), []
    for leg, foot, length in zip(body.legs, feet, reaches):
        rotation, ankle = reach.on_tiptoe(
            leg, positions[:, leg.joints[0]], length, foot.rotation, foot.ankle, foot.planted, foot.free
        )
        world[:, leg.end] = rotation
        targets.append(ankle)
    body.lift(world, positions, -reach.hip_drop(body, positions, reaches, targets, standing, pinned))
    targets = crossing.apart(body, targets, standing, [foot.free for foot in feet])
    for leg, foot, length, target in zip(body.legs, feet, reaches, targets):
        target = reach.within(positions[:, leg.joints[0]], _braked(target, foot, aloft), length, foot.planted)
        soles = target[:, None] + quat.rotate(world[:, leg.end, None], np.asarray(leg.soles))
        heights = soles[..., 2] - ground(soles)
        target = target + _lift(soles, heights, ground, foot, aloft)[:, None] * Z
        if leg.toe is not None:
            world[:, leg.toe] = _bent_toe(quat.mul(world[:, leg.end], clip.rotations[:, leg.toe]), foot, heights[:, 1])
        ik.reach(world, positions, leg.joints, leg.hinge, target)
    return clip.with_world(world, positions[:, 0])


def _planted(clip: Clip, leg: Limb, foot: int, prints: list[Footprint], pinned: Array) -> _Foot:
    own = [each for each in prints if each.foot == foot]
    planted, normals = np.zeros(len(clip), bool), np.tile(Z, (len(clip), 1))
    for each in own:
        planted[each.start : each.stop], normals[each.start : each.stop] = True, each.normal
    if own:
        normals = unit(interpolate(np.flatnonzero(planted), normals[planted], np.arange(len(clip)), ease=True))
    free, flat = freedom(pinned, 4), (np.asarray(clip.contacts)[:, foot].min(-1) > 0.5) & planted
    # A foot that a key pose has planted is as flat as the animator wants it, and must not rock between keys.
    posed = pinned.copy()
    for start, stop in runs(flat):
        posed[start:stop] = pinned[start:stop].any()
    rotation = _levelled(clip.poses.rotations[:, leg.end], normals, flat, freedom(posed, 4))
    ankle = _ankle_track(leg, rotation, clip.poses.positions[:, leg.end], normals, own, planted, pinned)
    return _Foot(rotation, ankle, normals, planted, free)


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
    correction = interpolate(fixed, correction[fixed], np.arange(len(ankle)), ease=True)
    # The correction's own speed carries on for a moment, so that a foot leaves and meets the ground without a jerk.
    for start, stop in runs(~(planted | pinned)):
        time = np.arange(1.0, stop - start + 1)[:, None]
        fading = time * np.exp(-time / 3) * (1 - time / (len(time) + 1)) ** 2 * [1, 1, 0]
        if start >= 2 and planted[start - 2 : start].all():
            correction[start:stop] += fading * (correction[start - 1] - correction[start - 2])
        if stop + 2 <= len(ankle) and planted[stop : stop + 2].all():
            correction[start:stop] += fading[::-1] * (correction[stop] - correction[stop + 1])
    return ankle + correction


def _braked(ankle: Array, foot: _Foot, aloft: Array) -> Array:
    """A foot that comes down out of a flight loses speed over the ground first, as a runner's does."""
    ankle = ankle.copy()
    for start, _ in runs(foot.planted):
        if start >= len(BRAKING) and aloft[start - 2 : start].all():
            frames = slice(start - len(BRAKING), start)
            ankle[frames, :2] += np.outer(BRAKING * foot.free[frames], (ankle[start] - ankle[start - 1])[:2])
    return ankle


def _lift(soles: Array, heights: Array, ground: Ground, foot: _Foot, aloft: Array) -> Array:
    """How far to raise a swinging foot: an arch over whatever it would hit."""
    tips = soles[:, 1] + unit(soles[:, 1] - soles[:, 0]) * [1, 1, 0] * TOES
    clear = np.minimum(heights.min(1), tips[:, 2] - ground(tips))
    planted, free, lift = foot.planted, foot.free, np.zeros(len(aloft))
    # With nothing on the ground, a foot that skims it at speed reads as a skid.
    speed = norm(np.diff(soles[..., :2], axis=0, prepend=soles[:1, :, :2])).min(1) * FPS
    skimming = RUNNING_CLEARANCE * smoothstep(speed / 0.6) * aloft * free
    for start, stop in runs(~planted):
        arch = np.sin(np.linspace(0, np.pi, stop - start + 2)[1:-1])
        is_step = start > 0 and stop < len(planted) and stop - start < 40
        # A stride skims the ground. A short step, as in turning, has to be lifted to read as a step.
        length = float(norm(soles[min(stop, len(soles) - 1)] - soles[max(start - 1, 0)]).max())
        height = CLEARANCE + STEP_LIFT * smoothstep(np.array(length / 0.2)) * smoothstep(np.array((0.9 - length) / 0.4))
        wanted = np.maximum(height * arch * free[start:stop], skimming[start:stop]) * is_step
        depth = np.maximum(wanted - clear[start:stop], 0)
        if depth.any():
            spread = 1 + int(min(depth.max() / 0.04, 3))
            ends = smoothstep(np.minimum(np.arange(1, len(arch) + 1), np.arange(len(arch), 0, -1)) / (spread + 2))
            lift[start:stop] = np.maximum(
                np.minimum(depth, HIGHEST_EDGE), smooth(widen(depth, spread), spread * 0.7) * ends
            )
    return lift * np.minimum(4 * free, 1)


def _bent_toe(rotation: Array, foot: _Foot, ball_height: Array) -> Array:
    """Bend a toe that would dig into the ground as the heel comes up."""
    dip = np.arcsin(np.clip(dot(quat.rotate(rotation, Y), foot.normals), 0, 1))
    pressed = np.maximum(foot.planted, smoothstep(1 - ball_height / 0.06))
    bend = smooth(np.minimum(dip, TOE_BEND) * pressed, 0.8) * foot.free
    return quat.mul(rotation, quat.from_axis_angle(X, -bend))


def resampled(clip: Clip, body: Body, times: Array) -> Clip:
    """The clip between its frames. The feet keep their own course, which blending the legs' angles would not give."""
    frames = np.arange(len(clip))
    if len(clip) < 2 or np.abs(times - times.round()).max() < 1e-6:
        return clip if len(times) == len(clip) else clip[times.round().astype(int).clip(0, len(clip) - 1)]
    between = clip.resampled(frames, times)
    world, positions = between.poses.rotations.copy(), between.poses.positions
    for leg in body.legs:
        world[:, leg.end] = unit(spline(frames, quat.unroll(clip.poses.rotations[:, leg.end]), times))
        # Straight lines, since a spline would overshoot where a sole lands and stops dead.
        soles = leg.sole_positions(clip.poses)
        ankles = interpolate(frames, soles, times) - quat.rotate(world[:, leg.end, None], np.asarray(leg.soles))
        stillness = 1 / (norm(np.diff(soles, axis=0))[np.minimum(times.astype(int), len(clip) - 2)] + 1e-5)[..., None]
        ik.reach(world, positions, leg.joints, leg.hinge, (ankles * stillness).sum(1) / stillness.sum(1))
    return between.with_world(world)
