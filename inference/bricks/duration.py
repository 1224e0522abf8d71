"""How many frames a move needs, by BRICKS' root module."""

from pathlib import Path

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, norm
from ...motion.skeleton import FPS, Clip
from ..runtime import packs
from .shapes import STRIDE, TOKENS

FURTHEST = 2.5  # metres that the module is asked about; a longer way goes on at the pace of the last part of that
PACES = (0.9, 3.5)  # m/s, the least and the most for that


def durations(poses: Clip, pack: Path) -> Array:
    """Frames from each pose to the next, on the model skeleton."""
    network = packs.network(pack, "bricks", "duration.onnx")
    pairs = np.arange(len(poses) - 1)[:, None] + [0, 1]
    travel = np.diff(poses.root, axis=0) * [1, 1, 0]
    distance = np.maximum(norm(travel), 1e-9)

    def median(most: float) -> Array:
        positions = poses.poses.positions[pairs]
        positions[:, 1] -= (travel * np.maximum(1 - most / distance, 0)[:, None])[:, None]
        odds = network({"positions": positions, "headings": quat.heading(poses.rotations[:, 0])[pairs]})[0]
        return np.array([np.interp(0.5, row, (np.arange(TOKENS) + 1.5) * STRIDE) for row in odds.cumsum(1)])

    frames = median(FURTHEST)
    pace = np.clip(FPS / np.maximum(frames - median(FURTHEST - 1), 1e-3), *PACES)
    return frames + np.maximum(distance - FURTHEST, 0) / pace * FPS
