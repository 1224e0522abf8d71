"""Corrections to what the network gives, for the ways in which a regression falls short."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Y, Z, freedom, norm, runs, smooth, unit, widen
from ...motion.body import HUMAN
from ...motion.path import Path
from ...motion.request import Keys
from ...motion.skeleton import Clip
from ...planning.gaps import Gap, route
from ...solver.terms.ground import stooping
from .inputs import LEG_JOINTS

HOLD_EASE = 9  # frames over which the body slows into a hold, and gathers speed out of it
ROOTED = 0.001  # metres between two keys' hips, which is less than any live body drifts
FLIP, FLIP_REACH = 0.8, 10  # radians in one frame, and the frames on either side that it spoils
ROUNDING = 12  # frames on either side of a key
ON_TOES = 0.7  # the sine of the pitch from which a foot stands on its toes, as in a press-up
GRAIN = 0.6  # frames of blur, which takes out the noise that a brisk walk has from one frame to the next
UPPER_BODY = [joint for joint in range(1, len(HUMAN.skeleton)) if joint not in LEG_JOINTS]


def polish(clip: Clip, keys: Keys, gaps: list[Gap], path: Path | None) -> Clip:
    keyed = np.isin(np.arange(len(clip)), keys.frames)
    clip = replace(clip, rotations=clip.rotations.copy(), root=clip.root.copy())
    _untangle(clip, keys)
    clip = _rounded_at_keys(clip, keys, gaps)
    if path is not None:  # the network takes a path for a rough guide, and cuts or widens its bends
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
    return _eased_at_holds(_without_lying_feet(clip) if path is None else clip, keys, gaps)


def _untangle(clip: Clip, keys: Keys) -> None:
    """In a half turn the network averages the two ways round, and joints flip over. Take them the short way."""
    for joints in (UPPER_BODY, *([*leg.joints] for leg in HUMAN.legs), *([leg.toe] for leg in HUMAN.legs)):
        turns = quat.angle(clip.rotations[1:, joints], clip.rotations[:-1, joints]).max(1)
        near = widen(np.append(turns > FLIP, False), FLIP_REACH)
        near[[0, -1, *keys.frames[keys.known[:, joints].any(1)]]] = False
        for start, stop in runs(near):
            ends = np.array([start - 1, stop])
            clip.rotations[start:stop, joints] = quat.interpolate(
                ends, clip.rotations[ends][:, joints], np.arange(start, stop)
            )


def _rounded_at_keys(clip: Clip, keys: Keys, gaps: list[Gap]) -> Clip:
    """The network leaves a key pose at another speed than it arrives with. Share the difference, so that it flows."""
    values = np.hstack([quat.unroll(clip.rotations).reshape(len(clip), -1), clip.root])
    change = np.zeros_like(values)
    for before, after in zip(gaps, gaps[1:]):
        key, room = after.start, np.abs(keys.frames - after.start)
        reach = min(ROUNDING, room[room > 0].min())
        if reach > 2 and not (before.holds or after.holds):
            bends = np.diff(values[key - 2 : key + 3], 2, axis=0)
            away = np.abs(np.arange(-reach, reach + 1))
            shape = away * ((reach - away) / (reach - 1)) ** 2
            excess = np.diff(shape[reach - 2 : reach + 3], 2) @ [-0.5, 1, -0.5]
            change[key - reach : key + reach + 1] -= np.outer(shape / excess, [-0.5, 1, -0.5] @ bends)
    values += change
    return replace(clip, rotations=unit(values[:, :-3].reshape(len(clip), -1, 4)), root=values[:, -3:])


def _without_lying_feet(clip: Clip) -> Clip:
    """On a body that is down, only a foot on its sole or its toes is planted. The network marks any that is slow."""
    feet = clip.poses.rotations[:, [leg.end for leg in HUMAN.legs]]
    up, back = quat.rotate(feet, Z)[..., 2], quat.rotate(feet, Y)[..., 2]
    lying = stooping(HUMAN, clip.poses)[:, None] & (up < np.where(back > ON_TOES, -0.3, 0.5))
    return replace(clip, contacts=np.asarray(clip.contacts) * ~lying[..., None])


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
