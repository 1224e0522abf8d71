"""The cost of a correction itself: it should be small, steady and smooth."""

import numpy as np

from ...motion.arrays import Array
from ..kinematics import Unknowns
from ..numerics import spline

STENCILS = np.array([[0, 1, 0], [-1, 1, 0], [0, -1, 1], [1, -2, 1]], float)


def usual(unknowns: Unknowns) -> Array:
    """(3, unknowns): each correction's usual size, the frames for which it lingers, and those that it eases over."""
    table = np.zeros((unknowns.count, 3))
    table[unknowns.root] = (0.03, 5, 5), (0.04, 5, 5), (0.03, 2, 4)
    table[unknowns.hips.columns] = table[unknowns.spine.columns] = 0.1, 5, 5
    table[unknowns.neck.columns] = 0.15, 5, 4
    for turn in (unknowns.tail, *unknowns.wings):
        table[turn.columns] = 0.5, 12, 4
    for shoulder, elbow, wrist in zip(unknowns.shoulders, unknowns.elbows, unknowns.wrists):
        # Holding an arm out to the side is cheap and lingers, so a wide body does that and does not dodge each swing.
        table[shoulder.columns] = (0.1, 10, 4), (0.3, 40, 8), (0.12, 20, 5)
        table[elbow.columns], table[wrist.columns] = (0.12, 10, 4), (0.5, 4, 3)
    table[np.concatenate(unknowns.ankles)] = 0.06, 2, 2
    table[unknowns.heels], table[unknowns.swivels] = (0.35, 1, 2), (0.15, 6, 4)
    return table.T


def cost(unknowns: Unknowns, frames: int) -> Array:
    """The banded matrix of the squares of the control points, of their differences and of their second differences."""
    size, lingers, eases = usual(unknowns)
    steady = (lingers / spline.SPACING) ** 2 / 2
    weights = np.array([np.ones_like(size), steady, steady, (eases / spline.SPACING) ** 4]) * spline.SPACING / size**2
    return spline.stencil_bands(STENCILS, np.broadcast_to(weights, (spline.point_count(frames) - 2, *weights.shape)))
