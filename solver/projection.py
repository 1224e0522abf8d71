"""Closed-form last steps, which make exact what the solve has brought near: plants and hard targets."""

from dataclasses import replace

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, freedom, interpolate, norm, smooth, smoothstep, spline, unit, widen
from ..motion.body import Body, Limb
from ..motion.constraints import Proxy
from ..motion.skeleton import Clip, Poses
from .kinematics import Corrected

EASE = 10  # frames, and as many again for each half metre or radian of a correction
SHRUG = 0.4  # radians that a clavicle rises when its hand is straight overhead


def planted(pose: Corrected) -> Poses:
    """The solved pose, with each planted shoe exactly on its footprint and no leg pulled straight."""
    ankles = pose.feet.positions.copy()
    for foot, (leg, track) in enumerate(zip(pose.body.legs, pose.reference.feet)):
        if pose.values.any():
            risen = ((ankles[:, foot] - track.ankle) * track.normals).sum(1)
            sunk = track.depth(pose.feet.rotations[:, foot]) - track.depth(track.rotation) - risen
            ankles[:, foot] += track.normals * np.maximum(sunk - track.clearance, 0)[:, None]
        hip = pose.upper.positions[:, leg.joints[0]]
        distance = np.maximum(norm(ankles[:, foot] - hip), 1e-9)
        excess = np.maximum(distance - np.where(track.planted, track.furthest, track.longest), 0)
        # A swinging leg eases off early, so that its knee cannot snap.
        swinging = smoothstep(smooth(~track.planted * 1.0, 1.0) * 2 - 1) * track.free
        eased = np.maximum(excess, smooth(widen(excess, 1), 1.2) * swinging)
        ankles[:, foot] = hip + (ankles[:, foot] - hip) * (1 - eased / distance)[:, None]
    return pose.with_ankles(ankles)


def eased(rows: Array, values: Array, fixed: Array, scale: float) -> Array:
    """A correction for every frame: `values` on `rows`, and none on the `fixed` frames or far from the rows."""
    time = np.arange(len(fixed))
    none = fixed | ~widen(np.isin(time, rows), int(EASE * (1 + min(scale * norm(values).max(), 1.5))))
    knots = np.union1d(rows, time[none])
    table = np.zeros((len(knots), values.shape[1]))
    table[np.searchsorted(knots, rows)] = values
    table[fixed[knots]] = 0
    return interpolate(knots, table, time, ease=True)


def holds(body: Body, proxies: list[Proxy], times: Array) -> dict[int, Array]:
    """For each joint that has proxies: one while they hold, and fading to zero round that."""
    flags: dict[int, Array] = {}
    for proxy in proxies:
        flags.setdefault(body.joint(proxy.part), np.zeros(len(times), bool))[proxy.covered(times)] = True
    return {joint: 1 - freedom(each, EASE) for joint, each in flags.items()}


def shift_onto(proxies: list[Proxy], points: Array, times: Array, fixed: Array) -> Array:
    """The eased shift that takes one part, which is at `points`, onto its proxies."""
    own = [(each, rows) for each in proxies if len(rows := each.covered(times))]
    if not own:
        return np.zeros_like(points)
    aims, rows = points.copy(), np.unique(np.concatenate([rows for _, rows in own]))
    for proxy, at in sorted(own, key=lambda pair: -pair[0].tolerance):  # so that the strictest has the last word
        aims[at] = proxy.aim(times[at], aims[at])
    return eased(rows, (aims - points)[rows], fixed, 2.0)


def onto_proxies(
    clip: Clip, body: Body, proxies: list[Proxy], times: Array, known: Array | None = None, straightest: float = 1.0
) -> Clip:
    """Put each part on its proxies, as far as its own limb reaches. The clip's frames fall at `times`.

    `known` is (frames, joints + 1), as in Keys, and flags what must not change.
    """
    known = np.zeros((len(clip), len(body.skeleton) + 1), bool) if known is None else known
    for part in ("HIPS", "HEAD", "FOOT_L", "FOOT_R", "HAND_L", "HAND_R"):
        if not (own := [each for each in proxies if each.part == part and len(each.covered(times))]):
            continue
        joint, limb = body.joint(part), body.limb(part)
        points, ankles = clip.poses.positions[:, joint], clip.poses.positions[:, [leg.end for leg in body.legs]]
        shift = shift_onto(own, points, times, known[:, list(limb.joints)].any(1) if limb else known[:, -1])
        if limb:
            clip = reaching(body, clip, limb, points + shift, True, straightest)
        else:
            clip = replace(clip, root=clip.root + ik.at_most(shift, 0.03))  # more would pull the feet along
        if turned := [(proxy, proxy.covered(times)) for proxy in own if proxy.rotations is not None]:
            world, rows = clip.poses.rotations.copy(), np.unique(np.concatenate([at for _, at in turned]))
            turns = np.zeros((len(clip), 3))
            for proxy, at in turned:
                turns[at] = quat.to_rotvec(quat.mul(quat.inv(world[at, joint]), proxy.rotation(times[at])))
            world[:, joint] = quat.mul(world[:, joint], quat.from_rotvec(eased(rows, turns[rows], known[:, joint], 1)))
            clip = _carrying(clip, world, joint)
        if not limb:
            clip = standing_on(body, clip, ankles)
    return clip


def _carrying(clip: Clip, world: Array, joint: int) -> Clip:
    """The clip with one joint turned. A foot takes its toe with it, and a hand its fingers."""
    for child in np.flatnonzero(clip.skeleton.carries[joint])[1:] if joint else ():
        world[:, child] = quat.mul(world[:, clip.skeleton.parents[child]], clip.rotations[:, child])
    return clip.with_world(world)


def standing_on(body: Body, clip: Clip, ankles: Array) -> Clip:
    world = clip.poses.rotations.copy()
    for foot, leg in enumerate(body.legs):
        ik.reach(world, clip.poses.positions, leg.joints, leg.hinge, ankles[:, foot])
    return clip.with_world(world)


def reaching(body: Body, clip: Clip, limb: Limb, places: Array, shrug: bool, straightest: float = 1.0) -> Clip:
    """The limb's end moved to `places`. A foot keeps its angle to the ground, and a hand its angle to the forearm."""
    world, (top, *_, end) = clip.poses.rotations.copy(), limb.joints
    clavicle, length = body.skeleton.parents[top], limb.length(clip.poses)
    if shrug and body.roles[clavicle] == "clavicle":
        shoulder, positions = clip.poses.positions[:, top], clip.poses.positions
        raised = np.maximum(places - shoulder, 0)[:, 2] - np.maximum(positions[:, end] - shoulder, 0)[:, 2]
        axis = quat.rotate(world[:, clavicle], np.array([0, -np.sign(body.skeleton.offsets[limb.joints[1], 0]), 0]))
        lift = quat.from_axis_angle(axis, SHRUG * np.clip(raised / length, 0, 1))
        world[:, clavicle] = quat.mul(lift, world[:, clavicle])
        clip = clip.with_world(world.copy())
    tops, ends = clip.poses.positions[:, top], clip.poses.positions[:, end]
    places = tops + ik.at_most(places - tops, np.maximum(straightest * length, norm(ends - tops)))
    ik.reach(world, clip.poses.positions, limb.joints, limb.hinge, places)
    return _carrying(clip, world, limb.joints[1]) if limb in body.arms else clip.with_world(world)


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
