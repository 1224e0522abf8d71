"""What the animator asks an engine for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path as FilePath

import numpy as np

from .arrays import Array
from .path import Path
from .skeleton import Clip

Progress = Callable[[float], None]  # told the share of the work that is done; may raise Cancelled


def no_progress(share: float) -> None:
    """For callers that neither show progress nor cancel."""


@dataclass(frozen=True)
class Options:
    engine: str = "AUTO"
    style: str = "NEUTRAL"
    library: FilePath | None = None
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Keys:
    frames: Array  # (keys,), whole numbers that rise
    poses: Clip  # one frame for each key
    known: Array  # (keys, joints + 1): which rotations the key fixes, and then whether it fixes the root's position

    @property
    def whole(self) -> Array:
        return np.asarray(self.known.all(1))

    def __getitem__(self, which: Array) -> "Keys":
        return Keys(self.frames[which], self.poses[which], self.known[which])


@dataclass(frozen=True, eq=False)
class Request:
    """On the model skeleton. It starts at the origin, facing -Y, and the floor is at zero."""

    length: int
    keys: Keys | None
    style: str = "NEUTRAL"
    seed: int = 0
    path: Path | None = None  # with one, there need be no keys


def model_times(frames: Array, rate: float) -> tuple[Array, Array]:
    """Of keys on `frames`, with `rate` model frames to each: the times that the engine sees, and their model frames.

    Each gap is stretched by under a frame to a whole number of them. A run of keys on every frame is sampled evenly.
    """
    tight = np.diff(frames) < max(1, 1 / rate) + 0.01
    corners = frames[np.concatenate([[True], ~(tight[1:] & tight[:-1]), [True]])]
    times, steps = [corners[:1]], [np.zeros(1, int)]
    for first, last in zip(corners, corners[1:]):
        count = max(1, round((last - first) * rate))
        dense = tight[np.searchsorted(frames, first)]
        times.append(np.linspace(first, last, count + 1)[1:] if dense else np.array([last]))
        steps.append(np.ones(count, int) if dense else np.array([count]))
    return np.concatenate(times), np.cumsum(np.concatenate(steps))
