"""Cut an animal's capture into strides, with each leg on its own clock, so that gaits can be mixed and warped."""

from dataclasses import dataclass

import numpy as np

from ...inference.mann.quadruped import LAYOUT, PAWS
from ...motion.arrays import Array, interpolate, runs
from ...motion.path import Path, smooth_track
from ...motion.quadruped import ANIMAL
from ...motion.skeleton import FPS, Clip
from ...motion.travel import rootspace

SAMPLES = 24
WALK, TROT, GALLOP = range(3)
LEG_JOINTS = [
    [*[ANIMAL.skeleton.parents[leg.joints[0]]] * (foot > 1), *leg.joints] for foot, leg in enumerate(ANIMAL.legs)
]


@dataclass(frozen=True, eq=False)
class Stride:
    """It starts as the left hind paw lands."""

    speed: float
    period: float
    landings: Array  # (legs,), as shares of the stride
    duties: Array  # (legs,): the share of it that each is down for
    trunk: Array  # (SAMPLES, width) of root-space frames
    legs: Array  # (legs, SAMPLES, width): the same from each leg's own landing, with its stance in the first half
    paws: Array  # (legs, SAMPLES, 3) likewise, with the travel along Y in stride lengths from the leg's own middle
    middles: Array  # (legs,): that middle

    @property
    def gait(self) -> int | None:
        _, other_hind, fore, _ = self.landings
        if abs(other_hind - 0.5) < 0.08 and abs((self.landings[3] - fore) % 1 - 0.5) < 0.08:
            return WALK if 0.08 < fore < 0.3 and self.duties.mean() > 0.5 else TROT if 0.38 < fore < 0.6 else None
        # One lead only, or a network that leaves a trot could not tell which to take.
        leads = 0.05 < other_hind < 0.32 and other_hind < fore < self.landings[3]
        return GALLOP if leads and self.speed > 4.8 and self.duties.max() < 0.45 else None


def root_of(clip: Clip) -> Path:
    headings = np.unwrap(ANIMAL.heading(clip.poses))
    return Path(smooth_track(clip.root[:, :2], 4.0), smooth_track(headings, 6.0), np.zeros(len(clip)))


def strides(clip: Clip) -> list[Stride]:
    """Those that are steady, straight and on the ground."""
    root, time = root_of(clip), np.arange(len(clip))
    frames, paws = rootspace.encode(clip, root), rootspace.to_root(clip.poses.positions[:, PAWS], root)
    plants = [
        np.array(runs(np.asarray(clip.contacts)[:, foot].max(-1) > 0.5)).reshape(-1, 2) - 0.5 for foot in range(4)
    ]
    found = []
    for first, last in zip(plants[0][1:, 0], plants[0][2:, 0]):
        span, period = slice(int(first), int(last) + 1), last - first
        own = [each[np.searchsorted(each[:, 0], first) :][:2] for each in plants]
        if any(
            len(each) < 2 or abs((each[1, 0] - each[0, 0]) / period - 1) > 0.25 or each[0, 0] >= last for each in own
        ):
            continue
        speeds, heights = root.speeds[span], frames[span, LAYOUT.hips][:, 2]
        forward = -frames[span, LAYOUT.travel][:, 1].mean() * FPS
        if (
            forward < 0.9 * speeds.mean()
            or np.ptp(speeds) > 0.3 * forward
            or np.ptp(root.headings[span]) > 0.3
            or heights.max() > 1.1
        ):
            continue
        clocks = [np.interp(np.linspace(0, 1, SAMPLES + 1), [0, 0.5, 1], [*each[0], each[1, 0]]) for each in own]
        tracks = np.array([_closed(interpolate(time, paws[:, foot], clock)) for foot, clock in enumerate(clocks)])
        middles = tracks[:, : SAMPLES // 2 + 1, 1].mean(1)
        tracks[..., 1] = (tracks[..., 1] - middles[:, None]) / (forward * period / FPS)
        found.append(
            Stride(
                forward,
                period,
                np.array([(each[0, 0] - first) / period for each in own]),
                np.array([np.diff(each[0])[0] / (each[1, 0] - each[0, 0]) for each in own]),
                _closed(interpolate(time, frames, np.linspace(first, last, SAMPLES + 1))),
                np.array([_closed(interpolate(time, frames, clock)) for clock in clocks]),
                tracks,
                middles,
            )
        )
    return [each for each in found if each.gait is not None]


def _closed(track: Array) -> Array:
    return (track - np.linspace(0, track[-1] - track[0], len(track)))[:-1]
