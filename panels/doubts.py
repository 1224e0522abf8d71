"""Mark the bones of a map that is in doubt, in the viewport."""

import bpy
import numpy as np

from ..motion.arrays import Array
from ..operators.base import active_rig
from .drawing import draw_dots, draw_lines

COLOUR = (1.0, 0.25, 0.1, 1.0)


def doubtful_bones(rig: bpy.types.Object | None) -> Array:
    """(bones, 2, 3): their heads and tails in the world."""
    if rig is None:
        return np.zeros((0, 2, 3))
    bones = filter(None, (rig.pose.bones.get(role.bone) for role in rig.footfall.roles if role.doubt))
    return np.array([[rig.matrix_world @ end for end in (each.head, each.tail)] for each in bones]).reshape(-1, 2, 3)


def draw_bones() -> None:
    if bpy.context.space_data.overlay.show_overlays and len(ends := doubtful_bones(active_rig(bpy.context))):
        draw_lines(ends.reshape(-1, 3), COLOUR, 5.0)
        draw_dots(ends[:, 0], COLOUR, 12.0)
