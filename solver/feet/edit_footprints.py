"""Fit a finished motion to the footprints that the animator has moved, turned, retimed, pinned or deleted.

The body keeps its timing along its track, and the gait slips in time against that. The body then bends its way towards
each footprint, the steps round it go along, and the legs make up the rest.
"""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, interpolate, norm, smoothstep, spline
from ...motion.body import Body
from ...motion.constraints import Pin
from ...motion.footprints import Footprint
from ...motion.request import Request
from ...motion.skeleton import Clip
from ...motion.travel import track
from ..terms.pose import meet, pinned_legs
from .foot_placement import matched, place

BODY_SHARE, BODY_TURN = 0.7, 0.35  # of a footprint's move and of its turn
REACH = 24  # frames on either side that a change of timing is spread over, at the least
BEND = 40  # the same for a move. It is one length for all, so that small moves out and a large one back cancel
CYCLES = 3  # on either side of a deleted step, whose strides grow to make up for it
FURTHEST = 1.0  # metres from where the foot would land
MET = 0.01


def steer(clip: Clip, body: Body, request: Request) -> tuple[Clip, Request]:
    """Retime and bend the clip towards the request's pins. The request keeps only the pins that are left to meet."""
    pins = sorted((each for each in request.pins if each.wanted.stop <= len(clip)), key=lambda each: each.wanted.start)
    free = replace(request, pins=[])
    if not pins:
        return clip, free
    pinned = pinned_legs(request.keys, body, len(clip))
    fixed = np.flatnonzero(pinned.any(1))

    def plants_of(clip: Clip, pins: list[Pin]) -> list[Footprint]:
        plants = place(clip, body, free)
        return [plants[number] for number in matched(plants, pins)]

    for pin in (each for each in pins if each.deleted):
        clip = _without_step(clip, body, place(clip, body, free), pin, fixed)
    pins = [each for each in pins if not each.deleted]
    for pin, plant in zip(pins, plants := plants_of(clip, pins)):
        if pinned[plant.start : plant.stop, plant.foot].any() and _moved(pin.wanted, plant):
            raise pin.refusal("holds a key pose, which Footfall never changes. Move the pose, or unpin the footprint")
    clip = meet(_retimed(clip, body, pins, plants, fixed), request.keys)
    pins = [replace(each, was=each.wanted.middle) for each in pins]
    clip = meet(_bent(clip, body, pins, plants_of(clip, pins), fixed), request.keys)
    if request.ground is not None:  # where a moved foot was flat, it is to be laid flat on its new slope
        contacts, heights = np.array(clip.contacts), body.soles(clip.poses)[..., 2]
        for plant in plants_of(clip, pins):
            slopes = np.diff(heights[plant.start : plant.stop, plant.foot])[:, 0]
            contacts[plant.start : plant.stop, plant.foot][np.abs(slopes - np.median(slopes)) < 0.004] = 1
        clip = replace(clip, contacts=contacts)
    return clip, replace(request, pins=pins)


def check(clip: Clip, body: Body, request: Request, plants: list[Footprint]) -> None:
    """Refuse a pin that the solved clip does not stand on."""
    for pin, plant in zip(request.pins, (plants[number] for number in matched(plants, request.pins))):
        soles = body.legs[plant.foot].sole_positions(clip.poses[plant.start : plant.stop])
        if norm(soles[..., :2].mean((0, 1)) - plant.place[:2]) > MET:
            raise pin.refusal("is out of the leg's reach. Move it nearer to the footprints beside it, or unpin it")


def _moved(wanted: Footprint, plant: Footprint) -> bool:
    turned = abs(quat.wrap(np.array(wanted.heading - plant.heading))) > 0.15
    return bool(turned or norm(np.subtract(wanted.place, plant.place)[:2]) > MET)


def _spread(knots: Array, values: Array, reach: Array, fixed: Array, length: int) -> tuple[Array, Array]:
    """The knots and values, with zeros added on `fixed` frames and on all that are out of every knot's reach."""
    time = np.arange(length)
    none = np.isin(time, fixed) | (np.abs(time[:, None] - knots) >= reach).all(1)
    frames, chosen = np.unique(np.concatenate([time[none], knots]), return_index=True)
    return frames, np.concatenate([np.zeros((none.sum(), *values.shape[1:])), values])[chosen]


def _retimed(clip: Clip, body: Body, pins: list[Pin], plants: list[Footprint], fixed: Array) -> Clip:
    wanted, got = (
        np.array([[each.start, each.stop - 1] for each in group]).ravel()
        for group in ([pin.wanted for pin in pins], plants)
    )
    if np.array_equal(wanted, got):
        return clip
    time, fixed = np.arange(len(clip)), np.union1d(fixed, [0, len(clip) - 1])
    knots, slips = _spread(wanted, 1.0 * got - wanted, REACH + 2 * np.abs(got - wanted), fixed, len(clip))
    sources = time + spline(knots, slips, time, clamped=True)
    if (pace := np.diff(sources)).min() < 0.3 or pace.max() > 2.5:
        worst = np.argmax(np.abs(np.log(np.maximum(pace, 1e-3))))
        pin = min(pins, key=lambda each: abs(each.wanted.middle - worst))
        raise pin.refusal("leaves too little time for the steps beside it. Give it frames nearer its old ones")
    return track.follow(*track.separate(clip, body), sources)


def _without_step(clip: Clip, body: Body, plants: list[Footprint], pin: Pin, fixed: Array) -> Clip:
    """Cut out the cycle in which the foot swings to this plant and stands on it, and slow those round it to suit."""
    own = [each for each in plants if each.foot == pin.wanted.foot]
    number = matched(own, [pin])[0]
    if not 0 < number < len(own) - 1:
        raise pin.refusal("is that foot's first or last, and cannot be deleted. Undo the deletion")
    begin, end = own[number - 1].stop, own[number].stop
    if ((fixed >= begin) & (fixed <= end)).any():
        raise pin.refusal("has a key pose in its step, and cannot be deleted. Undo the deletion")
    cut, time = end - begin, np.arange(len(clip))
    first = max(0, begin - CYCLES * cut, *fixed[fixed < begin])
    last = min(len(clip) - 1, end + CYCLES * cut, *fixed[fixed > end])
    local, course = track.separate(clip, body)
    if (last - first) / (last - first - cut) > 1.45 and norm(course[last, :2] - course[first, :2]) > 1:
        raise pin.refusal("cannot be deleted: the other steps are too few to cover the distance. Undo the deletion")
    early, late = local[:-cut], local[cut:]
    share = smoothstep((time[:-cut] - begin) / 10 + 0.5)[:, None]
    shorter = replace(
        early,
        rotations=quat.slerp(early.rotations, late.rotations, share),
        root=early.root + (late.root - early.root) * share,
        contacts=np.where(share[..., None] < 0.5, np.asarray(early.contacts), np.asarray(late.contacts)),
    )
    spread = interpolate(np.array([first, last]), np.array([0.0, cut]), time)
    return track.follow(shorter, course, time - spread)


def _bent(clip: Clip, body: Body, pins: list[Pin], plants: list[Footprint], fixed: Array) -> Clip:
    """The body's share of each move and turn, and the rest of each turn in the leg."""
    if not pins:
        return clip
    time = np.arange(len(clip))
    moves = np.array([np.subtract(pin.wanted.place, plant.place) for pin, plant in zip(pins, plants)]) * (1 - Z)
    turns = quat.wrap(np.array([pin.wanted.heading - plant.heading for pin, plant in zip(pins, plants)]))
    if norm(moves).max() > FURTHEST:
        raise pins[norm(moves).argmax()].refusal("is too far from the character's way. Move it nearer, or unpin it")
    middles, shares = (
        np.array([each.middle for each in plants]),
        np.column_stack([BODY_SHARE * moves, BODY_TURN * turns]),
    )
    bend = interpolate(*_spread(middles, shares, np.array(BEND), fixed, len(clip)), time, ease=True)
    world = quat.mul(quat.yaw(bend[:, 3])[:, None], clip.poses.rotations)
    for plant, turn in zip(plants, turns):
        leg, frames = body.legs[plant.foot], time[plant.start : plant.stop]
        held = np.union1d(
            fixed, time[(np.asarray(clip.contacts)[:, plant.foot].max(-1) > 0.5) & ~np.isin(time, frames)]
        )
        twist = interpolate(*_spread(frames, turn - bend[frames, 3], np.array(12), held, len(clip)), time, ease=True)
        ends = [leg.end, leg.toe or leg.end]
        axis = clip.poses.positions[:, leg.joints[0]] - clip.poses.positions[:, leg.end]
        about_leg = quat.from_axis_angle(axis / norm(axis)[:, None], 0.8 * twist)[:, None]
        world[:, ends] = quat.mul(quat.yaw(twist)[:, None], world[:, ends])
        world[:, list(leg.joints[:-1])] = quat.mul(about_leg, world[:, list(leg.joints[:-1])])
    return clip.with_world(world, clip.root + bend[:, :3])
