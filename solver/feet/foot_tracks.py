"""Work out where each foot belongs on every frame: rolling on its footprints, and clear of the ground between them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, Y, Z, dot, freedom, interpolate, norm, runs, smooth, smoothstep, unit, widen
from ...motion.body import Body, Limb
from ...motion.contacts import anchors
from ...motion.footprints import Footprint
from ...motion.path import Ground
from ...motion.skeleton import FPS, Clip
from . import shuffles
from .shoes import Shoe, boot_depth, shoe_of

CLEARANCE = 0.012
HEEL_ROOM = 0.05  # metres behind the ankle
STEP_LIFT = 0.022
RUNNING_CLEARANCE = 0.036
HIGHEST_EDGE = 0.1  # the most that a foot is raised all at once; more would be a pop
RISER = 0.06  # metres, from which a change in the ground is a step
BRAKING = np.array([0.1, 0.3, 0.5, 0.45])  # how far ahead a landing foot is put on its last frames, in its last steps
STOPPING = np.array([0.15, 0.5, 0.9, 1.0])  # the same, for a foot that is to come straight down
LONGEST_BOUND = 12  # frames that a running body is in the air
TOE_BEND = 0.9  # radians
STRAIGHTEST = {3: 0.988, 4: 0.965}  # of a leg's length, by its number of joints; beyond it the knee would snap
LANDING = 0.992  # the same, for a straighter leg whose stride has been changed
DEEP_DIP = 0.04  # metres that the hips must sink for a stride, from which its knee is left straight
SLACK = 0.002  # metres further that a planted leg may stretch, which covers the solver's tolerance


@dataclass(frozen=True, eq=False)
class FootTrack:
    """One foot over the clip. Every array has a row for each frame."""

    shoe: Shoe
    rotation: Array
    ankle: Array
    normals: Array  # of the ground at its footprints
    planted: Array
    free: Array  # zero where a key pose fixes the leg, and one a few frames away
    longest: Array  # how far the ankle should be from the hip, at most
    toe: Array  # the toe's own rotation, from the foot
    pressed: Array  # how firmly the toe is on the ground, from zero to one
    carried: Array  # how much the foot goes with the hips: one while no foot is planted
    boot: Array  # how far the lower leg's own skin reaches below the ankle
    clearance: Array  # between the shoe and the ground

    @cached_property
    def furthest(self) -> Array:
        return self.longest + SLACK

    @cached_property
    def ball(self) -> Array:
        return self.ankle + quat.rotate(self.rotation, self.shoe.pivots[1])

    @cached_property
    def roll_axis(self) -> Array:
        """The axis through the ball about which the heel rises."""
        heel, ball = self.shoe.pivots
        return quat.rotate(self.rotation, quat.rotate(quat.between(-Y, ball - heel), X))

    def toe_rotation(self, foot: Array) -> Array:
        """The toe's world rotation for these of the foot. It bends up where it would dig into the ground."""
        rotation = quat.mul(foot, self.toe)
        dip = np.arcsin(np.clip(dot(quat.rotate(rotation, Y), self.normals), 0, 1))
        bend = smooth(np.minimum(dip, TOE_BEND) * self.pressed, 0.8) * self.free
        return quat.mul(rotation, quat.from_axis_angle(X, -bend))

    def depth(self, foot: Array) -> Array:
        """How far the shoe reaches below the ankle, along the ground's normal, for these rotations of the foot."""
        toe = self.toe_rotation(foot) if len(self.shoe.toe) else foot
        return np.maximum(self.shoe.depth(foot, toe, self.normals), self.boot)


def lay(
    clip: Clip, body: Body, footprints: list[Footprint], pinned: Array, ground: Ground, lands_still: bool = False
) -> list[FootTrack]:
    """A track for each foot. `pinned` is (frames, feet): where a key pose fixes the leg, so that nothing may move."""
    tracks = [
        _rolling(clip, body, foot, [each for each in footprints if each.foot == foot], pinned[:, foot])
        for foot in range(len(body.legs))
    ]
    aloft = ~np.any([each.planted for each in tracks], 0)
    carried = smoothstep(2 * smooth(aloft * 1.0, 2.0) - 1) * aloft
    tracks = [replace(each, ankle=_braked(each, aloft, lands_still), carried=carried) for each in tracks]
    return [_lifted(each, leg, ground, aloft) for each, leg in zip(tracks, body.legs)]


def girdle_rises(clip: Clip, body: Body, tracks: list[FootTrack], pinned: Array) -> Array:
    """(frames, pairs): how far each pair of legs rises or sinks with its planted feet."""
    rises = np.array([(track.ankle - clip.poses.positions[:, leg.end])[:, 2] for leg, track in zip(body.legs, tracks)])
    planted = np.array([track.planted for track in tracks])
    # A leg that lies along the ground does not carry its hip.
    spans = np.array(
        [clip.poses.positions[:, leg.joints[0], 2] - track.ankle[:, 2] for leg, track in zip(body.legs, tracks)]
    )
    rises *= smoothstep(spans / 0.2 - 1)
    followed = np.zeros((len(clip), len(body.legs) // 2))
    for pair, (rise, weights) in enumerate(zip(rises.reshape(-1, 2, len(clip)), planted.reshape(-1, 2, len(clip)))):
        if len(frames := np.flatnonzero(weights.any(0))):
            mean = (rise * weights).sum(0)[frames] / weights.sum(0)[frames]
            followed[:, pair] = np.interp(np.arange(len(clip)), frames, mean)
    flying = ~widen(planted.any(0), LONGEST_BOUND // 2)  # a jump keeps its arc
    return smooth(followed, 4.0) * freedom(pinned.any(1) | widen(flying, LONGEST_BOUND // 2), 10)[:, None]


def _rolling(clip: Clip, body: Body, foot: int, own: list[Footprint], pinned: Array) -> FootTrack:
    """The foot laid on its own footprints."""
    leg = body.legs[foot]
    planted, normals = np.zeros(len(clip), bool), np.tile(Z, (len(clip), 1))
    for each in own:
        planted[each.start : each.stop], normals[each.start : each.stop] = True, each.normal
    if own and normals[:, :2].any():
        normals = unit(interpolate(np.flatnonzero(planted), normals[planted], np.arange(len(clip)), ease=True))
    flat = (np.asarray(clip.contacts)[:, foot].min(-1) > 0.5) & planted
    # A foot that a key pose has planted is as flat as the animator wants it, and must not rock between keys.
    posed = pinned.copy()
    for start, stop in runs(flat) if pinned.any() else ():
        posed[start:stop] = pinned[start:stop].any()
    joints = clip.poses.positions[:, list(leg.joints)]
    length = norm(np.diff(joints, axis=1)).sum(1)
    shoe = shoe_of(body, leg)
    rotation = _levelled(clip.poses.rotations[:, leg.end], normals, flat, freedom(posed, 4))
    burden = shuffles.burden(clip, body, foot)
    rotation = shuffles.pivoted(rotation, leg, joints[:, -1], flat & posed, pinned, burden)
    track = FootTrack(
        shoe,
        _rolled_less(rotation, shoe, joints, freedom(pinned, 8)),
        joints[:, -1],
        normals,
        planted,
        freedom(pinned, 4),
        # A leg may be as straight as the motion made it, but is never straightened all the way.
        np.maximum(norm(joints[:, -1] - joints[:, 0]), STRAIGHTEST[len(leg.joints)] * length),
        quat.identity(len(clip)) if leg.toe is None else clip.rotations[:, leg.toe],
        planted * 1.0,
        np.zeros(len(clip)),
        boot_depth(body, leg, clip.poses, normals),
        np.zeros(len(clip)),
    )
    ball = leg.sole_positions(clip.poses)[:, 1, 2]
    if own:
        ball = ball - np.interp(np.arange(len(clip)), np.flatnonzero(planted), ball[planted])
    track = replace(
        track, pressed=np.maximum(planted, smoothstep(1 - (ball - 0.01) / max(0.06, 1.2 * shoe.toe_length)))
    )
    ankle, span = _ankle_track(track, leg, own, pinned, burden), joints[:, 0] - joints[:, -1]
    # Keep the knee a little bent where a footprint has changed the stride. A straight one would pop as it lands.
    is_striding = smoothstep(norm(span[:, :2]) / 0.1 - 1.5) * smoothstep(span[:, 2] / length / 0.2 - 3) * track.free
    shorter = np.maximum(track.longest - is_striding * norm((ankle - track.ankle)[:, :2]) / 2, LANDING * length)
    shorter = np.maximum(shorter, norm(joints[:, 0] - ankle) - DEEP_DIP)
    return replace(track, ankle=ankle, longest=np.minimum(track.longest, shorter))


def _levelled(rotation: Array, normals: Array, flat: Array, free: Array) -> Array:
    """The foot laid flat where heel and ball both touch. Its roll before and after tilts along with that."""
    up = quat.rotate(rotation, Z)
    flat = flat & (dot(up, normals) > 0.9 * normals[:, 2] ** 2)  # a foot on its side is not standing
    if not flat.any():
        return rotation
    tilted = rotation
    if normals[:, :2].any():
        usual = np.zeros_like(up)
        for start, stop in runs(flat):
            usual[start:stop] = up[start:stop].mean(0) - normals[start]
        offsets = interpolate(np.flatnonzero(flat), usual[flat], np.arange(len(up)), ease=True)
        sloping = smoothstep(norm(normals[:, :2]) / 0.05)[:, None]
        tilted = quat.mul(quat.between(normals + offsets * sloping, normals), rotation)
    levelling = quat.to_rotvec(quat.between(quat.rotate(tilted, Z), normals)) * smooth(flat * 1.0, 1.5)[:, None]
    laid = quat.mul(quat.from_rotvec(levelling), tilted)
    return laid if free.min() == 1 else quat.slerp(rotation, laid, free)


def _rolled_less(rotation: Array, shoe: Shoe, joints: Array, free: Array) -> Array:
    """Keep a long shoe flatter under an upright leg: pitched like a person's foot, it would throw the ankle high."""
    if min(shoe.rolls) == 1:
        return rotation
    along = quat.rotate(rotation, unit(shoe.pivots[1] - shoe.pivots[0]))
    across = quat.rotate(rotation, np.cross(Z, unit(shoe.pivots[1] - shoe.pivots[0])))
    pitch = np.arctan2(-along[:, 2], dot(along, np.cross(across, Z)))
    upright = smoothstep((unit(joints[:, 0] - joints[:, -1])[:, 2] - 0.4) / 0.3) * smoothstep(
        (2.4 - np.abs(pitch)) / 0.8
    )
    shares = np.where(pitch < 0, *shoe.rolls)
    # Small angles are kept, so that a foot still lies flat on a slope.
    excess = pitch - 0.15 * np.tanh(pitch / 0.15)
    return quat.mul(quat.from_axis_angle(across, (shares - 1) * excess * upright * free), rotation)


def _ankle_track(track: FootTrack, leg: Limb, footprints: list[Footprint], pinned: Array, burden: Array) -> Array:
    """In a plant the shoe rolls over heel and ball without slipping. Between plants the correction eases across."""
    ankle, planted = track.ankle, track.planted
    pivots = quat.rotate(track.rotation[:, None], track.shoe.pivots)
    over = dot(pivots, track.normals[:, None])
    on_ball = smoothstep((over[:, 0] - over[:, 1] + 0.014) / 0.012)
    on_ball = ((on_ball[1:] + on_ball[:-1]) / 2)[:, None]
    rolled = np.diff(pivots, axis=0)
    rolling = -np.cumsum(np.concatenate([np.zeros((1, 3)), rolled[:, 0] * (1 - on_ball) + rolled[:, 1] * on_ball]), 0)
    middles, depth = rolling + quat.rotate(track.rotation, np.asarray(leg.soles).mean(0)), track.depth(track.rotation)

    correction = np.zeros_like(ankle)
    for each in footprints:
        frames, normal = slice(each.start, each.stop), each.normal
        placed = rolling[frames] - middles[frames].sum(0) / (each.stop - each.start)
        placed[:, 2] = (depth[frames] - placed[:, :2] @ normal[:2]) / normal[2]
        placed += each.place
        if (keyed := anchors(pinned, each.start, each.stop)).any():  # it stands where the key poses put it
            time, knots, offsets = np.arange(len(keyed)), np.flatnonzero(keyed), (ankle[frames] - placed)[keyed]
            clock = shuffles.clock(knots, norm(np.diff(offsets, axis=0)), burden[frames])
            held = interpolate(knots, offsets, clock[(time - knots[0]).clip(0, len(clock) - 1)], ease=True)
            held[:, 2] *= 1 - smoothstep(np.maximum(time[keyed][0] - time, time - time[keyed][-1]) / 6)
            placed += held
        correction[frames] = placed - ankle[frames]
    fixed = np.flatnonzero(planted | pinned)
    if not len(fixed):
        return ankle
    correction = interpolate(fixed, correction[fixed], np.arange(len(ankle)), ease=True)
    # The correction's own speed carries on for a moment, so that a foot leaves and meets the ground without a jerk.
    for start, stop in runs(~(planted | pinned)):
        since = np.arange(1.0, stop - start + 1)[:, None]
        fading = since * np.exp(-since / 3) * (1 - since / (len(since) + 1)) ** 2 * [1, 1, 0]
        if start >= 2 and planted[start - 2] and planted[start - 1]:
            correction[start:stop] += fading * (correction[start - 1] - correction[start - 2])
        if stop + 2 <= len(ankle) and planted[stop] and planted[stop + 1]:
            correction[start:stop] += fading[::-1] * (correction[stop] - correction[stop + 1])
    return ankle + correction


def _braked(track: FootTrack, aloft: Array, lands_still: bool) -> Array:
    """The ankle's track. A foot that comes down out of a flight loses speed first, as a runner's does."""
    ankle = track.ankle.copy()
    for start, _ in runs(track.planted):
        if start >= len(BRAKING) and aloft[start - 1] and (aloft[start - 2] or lands_still):
            frames, shares = slice(start - len(BRAKING), start), STOPPING if lands_still else BRAKING
            step = np.diff((track.ball if lands_still else ankle)[start - 1 : start + 1, :2], axis=0)[0]
            ankle[frames, :2] += np.outer(shares * track.free[frames], step)
    return ankle


def _lifted(track: FootTrack, leg: Limb, ground: Ground, aloft: Array) -> FootTrack:
    """The track with each swing raised in an arch over whatever it would hit."""
    soles = track.ankle[:, None] + quat.rotate(track.rotation[:, None], np.asarray(leg.soles))
    swinging, (clear, shoe_clear) = ~track.planted, np.zeros((2, len(aloft)))
    rotation, under = track.rotation[swinging], soles[swinging]
    # The tip and the back of the heel meet the edge of a step first.
    tips = under[:, 1] + unit(under[:, 1] - under[:, 0]) * [1, 1, 0] * track.shoe.overhang
    backs = under[:, 0] - unit(under[:, 1] - under[:, 0]) * [1, 1, 0] * HEEL_ROOM
    points = np.concatenate([under, tips[:, None], backs[:, None]], 1)
    levels = ground(points)
    clear[swinging] = (points[..., 2] - levels).min(1)
    lowest = track.ankle[swinging, 2] - track.shoe.depth(rotation, track.toe_rotation(track.rotation)[swinging], Z)
    shoe_clear[swinging] = np.minimum(lowest, (track.ankle[:, 2] - track.boot)[swinging]) - levels.min(1)
    # With nothing on the ground, a foot that skims it at speed reads as a skid.
    speed = norm(np.diff(soles[..., :2], axis=0, prepend=soles[:1, :, :2])).min(1) * FPS
    skimming = RUNNING_CLEARANCE * smoothstep(speed / 0.6) * aloft * track.free
    starts, stops = np.array(runs(swinging), int).reshape(-1, 2).T
    # A stride skims the ground. A short step, as in turning, has to be lifted to read as a step.
    lengths = norm(soles[np.minimum(stops, len(soles) - 1)] - soles[np.maximum(starts - 1, 0)]).max(1)
    heights = CLEARANCE + STEP_LIFT * smoothstep(lengths / 0.2) * smoothstep((0.9 - lengths) / 0.4)
    lift = np.zeros(len(aloft))
    for start, stop, height in zip(starts.tolist(), stops.tolist(), heights):
        time = np.arange(1, stop - start + 1)
        is_step = start > 0 and stop < len(aloft) and stop - start < 40
        arch = height * np.sin(time * np.pi / (len(time) + 1)) * track.free[start:stop]
        depth = np.maximum(
            np.maximum(arch, skimming[start:stop]) * is_step - clear[start:stop], -shoe_clear[start:stop]
        ).clip(0)
        if depth.any():
            spread = 1 + int(min(depth.max() / 0.04, 3))
            ends = smoothstep(np.minimum(time, time[::-1]) / (spread + 2))
            lift[start:stop] = np.maximum(
                np.minimum(depth, HIGHEST_EDGE), smooth(widen(depth, spread), spread * 0.7) * ends
            )
    lift *= np.minimum(4 * track.free, 1)
    ankle = track.ankle + lift[:, None] * Z
    if np.ptp(levels, axis=1).max(initial=0) > RISER:
        ankle = ankle - _held_back(track, soles + lift[:, None, None] * Z, ground)
    return replace(track, ankle=ankle, clearance=np.maximum(np.minimum(clear, shoe_clear) + lift, 0))


def _held_back(track: FootTrack, soles: Array, ground: Ground) -> Array:
    """How far a swinging foot must hang back on each frame, until its toe has risen past the step ahead."""
    along, rows = unit(soles[:, 1] - soles[:, 0]), np.flatnonzero(~track.planted)
    ahead, tries, back = unit(along * (1 - Z)), np.arange(0, 0.2, 0.01), np.zeros(len(soles))
    tips = (soles[:, 1] + along * track.shoe.overhang + 0.01 * ahead)[rows]
    # A level is a step only if it is well over the ground behind the foot.
    levels, behind = ground(tips), ground(tips - tries[-1] * ahead[rows])
    blocked = (levels > tips[:, 2]) & (levels > behind + RISER)
    seen = ground(tips[blocked, None] - tries[:, None] * ahead[rows[blocked], None])
    back[rows[blocked]] = tries[(seen < levels[blocked, None] - RISER / 2).argmax(1)]
    back = np.maximum(back, smooth(widen(back, 1), 1.2) * ~track.planted) * np.minimum(4 * track.free, 1)
    return back[:, None] * ahead
