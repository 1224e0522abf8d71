"""Tell from a motion where its floor is and when its feet are planted."""

import numpy as np

from .arrays import Array, norm, runs, smooth, widen
from .body import Body
from .skeleton import FPS, Poses

STILL = 0.22  # m/s: a sole slower than this is planted, on a body that is not travelling
ROLL = 0.03  # a heel or ball this far over the foot's other end has left the ground
NEAR_FLOOR = 0.05
BESIDE = 3  # frames from a plant, within which a key fixes its end


def speeds(points: Array) -> Array:
    """Metres a second, taking the slower of the step before and the step after each frame."""
    if len(points) < 2:
        return np.zeros(points.shape[:-1])
    steps = norm(np.diff(points, axis=0)) * FPS
    return np.minimum(np.concatenate([steps[:1], steps]), np.concatenate([steps, steps[-1:]]))


def tidy(flags: Array, shortest_gap: int = 3, shortest_run: int = 2) -> Array:
    """Close brief gaps, then drop brief runs. Those at either end may be longer than they look, and stay."""
    flags = flags.copy()
    for value, shortest in ((False, shortest_gap), (True, shortest_run)):
        for start, stop in runs(flags == value):
            if stop - start < shortest and start > 0 and stop < len(flags):
                flags[start:stop] = not value
    return flags


def anchors(keyed: Array, start: int, stop: int) -> Array:
    """Flags for the frames of a plant that must stay as they are: its keys, and an end that has a key just beyond it.

    From such a key there is no time to ease a correction in, and the limb would jump.
    """
    flags = keyed[start:stop].copy()
    flags[0] |= keyed[max(start - BESIDE, 0) : start].any() and not flags[: BESIDE + 1].any()
    flags[-1] |= keyed[stop : stop + BESIDE].any() and not flags[-BESIDE - 1 :].any()
    return flags


def detect(body: Body, poses: Poses, slip: float = 0.16) -> Array:
    """(frames, feet, 2) flags for heel and ball. Height over the floor is not used, so stairs and boxes count.

    A planted foot may move at the share `slip` of the body's speed.
    """
    soles = body.soles(poses)
    travel = smooth(speeds(body.centre(poses) * [1, 1, 0]), 3.0)
    slow = speeds(soles) < (STILL + slip * travel)[:, None, None]
    low = soles[..., 2] < soles[..., 2].min(-1, keepdims=True) + ROLL
    contacts = np.zeros_like(low)
    for foot in range(len(body.legs)):
        planted = tidy((slow & low)[:, foot].any(-1))
        # A foot that pauses at the top of a kick is slow too, but not for long, and far over the other foot.
        over = soles[:, foot, :, 2].min(-1) - soles[..., 2].min((1, 2))
        for start, stop in runs(planted):
            if stop - start < 8 and over[start:stop].min() > 0.08:
                planted[start:stop] = False
        contacts[:, foot] = low[:, foot] & planted[:, None]
    return contacts


def floor(body: Body, poses: Poses, contacts: Array) -> Array:
    """The floor's height on each frame. It is level, unless the feet hardly ever rest on it.

    Capture from video drifts up and down, and a treadmill's feet never stop. There it follows the lowest sole.
    """
    if contacts.any((1, 2)).mean() > 0.35:
        return np.full(len(poses), _level_floor(body, poses, contacts))
    lowest = body.soles(poses)[..., 2].min((1, 2))
    return smooth(widen(-widen(-lowest, FPS // 2), FPS // 2), 3.0)


def _level_floor(body: Body, poses: Poses, contacts: Array) -> float:
    """The level of the lowest footholds that the motion uses for a fair share of its time."""
    lowest = body.soles(poses)[..., 2].min(-1)
    planted = contacts.any(-1)
    support = np.where(planted, lowest, np.inf).min(1)[planted.any(1)]
    return float(np.median(support[support < np.percentile(support, 10) + NEAR_FLOOR]))
