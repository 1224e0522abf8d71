"""Steer a body with a stick: its velocity and heading spring towards what is asked."""

from dataclasses import dataclass

import numpy as np

from .. import quat
from ..arrays import Array, norm
from ..path import Path, heading_of
from ..skeleton import FPS
from . import spring

SPEED_HALF_LIFE = 0.25  # seconds
TURN_HALF_LIFE = 0.2


@dataclass(frozen=True, eq=False)
class Steering:
    """A run of frames. Each row is x, y and heading."""

    places: Array
    rates: Array  # their change a frame
    pushes: Array  # (frames, 2): the change of the velocity

    @classmethod
    def at_rest(cls, point: Array, heading: float) -> "Steering":
        return cls(np.array([[*point, heading]]), np.zeros((1, 3)), np.zeros((1, 2)))

    @property
    def path(self) -> Path:
        return Path(self.places[:, :2], self.places[:, 2], np.zeros(len(self.places)))

    def steered(self, frame: int, velocity: Array, frames: int) -> "Steering":
        """The same up to `frame`, and then so many more, heading for a velocity in m/s."""
        time, place, rate = np.arange(1, frames + 1)[:, None], self.places[frame], self.rates[frame]
        lacking, pushes = spring.settle(rate[:2] - velocity / FPS, self.pushes[frame], SPEED_HALF_LIFE, time)
        steps = velocity / FPS + lacking
        goal = place[2] + quat.wrap(heading_of(velocity) - place[2]) if norm(velocity) else place[2] + 4 * rate[2]
        askew, spin = spring.settle(place[2] - goal, rate[2], TURN_HALF_LIFE, time)
        added = (np.hstack([place[:2] + steps.cumsum(0), goal + askew]), np.hstack([steps, spin]), pushes)
        return Steering(*(np.vstack([old[: frame + 1], new]) for old, new in zip(vars(self).values(), added)))
