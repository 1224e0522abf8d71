"""Corrections to what the network gives, for the ways in which a regression falls short."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, freedom, norm, smooth, smoothstep, spline, unit
from ...motion.body import HUMAN
from ...motion.path import Path
from ...motion.request import Keys
from ...motion.skeleton import FPS, Clip
from ...planning import jumps
from ...planning.gaps import SURE, WALKS_A_WHILE, Gap

HOLD_SWAY = 0.006  # metres that a held pose may breathe
HOLD_EASE = 9  # frames over which the body slows into a hold, and gathers speed out of it
ROOTED = 0.001  # metres between two keys' hips, which is less than any live body drifts
ARM_SWING = 0.14  # radians, root mean square, for each m/s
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
        if gap.holds and gap.end - gap.start > 1:
            _calm(clip[gap.start : gap.end + 1])
        elif gap.end - gap.start >= WALKS_A_WHILE and gap.travel > 1:
            _swing_arms(clip[gap.start : gap.end + 1], gap, freedom(keyed[gap.start : gap.end + 1], 12))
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


def _calm(held: Clip) -> None:
    """Between equal poses, keep only a breath of what the network did."""
    ends, positions = np.array([0, len(held) - 1]), held.poses.positions
    share = min(1.0, HOLD_SWAY / max(float(norm(positions - positions[0]).max()), 1e-9))
    held.rotations[:] = quat.slerp(
        quat.interpolate(ends, held.rotations[ends], np.arange(len(held))), held.rotations, share
    )
    held.root[:] += (np.linspace(held.root[0], held.root[-1], len(held)) - held.root) * (1 - share)


def _eased_at_holds(clip: Clip, keys: Keys, gaps: list[Gap]) -> Clip:
    """Retime the way into and out of a hold. The network comes to rest inside it, so calming leaves a dead stop."""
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
    contacts = np.asarray(clip.contacts)[time.round().astype(int)]
    return replace(clip.resampled(np.arange(len(clip)), time), contacts=contacts)


def _swing_arms(walk: Clip, gap: Gap, free: Array) -> None:
    """Far from any key the network averages arms that swing with arms that do not. Give a walk its full swing back."""
    shoulders = [arm.joints[0] for arm in HUMAN.arms]
    rotations = quat.unroll(walk.rotations[:, shoulders])
    swing = quat.to_rotvec(quat.mul(rotations, quat.inv(unit(smooth(rotations, 14.0)))))[..., 0]
    wanted = ARM_SWING * np.minimum(smooth(np.append(gap.speeds, gap.speeds[-1]), 10.0) * FPS, 1.6)
    gain = np.clip(wanted / np.sqrt(smooth((swing**2).mean(1), 14.0) + 1e-9), 1, 2) - 1
    walk.rotations[:, shoulders] = quat.mul(quat.from_axis_angle(X, swing * (gain * free)[:, None]), rotations)
