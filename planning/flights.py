"""Choose when each jump leaves the ground and meets it again: where its arc comes within reach of straight legs."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, norm, runs, unit
from ..motion.body import LEG, Body
from ..motion.path import Path
from ..motion.request import OPEN, Keys, Request
from ..motion.skeleton import FPS, Clip, Poses
from ..motion.weight import flight
from ..motion.weight.flight import Flight
from ..motion.weight.mass import masses

OFF_GROUND, CLEAR = 0.04, 0.1  # metres under a pose that is in the air, and under at least one of a jump's
TIPTOE = 0.03  # metres that the heels add to the legs as they leave the ground
NEAR = 0.6  # metres from the feet, within which a body takes off with no further step
LEAN = 0.45  # the furthest that its centre is then ahead of them
PUSH = 5  # frames that the feet are down before a take-off that is walked to, and after such a landing
LEDGE, LEAP, HESITATION = 0.5, 1.8, 2 * FPS  # a drop is deeper, no further, and keyed no more slowly than these
BALLISTIC = 0.3  # metres from the arc between its ends, within which a flight keeps its timing
BENT, LONG = 0.8, 8  # a share of its length; a flight of so many frames that leaves on shorter legs has no push-off
UPPER_BODY = 0.19  # metres that the centre is lower when the trunk is level
FOLDING = 0.08  # metres a frame at which the legs fold and unfold with ease
LATE = 0.06  # metres of a push-off or a landing for which there may be no time
SOARS = 0.8  # metres; two low poses are not joined by an arc that rises further than this over them
SUNK = 0.2  # metres under the rest pose's floor, from which the keys have a floor of their own
WAIT = 14  # frames; with more between a key and a flight, the engine decides what the feet do meanwhile
HOP = 0.1  # metres
WIDEST = 40  # frames that are tried for each end
PULLS = np.append(1, np.geomspace(0.1, 6, 24))  # of the scene's gravity


@dataclass(frozen=True, eq=False)
class Footing:
    """The last pose that is known to be on the ground before a flight, or the first one after it."""

    frame: int
    centre: Array
    ankles: Array | None  # the point between those that bear weight; None if the range begins or ends in the air
    is_square: bool  # both feet are down
    stoop: float
    floor: float
    waits: int = WAIT  # the most frames that its feet are held in place for the flight
    is_walked: bool = False  # it is only a place on a path, from which the feet step on


@dataclass(frozen=True, eq=False)
class Marks:
    """Poses in the air that the arc should pass through."""

    frames: Array
    centres: Array
    slack: Array  # metres by which it may miss each
    stoops: Array
    folds: Array  # how far the legs are from straight

    @classmethod
    def of(cls, body: Body, frames: Array, poses: Poses, slack: Array) -> "Marks":
        spans = np.array([norm(poses.positions[:, leg.end] - poses.positions[:, leg.joints[0]]) for leg in body.legs])
        return cls(frames, masses(body).centre(poses), slack, _stoops(body, poses), (LEG - spans.max(0)).clip(0))


def _springs(body: Body) -> bool:
    """Whether it jumps as a person does, from two legs that straighten."""
    return not body.is_animal and len(body.legs[0].joints) == 3


def _stoops(body: Body, poses: Poses) -> Array:
    """The angle of the trunk from upright."""
    return np.arccos(unit(poses.positions[:, body.joint("HEAD")] - body.centre(poses))[:, 2].clip(-1, 1))


def _footing(body: Body, poses: Poses, row: int, frame: int, stands: bool = True) -> Footing:
    pose = poses[row : row + 1]
    heights = body.soles(pose)[0, :, :, 2].min(1)
    down = np.flatnonzero(heights < heights.min() + OFF_GROUND)
    ankles = pose.positions[0, [body.legs[foot].end for foot in down]].mean(0)
    ankles[2] = heights.min() - np.asarray(body.legs[0].soles)[0, 2]
    return Footing(
        frame,
        masses(body).centre(pose)[0],
        ankles if stands else None,
        len(down) > 1,
        float(_stoops(body, pose)[0]),
        float(heights.min()),
    )


def _on_path(body: Body, path: Path, frame: int) -> Footing:
    rest = body.rest_pose
    place = np.append(path.points[frame], path.heights[frame] - body.soles(rest)[..., 2].min())
    footing = _footing(body, Poses(rest.rotations, rest.positions + place), 0, frame)
    return replace(footing, is_walked=True)


def _ends(body: Body, footing: Footing, places: Array) -> tuple[Array, Array]:
    """The centre's height if the legs are straight with it over these places, and its distance from the feet."""
    if footing.ankles is None:
        return np.full(places.shape[:-1], footing.centre[2]), np.zeros(places.shape[:-1])
    away, rest = norm(places - footing.ankles[:2]) + NEAR * footing.is_walked, body.rest_pose
    reach = float(body.legs[0].length(rest)[0] + (masses(body).centre(rest) - body.centre(rest))[0, 2]) + TIPTOE
    return footing.ankles[2] + np.sqrt(reach**2 - np.where(away < NEAR, np.minimum(away, LEAN), 0.25) ** 2), away


def _timed(body: Body, before: Footing, after: Footing, marks: Marks, pulls: Array) -> Flight | None:
    """Tries every take-off, landing and one of `pulls`."""
    times, centres, slack = marks.frames, marks.centres, marks.slack
    early, late = (times.min() - 1, times.max() + 1) if len(times) else (after.frame - 3, before.frame + 3)
    offs = np.arange(before.frame, early + 1)[-WIDEST:] if before.ankles is not None else np.array([before.frame])
    lands = np.arange(late, after.frame + 1)[:WIDEST] if after.ankles is not None else np.array([after.frame])
    off, land = (each.ravel() for each in np.meshgrid(offs, lands))
    if not len(off := off[(is_long := land - off > 2)]):
        return None
    land = land[is_long]
    pushes = np.array([off - before.frame, after.frame - land])

    # Over the ground the body goes at one speed in the air, and at half of it while it pushes off and lands.
    speed = (after.centre - before.centre)[:2] / (land - off + pushes.sum(0) / 2)[:, None]
    when, where = off[:, None] - pushes[0, :, None] / 2, before.centre[:2]
    if len(times):
        when, where = times.mean(), centres[:, :2].mean(0)
        speed = np.polyfit(times, centres[:, :2], 1)[0] if len(times) > 1 else speed
    (first, ahead), (last, behind) = (
        _ends(body, footing, where + speed * (frames[:, None] - when))
        for footing, frames in ((before, off), (after, land))
    )
    stoops = np.interp([off, land], [before.frame, *times, after.frame], [before.stoop, *marks.stoops, after.stoop])
    straight = np.array([first, last]) - UPPER_BODY * (1 - np.cos(np.minimum(0.8 * stoops, np.pi / 2)))
    stood = np.array([before.centre[2], after.centre[2]])[:, None]
    if is_drop := not len(times) and before.ankles is not None and after.centre[2] < before.centre[2] - LEDGE / 2:
        straight[0] = np.minimum(straight[0], stood[0] + 0.5 * np.sqrt(2 * pulls[0] * HOP) * pushes[0])
    heights, first = np.where(pushes > 0, straight, stood), straight[0]
    # Keys that no arc passes through count for less, and must not win at the price of an impossible take-off.
    strays = np.array([flight.from_arc(times, centres, each)[:, 2] if len(times) else [] for each in pulls])
    slack = np.maximum(slack, np.abs(strays).max(1, initial=0).min())

    # The line that best fits the heights once gravity is taken out of them, for each (pull, timing).
    time = np.column_stack([0 * off, land - off, times - off[:, None]])
    wanted = np.column_stack([*heights, np.tile(centres[:, 2], (len(off), 1))]) + pulls[:, None, None] * time**2 / 2
    wanted[..., 2:] -= strays[:, None]
    weights = np.append([0.03, 0.03], slack) ** -2.0
    about = time - np.average(time, 1, weights)[:, None]
    rise = (wanted * about) @ weights / (about**2 @ weights)
    misses = wanted - np.average(wanted, 2, weights)[..., None] - rise[..., None] * about
    speeds = np.array([rise, pulls[:, None] * (land - off) - rise])
    top = first + np.maximum(rise, 0) ** 2 / 2 / pulls[:, None]

    unreal = (pulls != pulls[0]) * 15 + (np.log(pulls / pulls[0]) / 0.2) ** 2
    cost = misses**2 @ weights + (unreal + strays**2 @ weights[2:])[:, None]
    if len(times) == 1:  # a lone pose is taken for the top of the jump
        cost += 3 * np.log1p(((top - centres[0, 2]) / 0.06) ** 2)
    elif not len(times) and before.ankles is not None:  # a drop needs only a hop that clears the edge
        cost += ((top - np.maximum(first, last) - HOP) / 0.04) ** 2
    strokes, frames = (straight - stood)[:, None], pushes[:, None]
    # The legs straighten at under the speed of take-off, and bear a few times the body's weight at most.
    late_legs = np.maximum(strokes - 0.7 * np.maximum(speeds, 0.05) * frames, 0) / LATE
    jolts = (
        speeds
        / (frames + 2)
        / pulls[0]
        / 1.5
        * np.array([each.ankles is not None for each in (before, after)])[:, None, None]
    )
    cost += (late_legs**2 + jolts**2).sum(0) + (np.maximum(np.minimum([ahead, behind], NEAR) - LEAN, 0) ** 2).sum(
        0
    ) / 0.1**2
    if len(times):
        cost += ((marks.folds[[0, -1], None] / [times[0] - off, land - times[-1]] / FOLDING) ** 4).sum(0)
    else:
        cost += (np.subtract(*pushes) / 12) ** 2
    which, best = np.unravel_index(cost.argmin(), cost.shape)
    take_off, landing = int(off[best]), int(land[best])
    stands = (
        before.frame if ahead[best] < NEAR and pushes[0, best] <= before.waits else max(take_off - PUSH, before.frame),
        after.frame if behind[best] < NEAR and pushes[1, best] <= after.waits else min(landing + PUSH, after.frame),
    )
    needs = (landing - take_off) * np.sqrt(pulls[which] / pulls[0]) if which else 0.0
    # Legs that would have to straighten faster than the body then flies leave the ground a little bent.
    short = float(LATE * late_legs[0, which, best]) * (len(times) == 1 and pushes[0, best] > 0)
    lift = float(heights[0, best]) - short if is_drop or short > 0.02 else None
    return Flight(take_off, landing, float(pulls[which]), stands, (before.floor, after.floor), float(needs), lift)


def _through_keys(body: Body, before: Footing, after: Footing, keys: Keys, pull: float) -> Flight | None:
    slack = np.where(keys.is_soft, 0.15, 0.01)
    return _timed(body, before, after, Marks.of(body, keys.frames, keys.poses.poses, slack), pull * PULLS)


def _gaps_under(body: Body, whole: Keys, request: Request) -> Array:
    """The air under each pose. With no ground to go by, a pose that stands where its neighbour does is on something."""
    poses, soles = whole.poses.poses, body.soles(whole.poses.poses)
    lowest = np.minimum(soles[..., 2].min((1, 2)), poses.positions[..., 2].min(1) - 0.05)
    places = soles.reshape(len(lowest), -1, 3)
    air = lowest - request.surface(places).max(1)
    if (
        request.ground is None and request.floors[0] > -SUNK
    ):  # poses that lie a little deep do not lift those that stand
        air = np.minimum(air, lowest.clip(0))
    points = np.concatenate([places, poses.positions[:, [0, *(arm.end for arm in body.arms)]]], 1)
    stays = (norm(np.diff(points, axis=0)).min(1) < flight.STILL) & (np.diff(whole.frames) >= flight.STILL_FOR)
    on_ends = np.isin(np.arange(len(air)), [0, len(air) - 1]) & (np.ptp(soles[..., 2], axis=(1, 2)) < 0.01)
    return np.where(
        np.append(stays, False) | np.append(False, stays) | on_ends & (request.ground is None) & (request.path is None),
        0,
        air,
    )


def _is_ledge(request: Request, before: Footing, after: Footing) -> bool:
    if before.ankles is None or after.ankles is None or after.frame - before.frame > HESITATION:
        return False
    way = after.ankles - before.ankles
    if -way[2] < LEDGE or norm(way[:2]) > LEAP or not (before.is_square and after.is_square):
        return False
    under = np.linspace(before.ankles, after.ankles, 30) * (1 - Z) + before.ankles[2] * Z
    return request.ground is None or bool(-np.diff(request.ground(under)).min() > LEDGE)


def _falling(body: Body, pair: Keys, drop: Flight) -> Keys:
    """A guide halfway through a drop, so that the engine does not walk down."""
    frame = np.array([(drop.take_off + drop.landing) // 2])
    pose = Clip(
        body.skeleton,
        quat.slerp(pair.poses.rotations[:1], pair.poses.rotations[1:], 0.5),
        pair.poses.root.mean(0)[None],
    )
    top = body.soles(pair.poses.poses)[..., 2].min((1, 2)).mean() + drop.pull * (drop.landing - drop.take_off) ** 2 / 8
    pose = replace(pose, root=pose.root + (top - body.soles(pose.poses)[..., 2].min()) * Z)
    return Keys.whole_poses(frame, pose).as_guides()


def planned(body: Body, request: Request) -> Request:
    """The request with a flight for each jump or drop between poses on both feet, and with its steps."""
    if (keys := request.keys) is None or not keys.whole.any() or not request.pull or not _springs(body):
        return request
    whole = keys[keys.whole]
    air, poses, found, last = _gaps_under(body, whole, request), whole.poses.poses, [], len(whole.frames) - 1

    def footing(row: int) -> Footing:
        return _footing(body, poses, row, int(whole.frames[row]), bool(air[row] <= OFF_GROUND))

    for start, stop in runs(air > OFF_GROUND) if last > 0 or request.path else ():
        before, after, inner = (
            footing(max(start - 1, 0)),
            footing(min(stop, last)),
            slice(max(start, 1), min(stop, last)),
        )
        if (path := request.path) is not None:
            before = before if start else _on_path(body, path, 0)
            after, inner = after if stop <= last else _on_path(body, path, len(path) - 1), slice(start, stop)
        feet = [each for each in (before, after) if each.ankles is not None]
        if not feet or not all(each.is_square for each in feet) or not _is_jump(body, whole[start:stop], feet):
            continue
        if (
            air[start:stop].max() < LEDGE
            and np.diff(whole.frames[start:stop]).max(initial=0) ** 2 * request.pull / 8 > SOARS
        ):
            continue  # each pose is a hop of its own
        if air[start:stop].max() > CLEAR and (one := _through_keys(body, before, after, whole[inner], request.pull)):
            found.append(one)
    sinks = np.diff(body.soles(poses)[..., 2].min((1, 2))) < -LEDGE
    down = np.flatnonzero((air[:-1] <= OFF_GROUND) & (air[1:] <= OFF_GROUND) & sinks)
    for row in down.tolist() if request.path is None else ():
        ends = footing(row), footing(row + 1)
        if _is_ledge(request, *ends) and (drop := _through_keys(body, *ends, whole[np.zeros(0, int)], request.pull)):
            found.append(drop)
            keys = keys.beside(_falling(body, whole[row : row + 2], drop))
    if not found:
        return request
    steps = np.full((request.length, len(body.legs)), OPEN) if request.steps is None else request.steps.copy()
    for each in found:
        first, final = each.stands or (0, 0)
        earlier, later = (
            whole.frames[whole.frames <= each.take_off].max(initial=0),
            whole.frames[whole.frames >= each.landing].min(initial=request.length),
        )
        steps[max(min(first, each.take_off - PUSH), earlier) : min(max(final, each.landing + PUSH), later) + 1] = 1
        steps[each.frames] = steps[whole.frames[air > OFF_GROUND]] = 0
    return replace(request, keys=keys, steps=steps, flights=found)


def _is_jump(body: Body, aloft: Keys, feet: list[Footing]) -> bool:
    """Poses with their feet off the ground may also sit on something, swim or climb."""
    lowest = min(np.asarray(each.ankles)[2] for each in feet)
    is_high = body.centre(aloft.poses.poses)[:, 2].max() > lowest + 0.75 * body.legs[0].length(body.rest_pose)[0]
    return bool(is_high and np.ptp(aloft.frames) < 0.8 * flight.LONGEST)


def _seen(
    body: Body, clip: Clip, centres: Array, first: int, last: int, request: Request, down: Array
) -> Flight | None:
    """The flight that a clip has between two frames, timed anew unless it already pushes off and follows its arc."""
    poses, pull, as_it_is = clip.poses, request.pull, Flight(first, last, request.pull)
    spans = [
        norm(np.diff(poses.positions[first : first + 2, [leg.joints[0], leg.end]], axis=1)) for leg in body.legs[:2]
    ]
    is_bent = last - first >= LONG and down[first].any() and np.max(spans) < BENT * body.legs[0].length(poses[:1])[0]
    own, soles = centres[first : last + 1], body.soles(poses)
    is_off = np.abs(own - flight.arc(own[0], own[-1], last - first, pull))[:, 2].max() > BALLISTIC
    clearances = (soles[first:last, ..., 2] - request.surface(soles[first:last])).min((1, 2))
    if is_off and (not _springs(body) or clearances.max() < CLEAR):  # feet that only hover are no jump
        return None
    if not _springs(body) or not (is_off or (is_bent and clearances.max() > CLEAR)):
        return as_it_is
    keys = request.keys and request.keys.hard[request.keys.hard.known[:, -1]]
    keyed, ends = np.zeros(0, int) if keys is None else keys.frames, []
    for frame, way in ((first, -1), (last, 1)):
        # It may leave earlier or land later, for as long as the feet are in the same place.
        edge = frame
        while abs(frame - edge) < 6 and frame not in keyed and 0 < frame < len(clip) - 1 and down[edge].all():
            if norm(soles[frame + way, :, 1] - soles[edge, :, 1]).max() > 0.05:
                break
            frame += way
        found, level = (
            _footing(body, poses, frame, frame, bool(down[edge].any())),
            request.surface(soles[frame, 0]).max(),
        )
        found = replace(found, waits=flight.LONGEST)  # its feet are in the air until then
        ends.append(replace(found, floor=float(level)) if abs(found.floor - level) < OFF_GROUND else found)
    landed = max(float(norm(np.diff(poses.positions[last, [leg.joints[0], leg.end]], axis=0))[0]) for leg in body.legs)
    if not is_off and landed > BENT * LEG:  # only its take-off is wrong
        ends[1] = replace(_footing(body, poses, last, last, False), floor=ends[1].floor)
    if len(inner := np.flatnonzero((keyed > first) & (keyed < last))) and keys is not None:
        return _through_keys(body, ends[0], ends[1], keys[inner], pull) or as_it_is
    top = first + centres[first : last + 1, 2].argmax(keepdims=True)
    times = top[(top > first + 1) & (top < last - 1)]
    timed = _timed(
        body, ends[0], ends[1], Marks.of(body, times, poses[times], np.full(len(times), 0.04)), np.array([pull])
    )
    if timed is None or not len(times):
        return timed or as_it_is
    lows = [_ends(body, each, each.centre[None, :2])[0][0] for each in ends]
    needs = flight.frames_needed(lows[0], float(centres[times[0], 2]), lows[1], pull)
    return replace(timed, needs=needs * (abs(needs - timed.landing + timed.take_off) > 2))


def found_in(clip: Clip, body: Body, request: Request, keyed_only: bool = False) -> list[Flight]:
    """The request's flights, and the clip's others: all of them, or only those with a key pose well up in the air."""
    wanted, perched = np.ones(len(clip), bool), np.zeros(len(clip), bool)
    if keyed_only:
        if request.keys is None or not request.keys.hard.whole.any() or body.is_animal:
            return request.flights
        whole = request.keys.hard[request.keys.hard.whole]
        aloft = _gaps_under(body, whole, request) > CLEAR
        wanted = np.isin(np.arange(len(clip)), whole.frames[aloft])
        # Poses off the ground that are too far apart for one arc, as a climber's are, are hops only if gravity agrees.
        apart = aloft[1:] & aloft[:-1] & (np.diff(whole.frames) ** 2 * request.pull / 8 > SOARS)
        perched[whole.frames[np.append(apart, False) | np.append(False, apart)]] = True
    for each in request.flights:
        wanted[each.take_off : each.landing + 1] = False
    if not request.pull or not wanted.any() or len(clip) < 4:
        return request.flights
    centres, down = masses(body).centre(clip.poses), flight.feet_down(body, clip.poses, request.surface)
    found = list(request.flights)
    for first, last in flight.in_air(body, clip.poses, request.surface):
        if wanted[first + 1 : last].any():
            seen = _seen(body, clip, centres, first, last, request, down)
            if perched[[first, last]].any() or (seen and seen.pull < request.pull and perched[first:last].any()):
                continue
            if seen and not any(each.take_off < seen.landing and seen.take_off < each.landing for each in found):
                found.append(seen)
    return found
