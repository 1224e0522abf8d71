"""What the animator asks an engine for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .skeleton import Clip

Progress = Callable[[float], None]  # told the share of the work that is done; may raise Cancelled


def no_progress(share: float) -> None:
    """For callers that neither show progress nor cancel."""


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
    """On the model skeleton. The first key is at the origin and faces -Y, and the floor is at zero."""

    length: int
    keys: Keys
    style: str = "NEUTRAL"
    seed: int = 0
