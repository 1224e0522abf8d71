"""Cubics through some of a curve's samples. They are Bezier segments whose handles are a third of the way along."""

import numpy as np

from .arrays import Array

PULL = 1e-3  # of a slope towards the samples' own, which settles it where neighbouring samples are kept
SWEEPS = 10


def fit(times: Array, values: Array, kept: Array) -> tuple[Array, Array]:
    """The slopes at the kept samples that best follow the others, and the curve that they give on every sample.

    `values` is (curves, times, channels). `kept` is (curves, times), and includes both ends, which keep their slope.
    """
    flat, flags, clock = values.reshape(-1, values.shape[-1]), kept.ravel(), np.tile(times, len(values))
    knots = np.flatnonzero(flags)
    own = np.gradient(values, times, axis=1, edge_order=2 if len(times) > 2 else 1).reshape(flat.shape)[knots]
    before = np.cumsum(flags) - 1
    after = before + ~flags
    width = (clock[knots[after]] - clock[knots[before]])[:, None]
    share = (clock - clock[knots[before]])[:, None] / np.maximum(width, 1e-9)
    eased = flat[knots[before]] + (flat[knots[after]] - flat[knots[before]]) * share * share * (3 - 2 * share)
    leaving, arriving = width * share * (1 - share) ** 2, -width * share * share * (1 - share)

    def totals(terms: Array) -> Array:
        return np.add.reduceat(terms, knots)

    weight = totals(leaving**2) + np.roll(totals(arriving**2), 1, 0) + PULL
    wanted = totals(leaving * (flat - eased)) + np.roll(totals(arriving * (flat - eased)), 1, 0) + PULL * own
    link, slopes = totals(leaving * arriving), own
    is_end = np.isin(knots % len(times), (0, len(times) - 1))[:, None]
    for _ in range(SWEEPS):
        solved = (wanted - link * np.roll(slopes, -1, 0) - np.roll(link * slopes, 1, 0)) / weight
        slopes = np.where(is_end, own, solved)
    curve = eased + leaving * slopes[before] + arriving * slopes[after]
    return slopes[before].reshape(values.shape), curve.reshape(values.shape)


def worst_between(errors: Array, kept: Array) -> Array:
    """Flags the largest of `errors` between each two kept samples, where it is over one."""
    flat, flags = errors.ravel(), kept.ravel()
    peaks = np.maximum.reduceat(flat, np.flatnonzero(flags))[np.cumsum(flags) - 1]
    return ((flat == peaks) & (flat > 1) & ~flags).reshape(kept.shape)
