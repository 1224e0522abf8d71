"""The terms of flight and balance.

Each frame has nine unknowns: a shift of the body, its turn about its centre, and in the air the place of its arc.
"""

from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Array, Z, cross, norm, unit
from ...motion.skeleton import Poses
from ...motion.weight import balance
from ...motion.weight.balance import SIDES, Support
from ...motion.weight.mass import Masses

SHIFT, TURN, ARC = slice(3), slice(3, 6), slice(6, 9)
AXES = np.eye(9)
HERE, BEND = np.array([0.0, 1, 0]), np.array([1.0, -2, 1])


@dataclass(frozen=True, eq=False)
class Rows:
    """Residuals that should be zero. Each depends on its own frame, and on the one before and the one after."""

    frames: Array  # (n,), with none twice
    values: Array  # (n, k)
    slopes: Array  # (n, k, 3, unknowns)

    def over(self, tolerances: Array | float) -> "Rows":
        weights = np.broadcast_to(1 / np.asarray(tolerances), self.values.shape)
        return Rows(self.frames, self.values * weights, self.slopes * weights[..., None, None])


def linear(frames: Array, values: Array, stencil: Array, matrix: Array) -> Rows:
    """For values that are a (k, unknowns) `matrix` times the unknowns, summed over three frames by `stencil`."""
    return Rows(frames, values, np.broadcast_to(matrix[:, None] * stencil[:, None], (*values.shape, 3, len(AXES))))


def _crossing(vectors: Array) -> Array:
    """The matrices that take the cross product of these with another vector."""
    return cross(vectors[..., None, :], np.eye(3)).swapaxes(-1, -2)


def accelerating(frames: Array, centres: Array, wanted: Array, columns: slice) -> Rows:
    """The centre, or its arc, has the `wanted` acceleration, which in the air is gravity."""
    return linear(frames, balance.accelerations(centres)[frames] - wanted, BEND, AXES[columns])


def spinning(frames: Array, masses: Masses, poses: Poses) -> Rows:
    """Angular momentum is the same before and after each frame. So a body that tucks has to spin faster."""
    near, places = np.unique(frames + np.array([[-1], [0], [1]]), return_inverse=True)
    places, poses = places.reshape(3, len(frames)), poses[near]
    momenta, inertias = masses.momentum(poses), masses.inertia(poses)
    inertias, swung = (inertias[1:] + inertias[:-1]) / 2, -_crossing(momenta) / 2
    (before, after, _), slopes = places, np.zeros((len(frames), 3, 3, len(AXES)))
    slopes[:, :, 0, TURN], slopes[:, :, 2, TURN] = inertias[before] - swung[before], inertias[after] + swung[after]
    slopes[:, :, 1, TURN] = swung[after] - inertias[after] - inertias[before] - swung[before]
    return Rows(frames, momenta[after] - momenta[before], slopes)


def standing(frames: Array, support: Support, pull: float, shifts: Array) -> Rows:
    """How far the zero-moment point is outside the support, on its worst side. It is under zero inside."""
    excess = support.excess(pull, shifts)[frames]
    worst, centres = excess.argmax(1), support.centres + shifts
    sides, pushes = SIDES[worst], balance.accelerations(centres)[frames] / pull + Z
    beyond = (centres[frames] * sides).sum(1) - support.bounds[frames, worst]
    by_place = sides * pushes[:, 2:] - (pushes * sides).sum(1)[:, None] * Z
    by_push = (beyond[:, None] * Z - (centres[frames, 2] - support.level[frames])[:, None] * sides) / pull
    slopes = np.zeros((len(frames), 1, 3, len(AXES)))
    slopes[:, 0, :, SHIFT] = by_place[:, None] * HERE[:, None] + by_push[:, None] * BEND[:, None]
    return Rows(frames, excess.max(1, keepdims=True), slopes)


def reaching(frames: Array, hips: Array, ankles: Array, centres: Array, lengths: Array) -> Rows:
    """How much further (frames, feet) hips are from their planted ankles than `lengths`."""
    spans, slopes = hips[frames] - ankles[frames], np.zeros((len(frames), hips.shape[1], 3, len(AXES)))
    slopes[:, :, 1, SHIFT], slopes[:, :, 1, TURN] = (
        unit(spans),
        cross(hips[frames] - centres[frames, None], unit(spans)),
    )
    return Rows(frames, norm(spans) - lengths[frames], slopes)
