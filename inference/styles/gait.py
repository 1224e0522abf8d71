"""A Gait is a loop of steady strides. Find the strides in any clip: captured, keyed, or on the spot."""

from dataclasses import dataclass, replace

import numpy as np

from ...motion import contacts, quat
from ...motion.arrays import Array, interpolate, norm, smooth
from ...motion.body import HUMAN
from ...motion.path import Path, heading_of, smooth_track, traced
from ...motion.skeleton import FPS, Clip
from ...motion.travel import rootspace

PHASES = 48  # samples to a stride
PERIODS = np.arange(12, 130)  # frames that a stride may take
LEAST_SWING = 0.05  # metres, root mean square, by which one foot leads the other in a stride
ANKLES = [leg.end for leg in HUMAN.legs]


@dataclass(frozen=True, eq=False)
class Gait:
    """A stride is a step of each foot. It starts with the left foot ahead."""

    frames: Array  # (strides * PHASES, rootspace.WIDTH), seen from a root that goes evenly along -Y
    period: float  # frames to a stride
    length: float  # metres to a stride

    @property
    def speed(self) -> float:
        return self.length / self.period * FPS

    @property
    def clip(self) -> Clip:
        """On the spot, with a frame for each phase."""
        count = len(self.frames)
        return rootspace.decode(self.frames, Path(np.zeros((count, 2)), np.zeros(count), np.zeros(count)))


def strides(clip: Clip) -> list[Gait]:
    """Each steady, straight stride of a clip on the model skeleton, the most typical first."""
    if len(clip) <= PERIODS[0]:
        return []
    clip = _travelling(_repeated(clip))
    lead = -np.subtract(*rootspace.to_root(clip.poses.positions[:, ANKLES], traced(clip, 10.0))[..., 1].T)
    lead, time = lead - smooth(lead, 40.0), np.arange(len(clip))
    if lead.std() < LEAST_SWING or (period := _period(lead)) is None:
        return []
    beat = np.exp(2j * np.pi * time / period)
    phase = np.maximum.accumulate(np.unwrap(np.angle(smooth(lead / beat, period * 0.6) * beat)) / (2 * np.pi))
    points = smooth_track(clip.root[:, :2], period * 0.45)
    root = Path(points, np.unwrap(heading_of(np.gradient(points, axis=0))), np.zeros(len(clip)))
    frames, found = rootspace.encode(clip, root), []
    for number in range(int(np.ceil(phase[0])), int(phase[-1])):
        first, last = np.interp([number, number + 1], phase, time)
        loop = interpolate(time, frames, np.linspace(first, last, PHASES + 1))
        loop[:, : rootspace.TRAVEL.start] -= np.linspace(0, loop[-1] - loop[0], PHASES + 1)[:, : rootspace.TRAVEL.start]
        span = slice(round(first), round(last) + 1)
        if np.ptp(root.headings[span]) < 0.8 and 0.7 < (last - first) / period < 1.4 and lead[span].std() > LEAST_SWING:
            found.append(Gait(loop[:-1], last - first, float(root.speeds[span].mean() * (last - first) / FPS)))
    if not found:
        return []
    usual = float(np.percentile([each.length for each in found], 70))
    return by_typicality([each for each in found if max(0.72 * usual, 0.1) < each.length < 1.35 * usual])


def by_typicality(found: list[Gait]) -> list[Gait]:
    middle = np.median([each.frames for each in found], axis=0) if found else 0
    return sorted(found, key=lambda each: np.abs(each.frames - middle).mean())


def _period(lead: Array) -> int | None:
    """The shortest lag at which the feet repeat themselves."""
    lags = PERIODS[PERIODS < 0.75 * len(lead)]
    misfit = np.array([np.square(lead[lag:] - lead[:-lag]).mean() for lag in lags])
    dips = 1 + np.flatnonzero((misfit[1:-1] < misfit[:-2]) & (misfit[1:-1] <= misfit[2:]))
    good = [
        lags[dip] for dip in dips if misfit[dip] < min(1.3 * misfit[dips].min() + 0.2 * lead.var(), 1.6 * lead.var())
    ]
    return int(good[0]) if good else None


def _repeated(clip: Clip) -> Clip:
    """A short clip that ends as it starts is a cycle. Play it several times."""
    poses = clip.poses.positions - clip.root[:, None] * [1, 1, 0]
    gap, step = norm(poses[-1] - poses[0]).mean(), norm(np.diff(poses, axis=0)).mean()
    if len(clip) > PERIODS[-1] or gap > 2.5 * step:
        return clip
    count = len(clip) - (gap < 0.4 * step)  # its last frame may repeat its first
    frames = np.arange(5 * count)
    shift = (clip.root[-1] - clip.root[0]) * [1, 1, 0] * count / (len(clip) - 1)
    longer = clip[frames % count]
    return replace(longer, root=longer.root + (frames // count)[:, None] * shift)


def _travelling(clip: Clip) -> Clip:
    """Give a walk on the spot the speed at which its lowest sole slips back."""
    if np.percentile(traced(clip, 12.0).speeds, 80) > 0.08:
        return clip
    soles = HUMAN.soles(clip.poses).reshape(len(clip), -1, 3)
    slip = np.diff(soles, axis=0)[np.arange(len(clip) - 1), soles[1:, :, 2].argmin(1)]
    forward = quat.rotate(quat.yaw(quat.heading(quat.mean(clip.rotations[:, 0]))), np.array([0.0, -1.0, 0.0]))
    moved = replace(clip, root=clip.root - np.arange(len(clip))[:, None] * np.median(slip @ forward) * forward)
    return replace(moved, contacts=contacts.detect(HUMAN, moved.poses).astype(float))
