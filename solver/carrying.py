"""Targets for hands that carry a prop: in front of the body and level, from where it was taken to where it is put."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Y, Z, runs, smooth, smoothstep, widen
from ..motion.beats import Grip
from ..motion.body import Body
from ..motion.constraints import HANDS, Proxy
from ..motion.request import Request
from ..motion.skeleton import Clip
from .terms.pose import fixed

LIFTING = 26  # frames from where a prop stands to where it is carried, or back
CLEARING = 0.07  # metres that it rises on the way, to clear what it stood on
KEYED = 18  # frames on either side of a key on the arm, in which that key takes over
MOST_SHIFT = 0.25  # metres that a prop is moved to clear the set
STEADIED = 2.5  # frames over which the hand evens out the body's sway
REACHING, ARC = 9, np.array([0, 0.14, 0.07])  # frames before it takes hold, a hand is this far back and up from there


def with_targets(clip: Clip, body: Body, request: Request) -> Request:
    added = [
        proxy for grip in request.grips for proxy in (*_arcs(grip, body, request), *_carried(grip, clip, body, request))
    ]
    return replace(request, proxies=[*request.proxies, *added])


def _proxy(side: int, rows: Array, places: Array, rotations: Array) -> Proxy:
    return Proxy("", HANDS[side], rows * 1.0, rows * 1.0, places, rotations, 0.0, is_key=True)


def _keyed(body: Body, request: Request, side: int) -> Array:
    return widen(fixed(request.keys and request.keys.hard, body.arms[side].joints, request.length), KEYED)


def _arcs(grip: Grip, body: Body, request: Request) -> list[Proxy]:
    """A hand comes to a prop from behind and above, with its palm a little off it, and leaves the same way."""
    found = []
    for grasp in grip.grasps:
        away, steps = (
            quat.rotate(quat.yaw(grip.heading), ARC) + quat.rotate(grasp.rotation, 0.03 * Z),
            np.arange(1, REACHING + 1),
        )
        line = grasp.place + away * (steps[:, None] / REACHING) ** 2
        own = [each for each in request.proxies if each.part == HANDS[grasp.side]]
        arrival = next(each.rows[0] for each in own if each.rows[0] <= grip.closed <= each.rows[-1] + 2)
        arcs = [((arrival - steps)[::-1], line[::-1], grasp.rotation)]
        if grip.put is not None:
            (turn, shift), leaving = grip.put, next(each.rows[-1] for each in own if each.rows[0] == grip.arrives)
            arcs.append((leaving + steps, quat.rotate(turn, line) + shift, quat.mul(turn, grasp.rotation)))
        for rows, places, rotation in arcs:
            is_free = all(not (each.times[0] <= rows[-1] and each.times[-1] >= rows[0]) for each in own)
            if (
                rows[0] > 0
                and rows[-1] < request.length
                and is_free
                and not _keyed(body, request, grasp.side)[rows].any()
            ):
                found.append(_proxy(grasp.side, rows, places, np.tile(rotation, (len(rows), 1))))
    return found


def _clear_of_set(centres: Array, radius: float, request: Request) -> Array:
    """The smooth shift that keeps a ball round a carried prop out of the set."""
    shift = np.zeros_like(centres)
    for obstacle in request.obstacles:
        near = np.flatnonzero(
            ((centres > obstacle.bounds[0] - radius) & (centres < obstacle.bounds[1] + radius)).all(1)
        )
        if obstacle.cut is not None and len(near):
            solids = obstacle.cut(centres[near][::10])
            for planes in solids.planes:
                gaps = (centres + shift)[near] @ solids.normals.T - planes - radius
                chosen = (gaps - 9 * (solids.normals[:, 2] < -0.1)).argmax(1)  # never out through the underside
                depths = np.clip(-gaps[np.arange(len(near)), chosen], 0, MOST_SHIFT) * (gaps.max(1) < 0)
                shift[near] += depths[:, None] * solids.normals[chosen]
    return smooth(widen(shift.clip(min=0), 6) - widen((-shift).clip(min=0), 6), 3.0)


def _carried(grip: Grip, clip: Clip, body: Body, request: Request) -> list[Proxy]:
    last = request.length - 1 if grip.arrives is None else grip.arrives
    if not grip.prop or last - grip.lifted < 2:
        return []
    poses, rows, arm = clip.poses, np.arange(grip.lifted, last + 1), body.arms[grip.grasps[0].side]
    wrists = np.mean([each.place for each in grip.grasps], 0)
    headings = smooth(np.unwrap(body.heading(poses)), 5.0)[rows]
    headings += grip.heading + quat.wrap(headings[0] - grip.heading) - headings[0]
    # The elbow hangs, and the forearm is a little under level. A deep prop, or a deep body, puts it further out.
    upper, lower = np.linalg.norm(body.skeleton.offsets[list(arm.joints[1:])], axis=1)
    shoulders = poses.positions[:, [body.arms[each.side].joints[0] for each in grip.grasps]].mean(1)
    shoulders[:, :2] += (
        0.4 * (body.centre(poses) - poses.positions[:, [each.joints[0] for each in body.arms]].mean(1))[:, :2]
    )
    rest, trunk = body.skeleton.rest, body.joints_of("hips", "spine", "chest")
    belly = max(
        (
            rest[arm.joints[0], 1] - rest[each.joint, 1] - each.corners[:, 1].min()
            for each in body.volume
            if each.joint in trunk
        ),
        default=0.1,
    )
    ahead = min(max(0.95 * lower, belly + 0.06 + max(grip.reach, 0)), 0.85 * (upper + lower))
    down = min(upper + 0.15 * lower, np.sqrt((0.92 * (upper + lower)) ** 2 - ahead**2))
    places = smooth(shoulders, STEADIED)[rows] + quat.rotate(quat.yaw(headings), np.array([0, -ahead, -down]))

    places = places + _clear_of_set(places + quat.rotate(quat.yaw(headings), -0.6 * grip.size * Y), grip.size, request)

    frames = LIFTING if grip.arrives is None else min(LIFTING, (last - grip.lifted) / 2)
    ends = [(wrists, grip.heading, (rows - grip.lifted) / frames)]
    if grip.put is not None:
        heading = headings[-1] + quat.wrap(grip.heading + quat.heading(grip.put[0]) - headings[-1])
        ends.append((quat.rotate(grip.put[0], wrists) + grip.put[1], heading, (last - rows) / frames))
    for place, heading, share in ends:
        places = place + (places - place) * smoothstep(share)[:, None]
        places[:, 2] += CLEARING * np.sin(np.pi * np.clip(share * 1.3, 0, 1)) ** 2
        headings = heading + (headings - heading) * smoothstep(share)
    turns, found = quat.yaw(headings - grip.heading), []
    for grasp in grip.grasps:
        own, rotations = places + quat.rotate(turns, grasp.place - wrists), quat.mul(turns, grasp.rotation)
        is_free = ~_keyed(body, request, grasp.side)[rows]
        for other in (each for each in request.proxies if each.part == HANDS[grasp.side] and each.spot is None):
            is_free &= (rows < other.times[0] - KEYED) | (rows > other.times[-1] + KEYED)
        found += [_proxy(grasp.side, rows[a:b], own[a:b], rotations[a:b]) for a, b in runs(is_free)]
    return found
