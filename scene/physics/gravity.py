"""Read the scene's gravity."""

import bpy

from ...character.space import MotionSpace
from ...motion.skeleton import FPS, GRAVITY

SIZES = (0.15, 8.0)  # of a person; a character outside these is taken to have been imported in other units


def pull(scene: bpy.types.Scene, space: MotionSpace) -> float:
    """Downwards, in standard metres a model frame each frame. So a giant falls slowly for its size."""
    units = scene.unit_settings
    unit, down = 1.0 if units.system == "NONE" else units.scale_length, max(-scene.gravity[2], 0) * scene.use_gravity
    # Blender's default is the same number of units whatever their scale, and stands for the Earth's.
    metres = down if abs(down - GRAVITY) < 1e-3 else down * unit
    size = space.metre * unit
    return float(metres / (size if SIZES[0] < size < SIZES[1] else 1) / FPS**2)
