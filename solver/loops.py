"""Make a motion's last frame repeat its first, a cycle's travel further on, with no kink where they join."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, norm, smooth, smoothstep, unit
from ..motion.body import Body
from ..motion.footprints import Footprint
from ..motion.request import Keys
from ..motion.skeleton import Clip, joined
from .finish import Cleaner
from .keys import meet

PAD = 45  # frames of the cycles before and after that clean-up sees
SEAM = 5  # frames on either side that are smoothed
SAME_POSE = 0.003  # metres
SLIGHT_TURN, SLIGHT_TRAVEL = 0.3, 0.1  # a cycle that drifts less than these is made not to

Cycle = tuple[Array, Array]  # the turn and the shift that take the first frame to the last


def cycle_of(clip: Clip, body: Body, exact: bool = True) -> Cycle:
    ends = clip[np.array([0, -1])]
    angle, travel = float(quat.wrap(np.diff(body.heading(ends.poses))[0])), ends.root[1] - ends.root[0]
    if not exact:
        angle *= abs(angle) > SLIGHT_TURN
        travel = travel * (np.array([norm(travel[:2])] * 2 + [abs(travel[2])]) > SLIGHT_TRAVEL)
    return quat.yaw(angle), ends.root[0] + travel - quat.rotate(quat.yaw(angle), ends.root[0])


def mismatch(ends: Clip, body: Body) -> float:
    """How far the last pose is from the first, wherever it stands and whichever way it faces."""
    return float(norm(ends[:1].moved(*cycle_of(ends, body)).poses.positions - ends[-1:].poses.positions).max())


def tiled(clip: Clip, cycle: Cycle) -> Clip:
    """A closed clip, with PAD frames of its repeats before and after it."""
    turn, shift = cycle
    period, parts = len(clip) - 1, [clip[:-1]]
    for _ in range(repeats := PAD // period + 1):
        parts = [parts[0].moved(quat.inv(turn), -quat.rotate(quat.inv(turn), shift)), *parts, parts[-1].moved(*cycle)]
    rows = np.arange(-PAD, period + PAD + 1)
    return replace(joined(parts)[rows + repeats * period], contacts=np.asarray(clip.contacts)[rows % period])


def close(clip: Clip, cleaner: Cleaner) -> tuple[Clip, list[Footprint]]:
    """A key on the last frame must already repeat one on the first."""
    keys, period = cleaner.keys, len(clip) - 1
    cycle = cycle_of(clip, cleaner.figure.body, keys is not None and keys.frames[-1] == period)

    def closed(each: Clip) -> Clip:
        ends = Keys.whole_poses(np.array([0, period]), joined([each[:1], each[:1].moved(*cycle)]))
        return replace(meet(each, keys.beside(ends) if keys else ends), offsets=each.offsets)

    long, rows = tiled(closed(clip), cycle), np.arange(-PAD, period + PAD + 1)
    weight = smoothstep(1.4 - 1.4 * np.minimum(rows % period, -rows % period) / SEAM)[:, None]
    eased = replace(
        long,
        rotations=quat.slerp(long.rotations, unit(smooth(quat.unroll(long.rotations), 1.3)), weight),
        root=long.root + (smooth(long.root, 1.3) - long.root) * weight,
    )
    if keys is not None:
        sources = np.minimum(np.searchsorted(keys.frames, rows % period), len(keys.frames) - 1)
        frames = np.flatnonzero(keys.frames[sources] == rows % period)
        cleaner = replace(
            cleaner, keys=Keys(frames, long[frames], keys.known[sources[frames]]) if len(frames) else None
        )
    cleaned, prints = cleaner.clean(eased)
    prints = [
        replace(each, start=max(each.start - PAD, 0), stop=min(each.stop - PAD, period + 1))
        for each in prints
        if each.stop > PAD and each.start <= PAD + period
    ]
    return closed(cleaned[PAD:-PAD]), prints


def best_cycle(clip: Clip, body: Body) -> slice:
    """The longest stretch of a take whose ends are alike in pose and speed."""
    poses, count = clip.poses, len(clip)
    back = quat.yaw(-smooth(np.unwrap(body.heading(poses)), 4.0))[:, None]
    speeds = np.gradient(poses.positions, axis=0) * 4
    about = poses.positions - clip.root[:, None] * (1 - Z)
    features = np.hstack([quat.rotate(back, each).reshape(count, -1) for each in (about, speeds)])
    firsts, lasts = np.arange(min(count * 3 // 10 + 1, 90)), np.arange(count - min(count * 2 // 5 + 1, 90), count)
    unlike = norm(features[firsts, None] - features[lasts]) / np.sqrt(len(clip.skeleton))
    cost = unlike + 0.06 * (1 - (lasts - firsts[:, None]) / count)
    first, last = np.unravel_index(cost.argmin(), cost.shape)
    return slice(int(firsts[first]), int(lasts[last]) + 1)
