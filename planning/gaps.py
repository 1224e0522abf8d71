"""What two neighbouring key poses say about the motion between them, before any network is asked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm, widen
from ..motion.body import HUMAN
from ..motion.constraints import Walk
from ..motion.path import Path
from ..motion.request import OPEN, Keys
from ..motion.skeleton import FPS, Clip
from .walking import routes

SAME_PLACE = 0.025
ON_FLOOR = 0.04
SLOWEST_WALK = 0.55 / FPS
SURE = 34  # up to this many frames apart, two keys usually settle the steps between them
WALKS_A_WHILE = 58  # from this many, the keys say little about the manner of a walk
UNHURRIED = 40  # a gap this long has time for a start and a stop
LONGEST = 110  # the longest gap that fits in one window, with its context
UPRIGHT = 0.8  # metres, the least height of the hips in a plain walk
ANKLES = [leg.end for leg in HUMAN.legs]


@dataclass(frozen=True, eq=False)
class Gap:
    start: int
    end: int
    holds: bool  # the two poses are the same
    speeds: Array  # (frames,): of the hips over the ground, in metres a frame
    strides: Array  # (feet,): how far each must go, counting a turn as distance
    turn: float  # radians that the feet must turn
    closed_ends: int  # how many of the two keys have the feet side by side
    aloft: bool  # a key at either end has both feet in the air
    routed: bool = False  # the root is planned first: the gap is long, or leads from one stand to another
    is_timed: bool = False  # its speeds come from a path, and are not just an average
    walk: Path | None = None  # the route across it, if one has been planned

    @property
    def travel(self) -> float:
        return float(self.speeds.sum())


def find(keys: Keys, path: Path | None = None, walks: Sequence[Walk] = ()) -> list[Gap]:
    """The stretches between whole keys."""
    whole = keys[keys.whole]
    poses = whole.poses.poses
    soles = HUMAN.soles(poses)
    moves = norm(np.diff(poses.positions, axis=0)).max(1)
    turns = quat.angle(poses.rotations[1:], poses.rotations[:-1]).max(1)
    travel = norm(np.diff(whole.poses.root[:, :2], axis=0))
    swivel = np.abs(quat.wrap(np.diff(quat.heading(poses.rotations[:, ANKLES]), axis=0)))
    strides = norm(np.diff(soles, axis=0)).min(-1) + 0.15 * np.maximum(swivel - 0.35, 0)
    apart = quat.rotate(
        quat.yaw(-quat.heading(poses.rotations[:, 0])), poses.positions[:, ANKLES[0]] - poses.positions[:, ANKLES[1]]
    )
    closed = norm(apart[:, 1:] * [1, 3]) < 0.2
    aloft = _clearance(whole) > ON_FLOOR
    partly_keyed = np.diff(np.flatnonzero(keys.whole)) > 1
    holds = (moves < 0.005) & (turns < 0.02) & ~partly_keyed
    gaps, stands = [], HUMAN.stands(whole.poses.poses)
    for i, (start, end) in enumerate(zip(whole.frames.tolist(), whole.frames[1:].tolist())):
        speeds, stride, still = np.full(end - start, travel[i] / (end - start)), strides[i], bool(holds[i])
        if path is not None:
            speeds = norm(np.diff(path.points[start : end + 1], axis=0))
            way = speeds.sum() + 0.15 * np.abs(np.diff(path.headings[start : end + 1])).sum()
            stride, still = np.maximum(stride, speeds.sum() if way < 0.3 else way), still and way < 0.05
        sets_off = path is None and end - start >= UNHURRIED and travel[i] > 0.8 and stands[i : i + 2].all()
        routed = bool(end - start > LONGEST or sets_off)
        if walk := next((each.path for each in walks if (each.start, each.end) == (start, end)), None):
            speeds, routed, still = norm(np.diff(walk.points, axis=0)), True, False
            stride = np.maximum(stride, speeds.sum())
        gaps.append(
            Gap(
                start,
                end,
                still,
                speeds,
                stride,
                float(swivel[i].min()) * (path is None),
                int(closed[i : i + 2].sum()),
                bool(aloft[i : i + 2].any()),
                routed,
                path is not None,
                walk,
            )
        )
    return gaps


def lowest(clip: Clip) -> Array:
    """The height of each pose's lowest sole or joint."""
    return np.minimum(HUMAN.soles(clip.poses)[..., 2].min((1, 2)), clip.poses.positions[..., 2].min(1))


def _clearance(whole: Keys) -> Array:
    """How far each pose is over the lowest that it or a neighbour reaches, or over the floor if that is higher."""
    padded = np.pad(low := lowest(whole.poses), 1, mode="edge")
    return low - np.minimum(np.maximum(np.minimum(padded[:-2], padded[2:]), 0), low)


def certain_steps(keys: Keys, gaps: list[Gap], length: int, path: Path | None) -> Array:
    """(frames, feet): 1 where a foot must be planted, 0 where it must be in the air, and OPEN elsewhere."""
    whole = keys[keys.whole]
    schedule = np.full((length, len(ANKLES)), OPEN)
    heights = HUMAN.soles(whole.poses.poses)[..., 2].min(-1)
    bearing = (heights < heights.min(1, keepdims=True) + ON_FLOOR) & (_clearance(whole) < ON_FLOOR)[:, None]
    stands = HUMAN.stands(whole.poses.poses)
    for i, gap in enumerate(gaps):
        inside = (keys.frames > gap.start) & (keys.frames < gap.end)
        if gap.end - gap.start >= UNHURRIED - 4 and path is None:
            schedule[gap.start : gap.start + 3 * stands[i]] = schedule[
                gap.end + 1 - 3 * stands[i + 1] : gap.end + 1
            ] = 1
        for foot, leg in enumerate(HUMAN.legs):
            posed = keys.known[inside][:, [*leg.joints, -1]].any()
            if (
                gap.strides[foot] < SAME_PLACE
                and bearing[i : i + 2, foot].all()
                and not posed
                and (gap.end - gap.start > 3 or gap.holds)
            ):
                schedule[gap.start : gap.end + 1, foot] = 1
    if path is not None:
        stirring = (path.speeds > 0.03) | (np.abs(np.gradient(path.headings)) > 0.002)
        schedule[~widen(stirring | np.isin(np.arange(length), keys.frames[1:-1]), 14)] = 1
        for end, frames in ((0, slice(2)), (-1, slice(-3, None))):
            schedule[frames] = 1 if path.speeds[end] < 0.3 and HUMAN.stands(keys.poses.poses)[end] else schedule[frames]
    return schedule


def is_plain_walk(gap: Gap, keys: Keys) -> bool:
    """Whether an upright body travels for so long that the keys say little about how."""
    heights = keys.poses.root[np.isin(keys.frames, (gap.start, gap.end)), 2]
    return bool(gap.end - gap.start > WALKS_A_WHILE and gap.travel > 1 and heights.min() > UPRIGHT)


def with_waits(keys: Keys, walks: Sequence[Walk] = ()) -> Keys:
    """Repeat the keys of a gap that is far longer than its move needs, so that the body waits and does not creep.

    A stand that steps on the spot is repeated for two frames, which tells the networks that it is at rest.
    """
    rows, frames = list(range(len(keys.frames))), list(keys.frames)
    stands = dict(zip(keys.frames.tolist(), HUMAN.stands(keys.poses.poses)))
    for gap in find(keys):
        spare = gap.end - gap.start - max(LONGEST, int(gap.travel / SLOWEST_WALK) + 30)
        first, last = np.searchsorted(keys.frames, [gap.start, gap.end])
        walk = next((each for each in walks if gap.start <= each.start < gap.end), None)
        if walk is None and (last - first > 1 or gap.end - gap.start < UNHURRIED):
            continue
        for row, begin, sign in ((first, gap.start, 1), (last, gap.end, -1)):
            wait = max(spare, 0) // 2 + (spare > 0) * (spare % 2) * (sign > 0)
            wait = wait if walk is None else walk.start - gap.start if sign > 0 else gap.end - walk.end
            copies = set(np.linspace(0, wait, -(-wait // LONGEST) + 1)[1:].round().astype(int).tolist())
            copies |= (
                {wait + 1, wait + 2}
                if stands[begin] and walk is None and gap.travel <= 0.8 and gap.strides.max() > 2 * SAME_PLACE
                else set()
            )
            rows += [int(row)] * len(copies)
            frames += [begin + sign * copy for copy in copies]
    order = np.argsort(frames)
    chosen = keys[np.array(rows)[order]]
    return Keys(np.array(frames)[order], chosen.poses, chosen.known)


def route(keys: Keys, gap: Gap) -> Array:
    """(frames, 3) of x, y and heading across a long gap: turn towards the next key, go there, and turn to match it."""
    inside = keys[(keys.frames >= gap.start) & (keys.frames <= gap.end) & keys.known[:, -1]]
    ends, way, count = inside.poses[np.array([0, -1])], inside.poses.root[:, :2], gap.end - gap.start + 1
    path = gap.walk or routes.between(HUMAN, ends, way, count, inside.frames - gap.start)
    # A route that was planned on the rig ends a little way from the same poses on the model skeleton.
    points = path.points + np.linspace(way[0] - path.points[0], way[-1] - path.points[-1], count)
    return np.column_stack([points, path.headings])
