"""Corrections to what the network gives, for the ways in which a regression falls short."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, freedom, norm, smooth, smoothstep, spline, unit
from ...motion.path import Path
from ...motion.request import Keys
from ...motion.skeleton import FPS, Clip
from ...planning import jumps
from ...planning.gaps import SURE, Gap, route

HOLD_EASE = 9  # frames over which the body slows into a hold, and gathers speed out of it
ROOTED = 0.001  # metres between two keys' hips, which is less than any live body drifts
SPLINE_SHARE = 0.35
GRAIN = 0.6  # frames of blur, which takes out the noise that a brisk walk has from one frame to the next


def polish(clip: Clip, keys: Keys, gaps: list[Gap], path: Path | None) -> Clip:
    keyed = np.isin(np.arange(len(clip)), keys.frames)
    clip = replace(clip, rotations=clip.rotations.copy(), root=clip.root.copy())
    if path is None:
        _lean_on_spline(clip, keys, gaps)
    else:  # the network takes a path for a rough guide, and cuts or widens its bends
        clip = replace(clip, rotations=unit(smooth(quat.unroll(clip.rotations), GRAIN)), root=smooth(clip.root, GRAIN))
        clip.root[:, :2] -= smooth(clip.root[:, :2] - path.points, 10.0) * freedom(keyed, 20)[:, None]
    for gap in gaps:
        if gap.walk is not None:  # and so it does those of a route, which may be there to miss a table
            frames, way = slice(gap.start, gap.end + 1), route(keys, gap)[:, :2]
            for sigma in (10.0, 6.0):
                clip.root[frames, :2] -= (
                    smooth(clip.root[frames, :2] - way, sigma) * freedom(keyed[frames], 14)[:, None]
                )
        if gap.holds and gap.end - gap.start > 1:
            _freeze(clip[gap.start : gap.end + 1])
    clip = _eased_at_holds(clip, keys, gaps)
    return jumps.make_ballistic(clip, jumps.find(keys))


def _lean_on_spline(clip: Clip, keys: Keys, gaps: list[Gap]) -> None:
    """Over a short gap on the spot, the network and a spline through the keys err differently, so a mix is nearer."""
    share = np.zeros(len(clip))
    for gap in (each for each in gaps if each.end - each.start <= SURE):
        share[gap.start : gap.end + 1] = SPLINE_SHARE * (1 - smoothstep((gap.speeds.mean() * FPS - 0.25) / 0.5))
    whole, time = keys[keys.whole], np.arange(len(clip))
    share[:] = smooth(share, 2.0) * freedom(np.isin(time, keys.frames[~keys.whole]), SURE)
    frames = np.flatnonzero(share)
    curved = unit(spline(whole.frames, quat.unroll(whole.poses.rotations), frames, clamped=True))
    clip.rotations[frames] = quat.slerp(clip.rotations[frames], curved, share[frames, None])
    clip.root[frames] += (spline(whole.frames, whole.poses.root, frames, clamped=True) - clip.root[frames]) * share[
        frames, None
    ]


def _freeze(held: Clip) -> None:
    """Keep still between equal poses. It is the life model that makes a hold breathe."""
    ends = np.array([0, len(held) - 1])
    held.rotations[:] = quat.interpolate(ends, held.rotations[ends], np.arange(len(held)))
    held.root[:] = np.linspace(held.root[0], held.root[-1], len(held))


def _eased_at_holds(clip: Clip, keys: Keys, gaps: list[Gap]) -> Clip:
    """Retime the way into and out of a hold. The network comes to rest inside it, so freezing leaves a dead stop."""
    time, whole = np.arange(len(clip), dtype=float), keys[keys.whole]
    rooted = norm(np.diff(whole.poses.root, axis=0)) < ROOTED
    # Two for a hold, and one where only the hips are still, as on a seat. The livelier side of a key is retimed.
    stillness = [
        (gap.end - gap.start > 2) * (int(gap.holds) + int(hips and gap.travel < 0.05))
        for gap, hips in zip(gaps, rooted)
    ]
    for gap, change in zip(gaps[1:], np.diff(stillness)):
        if way := -int(np.sign(change)):
            beyond = way * (keys.frames - gap.start)
            span = min(HOLD_EASE, beyond[beyond > 0].min() // 2)
            share = np.arange(1, span) / max(span, 1)
            time[gap.start + way * np.arange(1, span)] = gap.start + way * span * share**2 * (2 - share)
    return retimed(clip, time)


def retimed(clip: Clip, time: Array) -> Clip:
    """The clip's poses and contacts at `time`, which is in its own frames."""
    contacts = np.asarray(clip.contacts)[time.round().astype(int)]
    return replace(clip.resampled(np.arange(len(clip)), time), contacts=contacts)
