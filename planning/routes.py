"""Make a path fit key poses: bend it through them, and retime it so that the body is there when they are."""

import numpy as np

from ..motion import path_timing, quat
from ..motion.arrays import Array, interpolate, norm, smooth
from ..motion.body import Body
from ..motion.constraints import Proxy
from ..motion.path import Path
from ..motion.request import Keys
from .approach import refuse_too_far

DETOUR = 30  # frames over which a path bends to a key pose that is beside it
FURTHEST = 1.5  # metres from the path


def through(path: Path, keys: Keys) -> Path:
    """The path, bent to pass through the key poses and to face as they do."""
    placed = keys[keys.known[:, -1] & keys.known[:, 0]]
    if not len(placed.frames):
        return path
    turn = np.unwrap(quat.wrap(quat.heading(placed.poses.rotations[:, 0]) - path.headings[placed.frames]))
    misses = np.column_stack([placed.poses.root[:, :2] - path.points[placed.frames], turn])
    time = np.arange(len(path))
    nearest = placed.frames[np.interp(time, placed.frames, np.arange(len(misses))).round().astype(int)]
    left = (np.abs(time - nearest) >= DETOUR) & (norm(path.points - path.points[nearest]) > 0.2)
    knots = np.union1d(placed.frames, time[left])
    values = np.zeros((len(knots), 3))
    values[np.searchsorted(knots, placed.frames)] = misses
    bend = smooth(interpolate(knots, values, time, ease=True), 3.0)
    return Path(path.points + bend[:, :2], path.headings + bend[:, 2], path.heights)


def retimed(path: Path, body: Body, staged: Keys, kept: Array, proxies: list[Proxy]) -> Path:
    """The path with time made for the staged poses. On the frames in `kept`, it stays where it is."""
    along, time = path_timing.lengths_along(path.points), np.arange(len(path))
    wanted = {int(frame): along[frame] for frame in (0, *kept, len(path) - 1)}
    feet = staged.poses.poses.positions[:, [leg.end for leg in body.legs], :2].mean(1)
    for frame, place in zip(staged.frames.tolist(), feet):
        away = norm(path.points - place)
        nearest = int(np.argmin(away + 0.05 * np.abs(along - along[frame])))
        if away[nearest] > FURTHEST:
            raise _nearest(proxies, frame).refusal(frame, "is too far from the path. Move the path nearer to it")
        wanted[frame] = along[nearest]
    pins = np.array(sorted(wanted))
    reached = np.array([wanted[pin] for pin in pins])
    for first, last, distance in zip(pins, pins[1:], np.abs(np.diff(reached))):
        if distance > abs(along[last] - along[first]) + 0.3 and not np.isin([first, last], staged.frames).all():
            refuse_too_far(_nearest(proxies, first if first in staged.frames else last), last, last - first, distance)
    clock = along + 1e-4 * time  # the path's own timing, which is stretched between the pins
    distances = np.interp(clock, clock[pins], reached)
    rests = staged.frames[body.stands(staged.poses.poses)].tolist()
    rests += [end for end in (0, len(path) - 1) if path.speeds[end] < 0.3]
    points = path_timing.travel(path.points, distances, pins, rests)
    covered = np.interp(
        time, pins, reached - np.interp(pins, time, path_timing.lengths_along(points))
    ) + path_timing.lengths_along(points)
    return Path(points, *(smooth(np.interp(covered, along, each), 2.0) for each in (path.headings, path.heights)))


def _nearest(proxies: list[Proxy], frame: int) -> Proxy:
    return min(proxies, key=lambda each: np.abs(each.times - frame).min())
