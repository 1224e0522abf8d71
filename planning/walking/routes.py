"""Build a route: where a body is, and how it faces, on each frame of its way from one place to another."""

from dataclasses import dataclass

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, dot, interpolate, norm, smoothstep, unit
from ...motion.body import Body
from ...motion.path import Path, heading_of
from ...motion.quadruped import led
from ...motion.skeleton import FPS, Clip
from ...motion.travel import path_timing

SHORTEST_WALK = 0.8  # metres
TURNING = 13  # frames that a radian of turning on the spot takes
BRISK = 1.25  # m/s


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
    effort: Array | None = None,
) -> Path:
    """`count` frames along the (n, 2) points of `way`, on a level floor. `passes` gives a frame for each point.

    Unless it `faces_way`, the body turns evenly from one end's heading to the other's, and may go sideways or back.
    `effort` is, for each point, the distance on the level that takes as long as the way there does.
    """
    time, along = np.arange(count), path_timing.lengths_along(way) + 1e-9 * np.arange(len(way))
    leaving, arriving = start.under_way(time), end.under_way(time[::-1])
    given, cruising = _summed(start.speed * (1 - leaving) + end.speed * (1 - arriving)), _summed(leaving * arriving)
    covered = given + cruising / cruising[-1] * max(along[-1] - given[-1], 1e-9)
    covered /= covered[-1]
    effort = along if effort is None else effort
    distances = np.interp(covered, effort / effort[-1] if passes is None else covered[passes], along)
    points, level = interpolate(along, way, distances), np.zeros(count)
    if not faces_way:
        return Path(points, start.heading + quat.wrap(end.heading - start.heading) * covered, level)
    path = Path(points, path_timing.along_travel(points, start.heading), level)
    ahead = (led(path) if is_animal else path).headings
    ahead = ahead + start.heading + quat.wrap(ahead[0] - start.heading) - ahead[0]
    first, last = start.heading - ahead[0], quat.wrap(end.heading - ahead[-1])
    return Path(points, ahead + first * start.unturned(time) + last * end.unturned(time[::-1]), level)


def between(
    body: Body, ends: Clip, way: Array, count: int, passes: Array | None = None, effort: Array | None = None
) -> Path:
    """From one pose to another along `way`: turn towards it, walk it, and turn at the end to match the second pose."""
    ankles, length = ends.poses.positions[:, [leg.end for leg in body.legs], :2], path_timing.lengths_along(way)
    near = interpolate(length + 1e-9 * np.arange(len(way)), way, np.array([0.4, length[-1] - 0.4]))
    directions = unit(np.array([near[0] - way[0], way[-1] - near[1]]))
    striding = np.abs(dot(ankles[:, 0] - ankles[:, 1], directions)) > 0.3
    headings = quat.heading(ends.rotations[:, 0])
    turns = np.abs(quat.wrap(heading_of(directions) - headings))
    # A short way, or one that leaves no time to turn twice, is gone sideways or backwards.
    is_straight = length[-1] < 1.1 * norm(way[-1] - way[0])
    is_short = length[-1] < 1.0 + 0.4 * turns.max() or count < 40 + 25 * turns.max()
    keeps_facing = length[-1] < SHORTEST_WALK or (is_straight and is_short and abs(quat.wrap(np.diff(headings)[0])) < 1)
    # Most of a sharp turn is made on the spot, in time that the walk can spare.
    waits = TURNING * np.maximum(turns - 1.1, 0) * ~striding * (not keeps_facing)
    waits *= np.clip((count - 12 - length[-1] * FPS / BRISK) / max(waits.sum(), 1e-9), 0, 1)
    moving = count - waits.sum()
    start, end = (
        End(
            heading,
            0 if in_stride else min(28, moving / 4.5),
            (0, wait + min(32, moving / 2.4) / (1 + wait / 20)),
            wait=wait,
        )
        for heading, in_stride, wait in zip(headings, striding, waits)
    )
    return build(way, count, start, end, not keeps_facing, passes, effort=effort)


def _summed(speeds: Array) -> Array:
    return np.concatenate([[0], np.cumsum(speeds[1:] + speeds[:-1]) / 2])
