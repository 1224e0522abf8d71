"""Lay out the key poses for each group of proxies: arrive, reach, hold, and straighten up again."""

from collections.abc import Callable

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, interpolate, norm
from ..motion.constraints import Ghost, Proxy, active
from ..motion.path import Ground
from ..motion.request import Keys
from ..motion.skeleton import FPS, Clip, joined
from ..motion.stances import pose, stand
from ..retarget.figure import Figure
from ..retarget.transfer import MODEL_FIGURE, transfer
from ..solver import posture
from .stance import Stander, settled_rows

APART = 14  # frames between proxies that are staged separately
IN_PASSING = 2.0  # the most that a bend may cost for a proxy to be met without a change of plan
FOLLOW_THROUGH = 30  # frames that a range is given after its last proxy
HARDEST_START = 6.0  # m/s²
FASTEST = 6.0  # m/s
TRACKED_EVERY = 15  # frames between the hips' places while a prop is followed


def stage(
    figure: Figure,
    keys: Keys | None,
    proxies: list[Proxy],
    ghosts: list[Ghost],
    length: int,
    ground: Ground,
    natural: Callable[[Keys | None], Clip],
    on_path: bool,
) -> Keys | None:
    """Key poses to add to the animator's. `natural` generates the motion, given those added so far."""
    _refuse_underground([*proxies, *(each.hips for each in ghosts)], ground)
    stander, added, motion = (
        Stander(figure, _rest(figure, keys), ground),
        _ghost_keys(ghosts, keys, natural if on_path else None),
        None,
    )
    groups = _groups(proxies)
    for group, limit in zip(groups, [*(_first(each) for each in groups[1:]), length + APART]):
        so_far = keys.beside(added) if keys else added
        whole = so_far.frames[so_far.whole] if so_far else np.zeros(0, int)
        first, last = _first(group), max(int(each.rows[-1]) for each in group)
        if ((whole > first - 3) & (whole < last + 3)).any() or first == 0:
            continue  # the animator has posed this moment
        if on_path or whole[-1] > last:
            motion = motion or natural(added)
            if _in_passing(figure, motion, group):
                continue
        since = int(whole[whole < first].max(initial=0))
        if on_path:
            assert motion is not None
            start = motion[max(first - FPS, since) :][:1]
        else:
            assert so_far is not None
            start = so_far[so_far.frames == since].poses
        until = int(min(limit - APART, whole[whole > last].min(initial=length + APART) - APART, length - 1))
        added = _staged(stander, group, start, since, until, on_path).beside(added)
        motion = None
    if on_path or keys is None:
        return added
    every = keys.beside(added)
    if every.frames[every.whole][-1] == length - 1:
        return added
    return Keys.whole_poses(np.array([length - 1]), every[every.whole].poses[-1:]).beside(added)


def _ghost_keys(ghosts: list[Ghost], keys: Keys | None, on_path: Callable[[None], Clip] | None) -> Keys | None:
    """A soft ghost moves over the ground, as far as it may, towards where the body would be without it."""
    added = None
    for ghost in sorted(ghosts, key=lambda each: each.hips.times[0]):
        rows, hips = np.round(ghost.hips.times[[0, -1]]).astype(int), ghost.hips
        if keys is not None and len(clash := keys.frames[(keys.frames >= rows[0]) & (keys.frames <= rows[1])]):
            raise hips.refusal(clash[0], "is on a key pose. Move one of them to another frame")
        if on_path:
            usual = on_path(None).root[rows[0]] if hips.tolerance else hips.places[0]
        else:
            assert keys is not None
            others = (every := keys.beside(added))[every.whole]
            usual, last = interpolate(others.frames, others.poses.root, rows[:1])[0], others[others.frames < rows[0]]
            distance = float(norm((hips.places[0] - last.poses.root[-1])[:2])) - hips.tolerance
            refuse_too_far(hips, rows[0], rows[0] - last.frames[-1], distance)
        shift = (hips.aim(rows[:1], np.append(usual[:2], hips.places[0, 2])[None]) - hips.places[0]) * [1, 1, 0]
        added = Keys.whole_poses(rows, ghost.poses.moved(quat.IDENTITY, shift))[: 1 + int(rows[1] > rows[0])].beside(
            added
        )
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


def _spot(figure: Figure, poses: Clip) -> Array:
    """Where one pose stands: x, y, heading and height."""
    ankles = poses.poses.positions[0, [leg.end for leg in figure.body.legs], :2].mean(0)
    return np.array([*ankles, quat.heading(poses.rotations[0, 0]), figure.body.soles(poses.poses)[..., 2].min()])


def _rest(figure: Figure, keys: Keys | None) -> Clip:
    """The animator's own way of standing, if a key pose shows one with the arms down."""
    found = transfer(pose([stand()]), MODEL_FIGURE, figure)
    if keys is not None:
        whole = keys[keys.whole].poses
        positions, arms = whole.poses.positions, figure.body.arms
        hanging = [
            (positions[:, arm.joints[0]] - positions[:, arm.end]) @ Z / posture.length_of(arm, whole.poses)
            for arm in arms
        ]
        tall = figure.body.centre(whole.poses)[:, 2] - figure.body.soles(whole.poses)[..., 2].min((1, 2))
        upright = tall > 0.93 * figure.body.centre(found.poses)[0, 2]
        usable = np.flatnonzero(figure.body.stands(whole.poses) & upright & (np.min(hanging, 0) > 0.8))
        found = whole[usable[:1]] if len(usable) else found
    spot = _spot(figure, found)
    return found.moved(quat.yaw(-spot[2]), -quat.rotate(quat.yaw(-spot[2]), spot[[0, 1, 3]]))


def _in_passing(figure: Figure, motion: Clip, group: list[Proxy]) -> bool:
    """Whether the motion comes near enough as it is. A foot must be on its proxy already, or it would slide."""
    for proxy in group:
        rows, joint = proxy.rows[[0, len(proxy.rows) // 2, -1]], posture.joint_of(figure, proxy.part)
        points = motion.poses.positions[rows, joint]
        if proxy.part.startswith("FOOT") and norm(proxy.aim(rows, points) - points).max() > 0.01:
            return False
        facing = quat.heading(motion.rotations[rows, 0])
        ahead = quat.rotate(quat.yaw(-facing), proxy.aim(rows, points) - motion.root[rows])
        if ahead[:, 1].max() > 0.3 or proxy.heading is not None:
            return False
        for row in np.unique(rows):
            if (
                posture.solve(figure, motion[row : row + 1], active(group, row), row, np.zeros(posture.SIZE))[1]
                > IN_PASSING
            ):
                return False
    return True


def _reach_time(a: Clip, b: Clip) -> int:
    """Frames to get from one pose to another on the spot."""
    return int(8 + 14 * norm(a.poses.positions - b.poses.positions).max() + 20 * abs(a.root[0, 2] - b.root[0, 2]))


def _staged(stander: Stander, group: list[Proxy], start: Clip, since: int, until: int, on_path: bool) -> Keys:
    """`start` is the pose on frame `since`. Nothing is put after `until`, unless a proxy is."""
    figure, spot = stander.figure, _spot(stander.figure, start)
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
