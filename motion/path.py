"""A path: where the body is over the ground, and which way it faces, on every frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import quat
from .arrays import Array, norm, smooth, smoothstep
from .skeleton import FPS, Clip

# Heights of the ground under points (..., 3). A point's own height says which level is meant, under a bridge or on it.
Ground = Callable[[Array], Array]

GAIT_SPEEDS = (0.1, 2.4, 3.2)  # m/s at which a walk, a jog and a run begin
ANIMAL_GAIT_SPEEDS = (0.1, 2.1, 4.5)  # the same for a walk, a trot and a gallop


def level_ground(height: float) -> Ground:
    return lambda points: np.full(points.shape[:-1], height)


def turned(vectors: Array, radians: Array | float) -> Array:
    """Ground vectors (..., 2), turned about the vertical."""
    cos, sin, x, y = np.cos(radians), np.sin(radians), vectors[..., 0], vectors[..., 1]
    return np.stack([cos * x - sin * y, sin * x + cos * y], -1)


def heading_of(direction: Array) -> Array:
    """The heading that faces along ground vectors."""
    return np.arctan2(direction[..., 0], -direction[..., 1])


def smooth_track(values: Array, sigma: float) -> Array:
    """A blur that keeps the ends, and the speed at them."""
    pad = int(3 * sigma) + 1
    widths = [(pad, pad)] + [(0, 0)] * (values.ndim - 1)
    return smooth(np.pad(values, widths, "reflect", reflect_type="odd"), sigma)[pad:-pad]


@dataclass(frozen=True, eq=False)
class Path:
    points: Array  # (frames, 2)
    headings: Array  # (frames,), without jumps of a full turn
    heights: Array  # (frames,), of the ground

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, frames: slice | Array) -> "Path":
        return Path(self.points[frames], self.headings[frames], self.heights[frames])

    @cached_property
    def speeds(self) -> Array:
        return norm(np.gradient(self.points, axis=0)) * FPS

    @property
    def places(self) -> Array:
        """(frames, 3): its points on the ground."""
        return np.column_stack([self.points, self.heights])

    def gaits(self, of_animal: bool) -> Array:
        """(frames,): 0 for standing, and up to 3 for a run or a gallop."""
        return np.searchsorted(ANIMAL_GAIT_SPEEDS if of_animal else GAIT_SPEEDS, self.speeds)

    def mirrored(self) -> "Path":
        return Path(self.points * [-1, 1], -self.headings, self.heights)

    def moved(self, radians: float, shift: Array) -> "Path":
        return Path(turned(self.points, radians) + shift[:2], self.headings + radians, self.heights + shift[2])

    def with_run_up(self, before: int, after: int) -> "Path":
        """Longer by so many frames, in which it gathers its first speed from rest and loses its last."""

        def onward(end: int, inner: int, frames: int) -> Array:
            slowing = 1 - smoothstep((np.arange(1, frames + 1) / max(frames, 1) - 0.25) / 0.6)
            return self.points[end] + np.cumsum(slowing)[:, None] * (self.points[end] - self.points[inner])

        points = np.concatenate([onward(0, 1, before)[::-1], self.points, onward(-1, -2, after)])
        return Path(points, *(np.pad(each, (before, after), "edge") for each in (self.headings, self.heights)))


def traced(clip: Clip, sigma: float) -> Path:
    """The hips' track with the sway of the steps taken out, as an animator would draw it, on a level floor."""
    headings = np.unwrap(quat.heading(clip.rotations[:, 0]))
    return Path(smooth_track(clip.root[:, :2], sigma), smooth_track(headings, sigma), np.zeros(len(clip)))
