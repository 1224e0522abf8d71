"""One Gauss-Newton step: the change to some control points that best meets some linearised residuals."""

import numpy as np

from ...motion.arrays import Array, widen
from . import banded, spline

MOST_ROUNDS = 8
SETTLED = 0.25  # tolerances; a row that is no further than this on the wrong side of zero is not worth another round


def step(
    frames: Array, values: Array, slopes: Array, one_sided: Array, prior: Array, points: Array, free: Array
) -> Array:
    """The change to `points`, which are (control points, columns). Only those flagged `free` move.

    `values` and the (rows, columns) `slopes` are already divided by their tolerances. `prior` is the banded matrix of
    the cost of the correction itself. A one-sided row counts only while it is under zero, so the set of rows that count
    is found by solving again until it stays the same.
    """
    size, present = points.shape[1], np.flatnonzero(widen(free, 2))
    place = np.cumsum(widen(free, 2)) - 1
    first = frames // spline.SPACING
    kept = np.flatnonzero(free[first] | free[first + 1] | free[first + 2])
    kept = kept[np.argsort(first[kept], kind="stable")]

    # The rows are laid out by segment, padded with zeros, so that one matrix product sums each segment's.
    segments, starts, owner = np.unique(first[kept], return_index=True, return_inverse=True)
    slot = np.arange(len(kept)) - starts[owner]
    rows = np.zeros((len(segments), slot.max() + 1, 3 * size))
    weights = spline.WEIGHTS[frames[kept] % spline.SPACING] * free[first[kept, None] + np.arange(3)]
    rows[owner, slot] = (weights[:, :, None] * slopes[kept, None]).reshape(len(kept), -1)
    start, always = np.zeros((*rows.shape[:2], 1)), np.zeros((*rows.shape[:2], 1), bool)
    start[owner, slot, 0], always[owner, slot, 0] = values[kept], ~one_sided[kept]

    base, diagonal, moving = np.zeros((3, len(present), size, size)), np.arange(size), free[present]
    for gap in range(3):
        both = moving & np.append(moving[gap:], np.zeros(gap, bool))
        base[gap][:, diagonal, diagonal] = np.where(both[:, None], prior[gap, present], gap == 0)
    pull, at = -spline.times(prior, points)[present] * moving[:, None], place[segments]

    active = always | (start < 0)
    for _ in range(MOST_ROUNDS):
        counted = (rows * active).swapaxes(1, 2)
        normal, gradient = (counted @ rows).reshape(-1, 3, size, 3, size), (counted @ start).reshape(-1, 3, size)
        bands, right = base.copy(), pull.copy()
        for one in range(3):
            right[at + one] -= gradient[:, one]
            for other in range(one, 3):
                bands[other - one, at + one] += normal[:, one, :, other]
        solved = banded.solve_pentadiagonal(bands, right)
        reached = start + rows @ solved[at[:, None] + np.arange(3)].reshape(len(at), -1, 1)
        wrong = np.where(active, reached, -reached) * ~always
        if wrong.max() < SETTLED:
            break
        active = always | (reached < 0)
    change = np.zeros_like(points)
    change[present] = solved
    return change
