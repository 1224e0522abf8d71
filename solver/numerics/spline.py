"""The form of every correction: a quadratic B-spline over the frames, with a control point on every third."""

import numpy as np

from ...motion.arrays import Array

SPACING = 3
_SHARES = np.arange(SPACING) / SPACING
# For each frame of a segment, the weights of the segment's three control points.
WEIGHTS = np.column_stack([(1 - _SHARES) ** 2 / 2, 0.5 + _SHARES - _SHARES**2, _SHARES**2 / 2])


def point_count(frames: int) -> int:
    return (frames - 1) // SPACING + 3


def evaluate(points: Array, frames: int) -> Array:
    """(frames, n) values from (points, n) control points."""
    windows = np.stack([points[:-2], points[1:-1], points[2:]], 1)
    return (WEIGHTS @ windows).reshape(-1, points.shape[1])[:frames]


def points_under(frames: Array, count: int) -> Array:
    """Flags for the control points that shape any of these frames."""
    flags = np.zeros(count, bool)
    flags[(frames // SPACING)[:, None] + np.arange(3)] = True
    return flags


def stencil_bands(stencils: Array, weights: Array) -> Array:
    """The normal matrix of a weighted sum of squares, for columns that do not affect each other.

    Each of the (m, 3) `stencils` combines three control points in a row. `weights` is (segments, m, n). The result is
    (3, points, n): the matrix's diagonal, and the two bands above it.
    """
    bands = np.zeros((3, len(weights) + 2, weights.shape[2]))
    for first in range(3):
        for second in range(first, 3):
            bands[second - first, first : first + len(weights)] += stencils[:, first] * stencils[:, second] @ weights
    return bands


def times(bands: Array, points: Array) -> Array:
    """The product of such a matrix with control points."""
    product = bands[0] * points
    for gap in (1, 2):
        product[:-gap] += bands[gap, :-gap] * points[gap:]
        product[gap:] += bands[gap, :-gap] * points[:-gap]
    return product
