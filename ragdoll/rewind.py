"""Go back and try again when the body falls without a hard blow. No force is added: only the policy's offsets vary."""

from typing import Any

import numpy as np

from ..motion.arrays import Array
from ..motion.skeleton import FPS
from .policy import ACTIONS

MARK_EVERY = 15
REWINDS = (45, 75, 60, 105, 90)  # frames before the fall, for each further try at it
VARIATION = 0.13  # of the actions, as in the end of training
PERSISTENCE = 0.7  # of that variation, from one frame to the next


class Retakes:
    def __init__(self, frames: int, seed: int) -> None:
        """At most `frames` are simulated again in all, which bounds the time."""
        self.count, self._allowance, self._random = 0, frames, np.random.default_rng(seed)
        self._marks: dict[int, Any] = {}
        self._fell_at, self._tries, self._noise = -FPS * 10, 0, np.zeros((1, ACTIONS))

    def mark(self, frame: int, saved: Any) -> None:
        self._marks = {at: each for at, each in self._marks.items() if frame - max(REWINDS) - 2 * FPS < at < frame}
        self._marks[frame] = saved

    def forget(self) -> None:
        """What has happened so far stands."""
        self._marks.clear()

    def rewind(self, frame: int) -> tuple[int, Any] | None:
        """For a fall on `frame`: an earlier frame and what was saved on it, or None if the fall stands."""
        if frame > self._fell_at + 2 * FPS:
            self._fell_at, self._tries = frame, 0
        if self._tries == len(REWINDS) or not self._marks:
            return None
        at = min(self._marks, key=lambda each: abs(frame - REWINDS[self._tries] - each))
        if frame - at > self._allowance:
            return None
        self._allowance -= frame - at
        self._tries, self.count = self._tries + 1, self.count + 1
        return at, self._marks[at]

    def variation(self, frame: int) -> Array:
        fresh = self._random.normal(size=self._noise.shape) * VARIATION if frame < self._fell_at - 15 else 0.0
        self._noise = PERSISTENCE * self._noise + np.sqrt(1 - PERSISTENCE**2) * fresh
        return self._noise
