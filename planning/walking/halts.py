"""Stand the body where its path is at rest. Told only that it stays in one place, a network lets it sink to a seat."""

from itertools import accumulate

import numpy as np

from ...motion.arrays import Array, norm, runs
from ...motion.body import HUMAN
from ...motion.path import Path
from ...motion.request import Keys
from ...motion.stances import pose, stand
from ..gaps import with_waits

SHORTEST = 24  # frames at rest that count as a halt
SETTLING = 6  # frames at each end of one that are left for the last step and the first
CLEAR = 30  # frames on either side of the animator's keys in one that are left to the engine
SLOWEST, SLOWEST_TURN = 0.15, 0.01  # m/s, and radians a frame, under which a body stands between its steps
SMALLEST_STEP = np.array([0.07, 0.07, 0.5])  # metres along the ground, and radians


def turning_on_the_spot(path: Path) -> Array:
    return (path.speeds < SLOWEST) & (np.abs(np.gradient(path.headings)) > SLOWEST_TURN)


def with_stands(keys: Keys | None, path: Path, apart: int) -> Keys:
    """The keys, with whole poses at the path's ends, and through each halt at most so many frames apart."""
    track = np.column_stack([path.points, path.headings])
    ends = np.setdiff1d([0, len(path) - 1], [] if keys is None else keys.frames[keys.whole])
    found = keys if keys is not None and not len(ends) else _stands(ends, track[ends]).beside(keys)
    for start, stop in runs((path.speeds < SLOWEST) & ~turning_on_the_spot(path)):
        if stop - start >= SHORTEST:
            for held in _through(keys, track, start + SETTLING, stop - 1 - SETTLING, apart):
                found = found.beside(held)
    return found


def _through(keys: Keys | None, track: Array, first: int, last: int, apart: int) -> list[Keys]:
    """Poses for one halt. It is the animator's from their first key in it to their last, and a keyed stand is held."""
    own = keys and keys[(keys.frames > first - CLEAR) & (keys.frames < last + CLEAR)]
    if own is None or not len(own.frames):
        frames = _spread(first, last, apart)
        return [_stands(frames, _settled(track[frames]))]
    found = [with_waits(own)] if own.whole.sum() > 1 else []
    for row, start, end in ((0, first, own.frames[0] - CLEAR), (-1, own.frames[-1] + CLEAR, last)):
        if end >= start:
            frames = _spread(start, end, apart)
            nearest = own[np.full(len(frames), row)]
            is_held = nearest.whole & HUMAN.stands(nearest.poses.poses)
            is_held &= norm((track[frames] - track[nearest.frames]) / SMALLEST_STEP) < 1
            held = Keys.whole_poses(frames, nearest.poses)
            found.append(held if is_held.all() else _stands(frames, _settled(track[frames])))
    return found


def _spread(first: int, last: int, apart: int) -> Array:
    return np.linspace(first, last, -((first - last) // apart) + 1).round().astype(int)


def _settled(places: Array) -> Array:
    """Without the moves that are too small to take a step for."""
    return np.array([*accumulate(places, lambda last, new: last if norm((new - last) / SMALLEST_STEP) < 1 else new)])


def _stands(frames: Array, track: Array) -> Keys:
    return Keys.whole_poses(frames, pose([stand(x, y, np.degrees(heading)) for x, y, heading in track]))
