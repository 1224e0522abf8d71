"""Read the dials that the animator has keyed on the scene."""

import bpy
import numpy as np

from ..keyframes import fcurves
from ..keyframes.recipe import Recipe
from ..motion.arrays import Array
from ..motion.dials import DIALS


def keyed(scene: bpy.types.Scene, recipe: Recipe, frames: Array) -> dict[str, Array]:
    """The values on these frames of each dial that has keys, unless the recipe fixes it."""
    curves, found = fcurves.fcurves(scene), {}
    for name in recipe.keyed_dials:
        curve = curves.get((f"footfall.{name}", 0))
        if curve is not None and len(curve.keyframe_points) and not fcurves.is_muted(curve):
            found[name] = np.clip([curve.evaluate(frame) for frame in frames], DIALS[name].least, DIALS[name].most)
    return found
