"""Make a path fit key poses: bend it through them, and retime it so that the body is there when they are."""

from dataclasses import replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Z, interpolate, norm, smooth
from ...motion.body import Body
from ...motion.constraints import Proxy
from ...motion.errors import TooFast
from ...motion.path import Path
from ...motion.request import Keys, Request
from ...motion.skeleton import FPS, Clip
from ...motion.travel import path_timing
from ..reaching.approach import refuse_too_far

DETOUR = 30  # frames over which a path bends to a key pose that is beside it
FURTHEST = 1.5  # metres from the path
BACK_STEP = 0.3  # metres; a pose that is less far behind the last is taken to be level with it
LEAP = 1.0  # metres that keys may be apart whatever the time
ALOFT = 0.12  # metres over the ground, from which a key pose is in the air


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
    values[:, 2] = (
        2 * np.pi * np.round(np.interp(nearest[knots], placed.frames, turn) / (2 * np.pi))
    )  # a spin stays made
    values[np.searchsorted(knots, placed.frames)] = misses
    bend = smooth(interpolate(knots, values, time, ease=True), 3.0)
    return Path(path.points + bend[:, :2], path.headings + bend[:, 2], path.heights)


def retimed(request: Request, body: Body, added: Keys) -> Path:
    """The path with time made for the added poses. It keeps its timing at keys, and at proxies met in passing."""
    path, proxies = request.path, [*request.proxies, *(each.hips for each in request.ghosts)]
    assert path is not None
    passed = (row for each in request.proxies for row in each.rows[[0, -1]])
    kept = [
        *(request.keys.frames if request.keys else []),
        *(row for row in passed if not added.frames[0] <= row <= added.frames[-1]),
    ]
    along, time = path_timing.lengths_along(path.points), np.arange(len(path))
    wanted = {int(frame): along[frame] for frame in (0, *kept, len(path) - 1)}
    feet = added.poses.poses.positions[:, [leg.end for leg in body.legs], :2].mean(1)
    for frame, place in zip(added.frames.tolist(), feet):
        away = norm(path.points - place)
        nearest = int(np.argmin(away + 0.05 * np.abs(along - along[frame])))
        if away[nearest] > FURTHEST:
            raise _nearest(proxies, frame).refusal(frame, "is too far from the path. Move the path nearer to it")
        wanted[frame] = along[nearest]
    pins = np.array(sorted(wanted))
    reached = np.array([wanted[pin] for pin in pins])
    reached = np.maximum.accumulate(reached) if (np.diff(reached) > -BACK_STEP).all() else reached
    for first, last, distance in zip(pins, pins[1:], np.abs(np.diff(reached))):
        if distance > abs(along[last] - along[first]) + 0.3 and not np.isin([first, last], added.frames).all():
            refuse_too_far(_nearest(proxies, first if first in added.frames else last), last, last - first, distance)
    clock = along + 1e-4 * time  # the path's own timing, which is stretched between the pins
    distances = np.interp(clock, clock[pins], reached)
    rests = added.frames[body.stands(added.poses.poses)].tolist()
    rests += [end for end in (0, len(path) - 1) if path.speeds[end] < 0.3]
    points = path_timing.travel(path.points, distances, pins, rests)
    covered = np.interp(
        time, pins, reached - np.interp(pins, time, path_timing.lengths_along(points))
    ) + path_timing.lengths_along(points)
    return Path(points, *(smooth(np.interp(covered, along, each), 2.0) for each in (path.headings, path.heights)))


def refuse_too_fast(body: Body, keys: Keys) -> None:
    """Refuse two keys that are further apart than anyone could run in the time, with a margin for cartoons."""
    placed, gain = keys[keys.known[:, -1]], path_timing.ANIMAL_SPEED if body.is_animal else 1.0
    distances, frames = norm(np.diff(placed.poses.root[:, :2], axis=0)), np.diff(placed.frames)
    # Keys on neighbouring frames leave nothing to generate, so a cut from one place to another is let through.
    for gap in np.flatnonzero((distances > LEAP + 2 * gain * path_timing.FASTEST * frames / FPS) & (frames > 2))[:1]:
        needed = distances[gap] / (gain * path_timing.SPRINT) * FPS
        raise TooFast(int(placed.frames[gap]), int(placed.frames[gap + 1]), float(distances[gap]), float(needed))


def over_ground(clip: Clip, body: Body, request: Request) -> Clip:
    """A clip that was made between keys on the level, raised and lowered with the ground that it crosses."""
    if request.ground is None or request.keys is None or request.path is not None:
        return clip
    whole, rise = request.keys[request.keys.whole], np.zeros(len(clip))
    soles = body.soles(whole.poses.poses).reshape(len(whole.frames), -1, 3)
    stood, aloft = soles[..., 2].min(1), (soles[..., 2] - request.ground(soles)).min(1) > ALOFT
    levels = request.ground(np.column_stack([clip.root[:, :2], np.interp(np.arange(len(clip)), whole.frames, stood)]))
    # On the way to or from a pose in the air, the ground below has no say in the body's height.
    walked = np.isin(np.arange(len(aloft) - 1), [np.searchsorted(whole.frames, each.end) - 1 for each in request.walks])
    for gap in np.flatnonzero(~(aloft[:-1] | aloft[1:] | walked)):
        frames = slice(whole.frames[gap], whole.frames[gap + 1] + 1)
        smoothed = smooth(levels[frames], 5.0)
        rise[frames] = smoothed - np.linspace(smoothed[0], smoothed[-1], len(smoothed))
    return replace(clip, root=clip.root + rise[:, None] * Z)


def _nearest(proxies: list[Proxy], frame: int) -> Proxy:
    return min(proxies, key=lambda each: np.abs(each.times - frame).min())
