"""Plan the walks between key poses that cannot go straight: round obstacles and other characters, and over stairs."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, Y, Z, norm, smoothstep
from ...motion.body import Body
from ...motion.constraints import Walk
from ...motion.errors import NoWay
from ...motion.obstacles import Obstacle, Passer, Solids
from ...motion.path import Path, turned
from ...motion.request import Keys, Request
from ...motion.skeleton import FPS, Clip
from ...motion.travel.path_timing import lengths_along
from ...retarget.figure import Figure
from ..expected import rest_pose, spot_of
from ..gaps import LONGEST, SLOWEST_WALK
from . import routes, stairs, steps
from .floor_plan import CELL, STEP, FloorPlan

SHORTEST, NEAREST = 24, 0.6  # frames and metres; a gap with less is a move that the keys describe, and no walk
MARGINS = (3.0, 8.0)  # metres round its ends in which a way is looked for, at first and then at most
FASTEST, COMFORTABLE = 3.2, 1.3  # m/s
SITTING_DOWN = 30  # frames
PERSONAL_SPACE = 0.62  # metres between two characters' hips
TURNING_ROOM = 0.17  # metres
DODGES = 3


def with_stands_at_seats(figure: Figure, keys: Keys) -> Keys:
    """Add a stand before and after each seated pose that is walked to or from."""
    body, whole = figure.body, keys[keys.whole]
    poses, heights = whole.poses.poses, body.soles(whole.poses.poses)[..., 2].min(-1)
    ankles, hips = poses.positions[:, [leg.end for leg in body.legs]].mean(1), body.centre(poses)
    over = hips[:, 2] - heights.min(1)
    is_seated = (over > 0.3) & (over < 0.72) & (norm((hips - ankles)[:, :2]) > 0.24) & (np.ptp(heights, axis=1) < 0.05)
    for seat in np.flatnonzero(is_seated & ~whole.is_soft):
        for other in (each for each in (seat - 1, seat + 1) if 0 <= each < len(over)):
            frames = whole.frames[other] - whole.frames[seat]
            is_keyed = (np.abs(keys.frames - whole.frames[seat] - frames / 2) < abs(frames) / 2).any()
            if norm((ankles[other] - ankles[seat])[:2]) > NEAREST and abs(frames) > 2 * SITTING_DOWN and not is_keyed:
                spot = spot_of(figure, whole.poses[seat : seat + 1])
                stand = rest_pose(figure, keys.hard).moved(quat.yaw(spot[2]), spot[[0, 1, 3]])
                frame = whole.frames[seat] + np.sign(frames) * min(SITTING_DOWN, abs(frames) // 4)
                keys = keys.beside(Keys.whole_poses(np.array([frame]), stand).as_guides())
    return keys


def planned(figure: Figure, request: Request) -> Request:
    """The request with a Walk for each gap that needs one."""
    assert request.keys is not None
    body, keys = figure.body, request.keys[request.keys.known[:, -1]]
    soles = body.soles(keys.poses.poses).reshape(len(keys.frames), -1, 3)
    places = np.column_stack([keys.poses.root[:, :2], soles[..., 2].min(1)])
    if request.ground is not None:
        is_down = (soles[..., 2] - request.ground(soles)).min(1) < 0.12
        places[:, 2] = np.where(np.abs((under := request.ground(places)) - places[:, 2]) < STEP, under, places[:, 2])
    else:
        is_down = np.abs(places[:, 2] - request.floors[0]) < 0.12
        places[:, 2] = request.floors[0]
    for gap in range(len(places) - 1):
        pair, (first, last) = slice(gap, gap + 2), keys.frames[gap : gap + 2].tolist()
        is_walk = last - first >= SHORTEST and norm(places[gap + 1, :2] - places[gap, :2]) >= NEAREST
        is_free = not ((request.keys.frames > first) & (request.keys.frames < last) & request.keys.whole).any()
        if is_walk and is_free and is_down[pair].all() and keys.whole[pair].all():
            request = _with_walk(request, body, keys.poses[pair], places[pair], first, last)
    return request


def _with_walk(request: Request, body: Body, poses: Clip, ends: Array, first: int, last: int) -> Request:
    obstacles, walk, flights = list(request.obstacles), None, []
    for _ in range(DODGES + 1):
        if (way := _way(request, body, obstacles, ends, first, last)) is None:
            break
        flights = stairs.find(way, request.ground) if request.ground else []
        walk = _timed(request, body, poses, way, flights, first, last)
        if (in_the_way := _fence_round_others(walk, request.passers, ends)) is None:
            break
        obstacles.append(in_the_way)
    backing = _backing_off(request, body, walk, ends) if walk else np.zeros(0)
    if walk is None or not (
        flights or backing.any() or lengths_along(walk.path.points)[-1] > norm((ends[1] - ends[0])[:2]) + 0.002
    ):
        return request
    walk = replace(walk, path=replace(walk.path, points=walk.path.points + backing))
    request = replace(request, walks=[*request.walks, walk])
    if not flights:
        return request
    request = stairs.with_steps(request, walk.path, walk.start, flights)
    striding = np.array([first, last])[~body.stands(poses.poses)]
    return replace(request, steps=steps.left_open_near(np.asarray(request.steps), striding))


def _way(request: Request, body: Body, obstacles: list[Obstacle], ends: Array, first: int, last: int) -> Array | None:
    """(n, 3) points on the floor. None where the ground itself cannot be walked, as at a drop that is keyed."""
    plan = FloorPlan.around(ends, 1.0, obstacles, request.ground, body)
    straight = plan.laid(np.linspace(ends[0], ends[1], int(norm(ends[1] - ends[0]) / (2 * CELL)) + 2), ends[0, 2])
    if not plan.obstacles and request.ground is None or (is_open := plan.is_open(straight, ends)).all():
        return straight
    blocking = plan.nearest_obstacle(straight[is_open.argmin()])
    for margin in MARGINS if request.avoid else ():
        way = FloorPlan.around(ends, margin, obstacles, request.ground, body).search(ends)
        if way is not None and (length := lengths_along(way[:, :2])[-1]) < FASTEST * (last - first) / FPS:
            return way
        if way is not None and blocking in request.obstacles:
            needed = 1 + length / COMFORTABLE
            raise NoWay(first, last, blocking.name, needed * FPS)
    if blocking in request.obstacles:
        raise NoWay(first, last, blocking.name)
    return None


def _timed(
    request: Request, body: Body, poses: Clip, way: Array, flights: list[stairs.Flight], first: int, last: int
) -> Walk:
    """A body that has far more time than it needs waits at both ends, and does not creep."""
    along = lengths_along(way[:, :2])
    effort = stairs.effort(along, flights, last - first) + 1e-9 * np.arange(len(way))
    wait = max(last - first - max(LONGEST, int(effort[-1] / SLOWEST_WALK) + 30), 0) // 2
    path = routes.between(body, poses, way[:, :2], last - first - 2 * wait + 1, effort=effort)
    near = np.column_stack([path.points, np.interp(lengths_along(path.points), along, way[:, 2])])
    return Walk(first + wait, replace(path, heights=request.ground(near) if request.ground else near[:, 2]))


def _backing_off(request: Request, body: Body, walk: Walk, ends: Array) -> Array:
    """(frames, 2): a shift that gives the legs room, where a walk starts or ends with a turn beside furniture."""
    headings, shift = walk.path.headings, np.zeros((len(walk.path), 2))
    if not request.obstacles:
        return shift
    for end, order in zip(ends, (slice(None), slice(None, None, -1))):
        turned_by = np.abs(headings[order] - headings[order][0])
        near = norm(walk.path.points[order] - end[:2])
        if turned_by[near < 0.5].max(initial=0) > 0.7:
            tries = end + TURNING_ROOM * np.array([[0], [1], [-1]]) * quat.rotate(quat.yaw(headings[order][0]), -Y)
            room = FloorPlan.around(tries, 0.6, request.obstacles, request.ground, body).room(tries)
            if room[0] < 0.35 and room.max() > room[0] + CELL:
                share = smoothstep(np.arange(len(near)) / 16) * (1 - smoothstep((near - 0.15) / 0.6))
                shift[order] += (tries[room.argmax()] - end)[:2] * (
                    share * smoothstep(np.arange(len(near))[::-1] / 16)
                )[:, None]
    return shift


def _fence_round_others(walk: Walk, passers: list[Passer], ends: Array) -> Obstacle | None:
    """A fence along the places where another character is, while the walk comes too near to it."""
    for passer in passers:
        places = passer.places[walk.start : walk.end + 1]
        is_near = (norm(places[:, :2] - walk.path.points) < PERSONAL_SPACE) & (
            np.abs(places[:, 2] - walk.path.heights - 0.9) < 1
        )
        is_near &= norm(places[:, None, :2] - ends[:, :2]).min(1) > PERSONAL_SPACE
        if is_near.any():
            # It is a little to the walker's left, so that two who meet head on pass on the right.
            left = turned(np.array([0.02, 0.0]), walk.path.headings[is_near])
            posts = np.column_stack([places[is_near, :2] + left, walk.path.heights[is_near] + 0.5])
            ring = 0.33 * quat.rotate(quat.yaw(np.arange(12) * np.pi / 6), X)
            triangles = np.array([(each, (each + 1) % 12, (each + 6) % 12) for each in range(12)])
            faces = triangles + 12 * np.arange(len(posts))[:, None, None]
            return Obstacle(passer.name, (posts[:, None] + ring).reshape(-1, 3), faces.reshape(-1, 3), _no_solids)
    return None


def _no_solids(_places: Array) -> Solids:
    return Solids.around([], quat.IDENTITY)


def along_path(body: Body, request: Request, notes: list[str]) -> Request:
    """A drawn path is obeyed. Its stairs get their steps, and `notes` names what it crosses."""
    path, keys = request.path, request.keys
    assert path is not None
    if request.ground is not None and (flights := stairs.find(path.places, request.ground)):
        if not request.is_timed:
            path = stairs.slowed(path, flights, np.unique([0, *(keys.frames if keys else ()), len(path) - 1]))
            path = replace(path, heights=request.ground(path.places))
        if not request.has_style:
            request = stairs.with_steps(request, path, 0, flights)
            posed = keys[keys.whole] if keys else None
            striding = (
                posed.frames[~body.stands(posed.poses.poses)] if posed and len(posed.frames) else np.zeros(0, int)
            )
            moving_ends = np.array([0, len(path) - 1])[path.speeds[[0, -1]] > 0.3]
            request = replace(
                request, steps=steps.left_open_near(np.asarray(request.steps), np.r_[striding, moving_ends])
            )
        request = replace(request, path=path)
    notes += _crossed(body, request, path)
    return request


def _crossed(body: Body, request: Request, path: Path) -> list[str]:
    found, things, way = {}, [each for each in request.obstacles if not each.is_ground], path.places
    used = np.concatenate(
        [np.zeros((0, 3)), *(each.places[:1] for each in request.proxies if each.part.startswith(("FOOT", "HIPS")))]
    )
    for first in range(0, len(way) * bool(things), 150):
        plan = FloorPlan.around(own := way[first : first + 150], 0.5, things, request.ground, body)
        for place in own[plan.room(own) < 0.12][::10] if plan.obstacles else ():
            if norm((used - place)[:, :2]).min(initial=9) > 0.7 and (crossed := plan.nearest_obstacle(place)):
                found[crossed.name] = f'The path goes through "{crossed.name}". Move the path, or that'
    for passer in request.passers:
        if (norm(passer.places[: len(way)] - way - 0.9 * Z) < PERSONAL_SPACE / 2).any():
            found[passer.name] = f'The path goes through "{passer.name}". Move the path, or change its timing'
    return list(found.values())
