"""Solve symmetric block-banded linear systems in time that is linear in their length."""

import numpy as np

from ...motion.arrays import Array

DENSE = 72  # unknowns, up to which one dense solve is quicker


def solve_pentadiagonal(bands: Array, right: Array) -> Array:
    """Solve A x = `right` for a positive definite A of (n, n) blocks, each (d, d).

    `bands` is (3, n, d, d): `bands[k, i]` is the block in row i and column i + k. `right` and the result are (n, d).
    """
    count, size = right.shape
    if count % 2:
        bands = np.concatenate([bands, np.zeros((3, 1, size, size))], 1)
        bands[0, -1], right = np.eye(size), np.vstack([right, np.zeros(size)])
    # Taken in pairs, the rows make a block-tridiagonal system.
    even, odd = bands[:, ::2], bands[:, 1::2]
    diagonal, upper = np.zeros((2, len(right) // 2, 2 * size, 2 * size))
    first, second = slice(size), slice(size, None)
    diagonal[:, first, first], diagonal[:, second, second] = even[0], odd[0]
    diagonal[:, first, second], diagonal[:, second, first] = even[1], even[1].swapaxes(1, 2)
    upper[:, first, first], upper[:, second, first], upper[:, second, second] = even[2], odd[1], odd[2]
    upper[-1] = 0
    return solve_tridiagonal(diagonal, upper, right.reshape(-1, 2 * size, 1)).reshape(-1, size)[:count]


def solve_tridiagonal(diagonal: Array, upper: Array, right: Array) -> Array:
    """The same for (n, d, d) blocks on the diagonal and above it, of which the last is zero. `right` is (n, d, 1).

    It eliminates all odd rows at once, solves for the even ones in the same way, and substitutes back. That takes a few
    array operations for each halving, where a sweep would take a few for each row.
    """
    count, size = right.shape[:2]
    if count == 1 or count * size <= DENSE:
        whole, rows = np.zeros((count, size, count, size)), np.arange(count)
        whole[rows, :, rows] = diagonal
        whole[rows[:-1], :, rows[1:]], whole[rows[1:], :, rows[:-1]] = upper[:-1], upper[:-1].swapaxes(1, 2)
        return np.linalg.solve(whole.reshape(count * size, -1), right.ravel()).reshape(right.shape)
    odd, inner = count // 2, (count - 1) // 2  # the odd rows, and those of them that have a row after them
    before, after = upper[::2][:odd], upper[1::2]
    solved = np.linalg.solve(diagonal[1::2], np.concatenate([before.swapaxes(1, 2), after, right[1::2]], 2))
    to_previous, to_next = before @ solved, after[:inner].swapaxes(1, 2) @ solved[:inner, :, size:]
    reduced, coupling, wanted = diagonal[::2].copy(), np.zeros_like(upper[::2]), right[::2].copy()
    reduced[:odd] -= to_previous[..., :size]
    reduced[1:] -= to_next[..., :size]
    coupling[:odd] = -to_previous[..., size:-1]
    wanted[:odd] -= to_previous[..., -1:]
    wanted[1:] -= to_next[..., -1:]
    result = np.empty_like(right)
    result[::2] = kept = solve_tridiagonal(reduced, coupling, wanted)
    result[1::2] = solved[..., -1:] - solved[..., :size] @ kept[:odd]
    result[1::2][:inner] -= solved[:inner, :, size:-1] @ kept[1:]
    return result
