"""Compare frame numbers, which Blender stores with rounding error, and relate them to the model's frames."""

import bpy
import numpy as np

from ..motion.arrays import Array
from ..motion.skeleton import FPS
from .fcurves import SAME_FRAME


def scene_rate(scene: bpy.types.Scene) -> float:
    """Model frames to a scene frame."""
    return FPS * scene.render.fps_base / scene.render.fps


def distinct(frames: Array) -> Array:
    frames = np.unique(np.where(np.abs(frames - frames.round()) < SAME_FRAME, frames.round(), frames))
    return frames[np.diff(frames, prepend=-np.inf) > SAME_FRAME]


def among(frames: Array, others: Array) -> Array:
    if not len(others):
        return np.zeros(len(frames), bool)
    return (
        np.abs(others[np.minimum(np.searchsorted(others, frames - SAME_FRAME), len(others) - 1)] - frames) < SAME_FRAME
    )
