"""Small array helpers: vectors over the last axis, signals over the first."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

X, Y, Z = np.eye(3)


def by_component(shape: tuple[int, ...], count: int) -> Array:
    """An empty (*shape, count) array that stores each component in one block, which halves the time of long clips."""
    return np.empty((count, *shape)).transpose(*range(1, len(shape) + 1), 0)


def dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)


def norm(v: Array) -> Array:
    return np.sqrt(dot(v, v))


def unit(v: Array) -> Array:
    """`v` at length one. A zero vector stays zero."""
    return v / np.maximum(norm(v), 1e-12)[..., None]


def cross(a: Array, b: Array) -> Array:
    """As `np.cross`, which is several times slower on small arrays."""
    ax, ay, az, bx, by, bz = a[..., 0], a[..., 1], a[..., 2], b[..., 0], b[..., 1], b[..., 2]
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], -1)


def reject(v: Array, axis: Array) -> Array:
    """The part of `v` at right angles to the unit vector `axis`."""
    return v - axis * dot(v, axis)[..., None]


def smoothstep(x: Array | float) -> Array:
    x = np.clip(x, 0.0, 1.0)
    return x * x * (3 - 2 * x)


def along_frames(weights: Array, like: Array) -> Array:
    """One weight a frame, shaped to broadcast against `like`."""
    return weights.reshape(weights.shape + (1,) * (like.ndim - weights.ndim))


def _padded(signal: Array, reach: int) -> Array:
    return np.concatenate([signal[:1].repeat(reach, 0), signal, signal[-1:].repeat(reach, 0)])


@lru_cache(maxsize=256)
def _gaussian(sigma: float) -> Array:
    reach = int(3 * sigma + 0.5)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return kernel / kernel.sum()


def smooth(signal: Array, sigma: float) -> Array:
    """Gaussian blur over frames, holding the end values."""
    kernel = _gaussian(float(sigma))
    padded = _padded(signal, len(kernel) // 2)
    if signal.ndim == 1:
        return np.correlate(padded, kernel)
    return np.lib.stride_tricks.sliding_window_view(padded, len(kernel), axis=0) @ kernel


def widen(signal: Array, reach: int) -> Array:
    """The largest value within `reach` frames."""
    widest, width = _padded(signal, reach), 1
    while (step := min(width, 2 * reach + 1 - width)) > 0:  # each pass doubles the frames that a value stands for
        widest, width = np.maximum(widest[:-step], widest[step:]), width + step
    return widest


def runs(flags: Array) -> list[tuple[int, int]]:
    """(start, stop) of each stretch of true values; stop is exclusive."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2]))


def bracket(knots: Array, times: Array) -> tuple[Array, Array, Array]:
    """For each time: the knots before and after it, and how far it is between them. Ends are held."""
    after = np.minimum(np.searchsorted(knots, times, side="right"), len(knots) - 1)
    before = np.maximum(after - 1, 0)
    return before, after, np.clip((times - knots[before]) / np.maximum(knots[after] - knots[before], 1e-9), 0, 1)


def interpolate(knots: Array, values: Array, times: Array, ease: bool = False) -> Array:
    """Straight lines between the values, or with `ease` curves that are level at each knot."""
    before, after, share = bracket(knots, times)
    share = along_frames(smoothstep(share) if ease else share, values)
    return values[before] * (1 - share) + values[after] * share


def spline(knots: Array, values: Array, times: Array, clamped: bool = False) -> Array:
    """A cubic through the values, with central differences for slopes. Ends are held. `clamped` never overshoots."""
    if len(knots) < 3:
        return interpolate(knots, values, times, ease=clamped)
    before, after, share = bracket(knots, times)
    slopes = np.gradient(values, knots, axis=0)
    if clamped:
        lines = np.diff(values, axis=0, prepend=values[:1], append=values[-1:]) / along_frames(
            np.diff(knots, prepend=-np.inf, append=np.inf), values
        )
        steepest = 3 * np.minimum(np.abs(lines[:-1]), np.abs(lines[1:])) * (lines[:-1] * lines[1:] > 0)
        slopes = np.clip(slopes, -steepest, steepest)
    s, width = along_frames(share, values), along_frames(knots[after] - knots[before], values)
    blend = s * s * (3 - 2 * s)
    bend = s * (1 - s) * width * (slopes[before] * (1 - s) - slopes[after] * s)
    return values[before] * (1 - blend) + values[after] * blend + bend


def freedom(pinned: Array, reach: float) -> Array:
    """Zero on the pinned frames, rising to one `reach` frames away from them."""
    frames, time = np.flatnonzero(pinned), np.arange(len(pinned))
    if not len(frames):
        return np.ones(len(pinned))
    after = np.minimum(np.searchsorted(frames, time), len(frames) - 1)
    distance = np.minimum(np.abs(frames[after] - time), np.abs(frames[np.maximum(after - 1, 0)] - time))
    return smoothstep(distance / reach)
