"""Lay out the key poses for each group of proxies: arrive, reach, hold, and straighten up again."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, interpolate, norm
from ...motion.constraints import Proxy, active
from ...motion.path import Ground
from ...motion.request import Keys, Request
from ...motion.skeleton import FPS, Clip, joined
from ...retarget.figure import Figure
from ..expected import expected_poses, rest_pose, spot_of
from ..posing import Poser
from .stance import Stander, settled_rows

APART = 14  # frames between proxies that get poses of their own
IN_PASSING = 0.12  # metres that the trunk may give for a proxy to be met without a change of plan
FOLLOW_THROUGH = 30  # frames that a range is given after its last proxy
HARDEST_START = 6.0  # m/s²
FASTEST = 6.0  # m/s
TRACKED_EVERY = 15  # frames between the hips' places while a prop is followed


def added_keys(figure: Figure, request: Request, poser: Poser, may_pass: bool) -> Keys | None:
    """Key poses to add to the animator's. With `may_pass`, a proxy near the body's way gets none."""
    keys, proxies, length, on_path = request.keys, request.proxies, request.length, request.path is not None
    _refuse_underground([*proxies, *(each.hips for each in request.ghosts)], request.surface)
    stander, added = Stander(figure, rest_pose(figure, keys), request, poser), _ghost_keys(request)
    groups = _groups(proxies)
    for group, limit in zip(groups, [*(_first(each) for each in groups[1:]), length + APART]):
        so_far = keys.beside(added) if keys else added
        whole = so_far.frames[so_far.whole] if so_far else np.zeros(0, int)
        first, last = _first(group), max(int(each.rows[-1]) for each in group)
        if ((whole > first - 3) & (whole < last + 3)).any() or first == 0:
            continue  # the animator has posed this moment
        expect = partial(expected_poses, figure.body, stander.rest, so_far, request.path)
        if may_pass and (on_path or whole[-1] > last) and _in_passing(figure, expect, group):
            continue
        since = int(whole[whole < first].max(initial=0))
        start = expect(np.array([max(first - FPS, since) if on_path else since]))
        until = int(min(limit - APART, whole[whole > last].min(initial=length + APART) - APART, length - 1))
        added = _poses_for(stander, group, start, since, until, on_path).as_guides().beside(added)
    if on_path or keys is None:
        return added
    every = keys.beside(added)
    if every.frames[every.whole][-1] == length - 1:
        return added
    return replace(every[every.whole][-1:], frames=np.array([length - 1])).beside(added)


def _ghost_keys(request: Request) -> Keys | None:
    """A soft ghost moves over the ground, as far as it may, towards where the body would be without it."""
    added, keys = None, request.keys
    for ghost in sorted(request.ghosts, key=lambda each: each.hips.times[0]):
        rows, hips = np.round(ghost.hips.times[[0, -1]]).astype(int), ghost.hips
        if keys is not None and len(clash := keys.frames[(keys.frames >= rows[0]) & (keys.frames <= rows[1])]):
            raise hips.refusal(clash[0], "is on a key pose. Move one of them to another frame")
        if request.path is not None:
            usual = request.path.points[rows[0]]
        else:
            assert keys is not None
            others = (every := keys.beside(added))[every.whole]
            usual, last = interpolate(others.frames, others.poses.root, rows[:1])[0], others[others.frames < rows[0]]
            distance = float(norm((hips.places[0] - last.poses.root[-1])[:2])) - hips.tolerance
            refuse_too_far(hips, rows[0], rows[0] - last.frames[-1], distance)
        shift = (hips.aim(rows[:1], np.append(usual[:2], hips.places[0, 2])[None]) - hips.places[0]) * [1, 1, 0]
        rows = rows[0] + np.arange(len(ghost.poses)) if len(ghost.poses) > 2 else np.unique(rows)
        added = Keys.whole_poses(rows, ghost.poses[: len(rows)].moved(quat.IDENTITY, shift)).beside(added)
    return added


def _first(group: list[Proxy]) -> int:
    return int(group[0].rows[0])


def _groups(proxies: list[Proxy]) -> list[list[Proxy]]:
    groups: list[list[Proxy]] = []
    for proxy in sorted(proxies, key=lambda each: each.times[0]):
        if not groups or proxy.times[0] > max(each.times[-1] for each in groups[-1]) + APART:
            groups.append([])
        groups[-1].append(proxy)
    return groups


def _refuse_underground(proxies: list[Proxy], ground: Ground) -> None:
    for proxy in proxies:
        heights = proxy.places[:, 2] + proxy.tolerance - ground(proxy.places)
        if heights.min() < -0.002:
            raise proxy.refusal(proxy.times[heights.argmin()], "is under the ground. Raise it")


def _in_passing(figure: Figure, expect: Callable[[Array], Clip], group: list[Proxy]) -> bool:
    """Whether the body should come near enough on its way. A foot must be on its proxy already, or it would slide."""
    for proxy in group:
        rows = np.unique(proxy.rows[[0, len(proxy.rows) // 2, -1]])
        motion = expect(rows)
        points = motion.poses.positions[:, figure.body.joint(proxy.part)]
        if proxy.part.startswith("FOOT") and norm(proxy.aim(rows, points) - points).max() > 0.01:
            return False
        ahead = quat.rotate(quat.yaw(-quat.heading(motion.rotations[:, 0])), proxy.aim(rows, points) - motion.root)
        if ahead[:, 1].max() > 0.3 or proxy.heading is not None:
            return False
        short = norm(proxy.aim(rows, points) - points)
        if (limb := figure.body.limb(proxy.part)) in figure.body.arms:
            short = norm(proxy.aim(rows, points) - motion.poses.positions[:, limb.joints[0]]) - 0.97 * limb.length(
                motion.poses
            )
        if short.max() > IN_PASSING:
            return False
    return True


def _reach_time(a: Clip, b: Clip) -> int:
    """Frames to get from one pose to another on the spot."""
    return int(8 + 14 * norm(a.poses.positions - b.poses.positions).max() + 20 * abs(a.root[0, 2] - b.root[0, 2]))


def _poses_for(stander: Stander, group: list[Proxy], start: Clip, since: int, until: int, on_path: bool) -> Keys:
    """`start` is the pose on frame `since`. Nothing is put after `until`, unless a proxy is."""
    figure, spot = stander.figure, spot_of(stander.figure, start)
    events = sorted({int(row) for each in group for row in each.rows[[0, -1]]})
    tracked = {
        int(row)
        for each in group
        if np.ptp(each.places, axis=0).max() > 0.1
        for row in each.rows[TRACKED_EVERY:-8:TRACKED_EVERY]
    }
    rows, spots, poses = sorted({*events, *tracked, *settled_rows(group)}), [spot], list[Clip]()
    may_stay = not on_path and bool(figure.body.stands(start.poses)[0])
    for row in rows:
        found, spot = stander.meeting(active(group, row), row, spots[-1], not _walks(group) if poses else may_stay)
        poses.append(found)
        spots.append(spot)
    places = dict(zip([since, *rows], np.array(spots)[:, :2]))
    for before, row in list(zip([since, *events], events))[on_path:]:
        refuse_too_far(active(group, row)[0], row, row - before, float(norm(places[row] - places[before])))
    keys = Keys.whole_poses(np.array(rows), joined(poses))
    # A body that walks with a prop is told only where its hips are, which leaves the steps to the engine.
    walking = norm(np.gradient(np.array(spots)[:, :2], axis=0))[1:] > 0.05
    keys.known[np.isin(rows, list(tracked - set(events))) & walking, :-1] = False

    arrival, leaving = stander.at(spots[1][None]), stander.at(spots[-1][None])
    distance, turn = float(norm((spots[1] - spots[0])[:2])), abs(spots[1][2] - spots[0][2])
    spare = rows[0] - since - (0 if on_path else (distance > 0.02) * (20 + 20 * distance + 6 * turn))
    needed = _reach_time(arrival, poses[0])
    lead = int(np.clip(spare, min(0.6 * needed, (rows[0] - since) / 4), needed))
    if lead >= 6 and rows[0] - lead > since + APART and _same_feet(figure, arrival, poses[0]):
        waits = not on_path and distance < 0.02
        keys = keys.beside(Keys.whole_poses(np.array([rows[0] - lead]), start if waits else arrival))
    if (back := min(int(1.15 * _reach_time(leaving, poses[-1])), until - rows[-1])) >= 0.6 * _reach_time(
        leaving, poses[-1]
    ):
        if _same_feet(figure, leaving, poses[-1]) or not on_path:
            keys = keys.beside(Keys.whole_poses(np.array([rows[-1] + back]), leaving))
    return keys


def _walks(group: list[Proxy]) -> bool:
    """Whether a proxy travels further than an arm can follow."""
    return any(norm(np.ptp(each.places[:, :2], axis=0)) > 0.8 for each in group)


def _same_feet(figure: Figure, standing: Clip, posed: Clip) -> bool:
    """Whether a pose is taken from a stand. One with the feet far apart is a stride, and is walked into."""
    moved = norm(figure.body.soles(standing.poses) - figure.body.soles(posed.poses))[0].min(-1)
    return bool(moved.min() < 0.1)


def refuse_too_far(proxy: Proxy, row: int, frames: int, distance: float) -> None:
    if distance > 0.6 and frames < FPS * max(2 * np.sqrt(distance / HARDEST_START), distance / FASTEST):
        raise proxy.refusal(
            row,
            f"is {distance:.1f} m further on, scaled to a person, with {frames / FPS:.1f} seconds to get there. "
            f"Move it nearer, or give it {1.3 + distance / 1.3:.1f} seconds for a walk",
        )
