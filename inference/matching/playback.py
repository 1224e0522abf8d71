"""Turn a chain of matched stretches into one motion that stays on its path."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, norm, smooth
from ...motion.path import Path, smooth_track, turned
from ...motion.skeleton import FPS, Clip
from ...motion.travel import rootspace, spring

HALF_LIFE = 0.1  # seconds
PULL = 0.15  # of the distance that the body travels, how much may be spent on closing in on the path
TURN_PULL = 0.5  # radians, for each metre


def advance(points: Array, headings: Array, travel: Array) -> tuple[Array, Array]:
    """Roots after a step of x, y and turn in their own frames."""
    return points + turned(travel[..., :2], headings), headings + travel[..., 2]


def pulled(points: Array, headings: Array, travel: Array, goal: Path) -> tuple[Array, Array]:
    """Roots drawn towards one frame of the path. A body that is not moving cannot be drawn, or its feet would slide."""
    busy = norm(travel[..., :2]) + 0.25 * np.abs(travel[..., 2])
    miss = goal.points - points
    points = points + miss * np.minimum(1, PULL * busy / np.maximum(norm(miss), 1e-9))[..., None]
    return points, headings + np.clip(quat.wrap(goal.headings - headings), -TURN_PULL * busy, TURN_PULL * busy)


def inertialize(frames: Array, jumps: Array) -> Array:
    """At each jump, carry the old pose and velocity on as an offset that a critically damped spring takes away."""
    pose = slice(0, rootspace.TRAVEL.stop)
    time = np.arange(FPS * 2 // 3)[:, None]
    result = frames.copy()
    for jump in jumps[(jumps >= 2) & (jumps < len(frames) - 1)]:
        before, last, new, following = frames[jump - 2 : jump + 2, pose]
        offset, velocity = 2 * last - before - new, (last - before) - (following - new)
        fading = spring.settle(offset, velocity, HALF_LIFE, time)[0]
        result[jump : jump + len(time), pose] += fading[: len(frames) - jump]
    return result


def play(frames: Array, path: Path) -> Clip:
    """The motion on a level floor. What is left of its distance from the path is spread over the frames that move."""
    travel = frames[:, rootspace.TRAVEL].astype(float)
    wanted = np.column_stack([turned(np.diff(path.points, axis=0), -path.headings[:-1]), np.diff(path.headings)])
    # The body keeps its own quick changes of pace, and takes the slow ones from the path.
    surplus = travel[:-1] - wanted
    drift = np.vstack(
        [np.zeros(3), np.cumsum(np.column_stack([turned(surplus[:, :2], path.headings[:-1]), surplus[:, 2]]), 0)]
    )
    drift -= smooth_track(drift, 14.0)
    drift = smooth(drift / np.sqrt(1 + (drift / [0.1, 0.1, 0.4]) ** 2), 1.0)
    return rootspace.decode(frames, Path(path.points + drift[:, :2], path.headings + drift[:, 2], np.zeros(len(path))))
