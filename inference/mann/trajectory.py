"""What MANN is told of the path, and the gaits that an animal takes at each speed."""

import numpy as np

from ...motion.arrays import Array, smooth, widen
from ...motion.path import ANIMAL_GAIT_SPEEDS, Path
from ...motion.travel import rootspace

AROUND = np.array([-16, -8, -3, 3, 7, 12, 18, 28])  # frames at which the path is sampled
GAITS_AT = np.array([-8, 0, 8])
GAITS = 4  # stand, and then walk, trot and gallop, or walk, jog and run
WIDTH = 4 * len(AROUND) + GAITS * len(GAITS_AT) + 1
ACTION = slice(WIDTH - 1 - 2 * GAITS, WIDTH)  # what the gate sees of it: the gaits now and soon, and the speed


def stirring(path: Path) -> Array:
    """From 0 to 1: whether the feet have work to do. They start a little before the body, and settle after it."""
    return smooth(widen((path.speeds > 0.05) | (np.abs(np.gradient(path.headings)) > 0.004), 6) * 1.0, 3.0)


def animal_gaits(path: Path) -> Array:
    """(frames, GAITS). A change takes about a stride, so that a steady speed always has one clear gait."""
    moving = smooth(np.eye(GAITS - 1)[np.searchsorted(ANIMAL_GAIT_SPEEDS[1:], smooth(path.speeds, 3.0))], 4.0)
    return np.column_stack([1 - stirring(path), moving * stirring(path)[:, None]])


def describe(path: Path, gaits: Array) -> Array:
    """(frames, WIDTH)."""
    frames = np.arange(len(path))
    places, facings = rootspace.ahead(path, frames, path.points, path.headings, AROUND)
    parts = (places, facings, gaits[np.clip(frames[:, None] + GAITS_AT, 0, len(path) - 1)], path.speeds)
    return np.hstack([part.reshape(len(path), -1) for part in parts]).astype(np.float32)
