"""Build a route: where a body is, and how it faces, on each frame of its way from one place to another."""

from dataclasses import dataclass

import numpy as np

from ..motion import path_timing, quat
from ..motion.arrays import Array, interpolate, smoothstep
from ..motion.path import Path
from ..motion.quadruped import led


@dataclass(frozen=True)
class End:
    """How a route starts or finishes. Frames are counted from this end inwards."""

    heading: float
    ramp: float = 0.0  # frames in which it changes between `speed` and the route's own. With none, it is in stride
    turning: tuple[float, float] = (0.0, 1.0)  # the frames between which it turns from `heading` to face its way
    speed: float = 0.0  # metres a frame
    wait: float = 0.0  # frames for which it stays in place

    def under_way(self, time: Array) -> Array:
        return smoothstep((time - self.wait) / self.ramp) if self.ramp else np.ones(len(time))

    def unturned(self, time: Array) -> Array:
        return 1 - smoothstep((time - self.turning[0]) / (self.turning[1] - self.turning[0]))


def build(
    way: Array,
    count: int,
    start: End,
    end: End,
    faces_way: bool = True,
    passes: Array | None = None,
    is_animal: bool = False,
) -> Path:
    """`count` frames along the (n, 2) points of `way`, on a level floor. `passes` gives a frame for each point.

    Unless it `faces_way`, the body turns evenly from one end's heading to the other's, and may go sideways or back.
    """
    time, along = np.arange(count), path_timing.lengths_along(way) + 1e-9 * np.arange(len(way))
    leaving, arriving = start.under_way(time), end.under_way(time[::-1])
    given, cruising = _summed(start.speed * (1 - leaving) + end.speed * (1 - arriving)), _summed(leaving * arriving)
    covered = given + cruising / cruising[-1] * max(along[-1] - given[-1], 1e-9)
    covered /= covered[-1]
    distances = covered * along[-1] if passes is None else np.interp(covered, covered[passes], along)
    points, level = interpolate(along, way, distances), np.zeros(count)
    if not faces_way:
        return Path(points, start.heading + quat.wrap(end.heading - start.heading) * covered, level)
    path = Path(points, path_timing.along_travel(points, start.heading), level)
    ahead = (led(path) if is_animal else path).headings
    ahead = ahead + start.heading + quat.wrap(ahead[0] - start.heading) - ahead[0]
    first, last = start.heading - ahead[0], quat.wrap(end.heading - ahead[-1])
    return Path(points, ahead + first * start.unturned(time) + last * end.unturned(time[::-1]), level)


def _summed(speeds: Array) -> Array:
    return np.concatenate([[0], np.cumsum(speeds[1:] + speeds[:-1]) / 2])
