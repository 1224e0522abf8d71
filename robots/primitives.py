"""Boxes and round shapes as triangles. Each is centred on the origin, and a round one lies along Z."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, norm
from .description import Surface

SEGMENTS, RINGS = 12, 4  # round a shape, and from a cap's pole to its rim


def _turned(radii: Array, heights: Array, segments: int = SEGMENTS, phase: float = 0.0) -> Surface:
    """The surface of a profile that runs upwards, turned about Z."""
    angles = phase + np.linspace(0, 2 * np.pi, segments, endpoint=False)
    rings = np.broadcast_arrays(radii[:, None] * np.cos(angles), radii[:, None] * np.sin(angles), heights[:, None])
    grid = np.arange(len(radii) * segments).reshape(-1, segments)
    beside = np.roll(grid, -1, 1)
    lower, upper = np.stack([grid[:-1], beside[:-1], beside[1:]], -1), np.stack([grid[:-1], beside[1:], grid[1:]], -1)
    return Surface(np.stack(rings, -1).reshape(-1, 3), np.concatenate([lower[1:], upper[:-1]]).reshape(-1, 3))


def box(halves: Array) -> Surface:
    cube = _turned(np.sqrt([0, 2, 2, 0]), np.array([-1, -1, 1, 1]), 4, np.pi / 4)
    return replace(cube, points=cube.points * halves)


def cylinder(radius: float, half: float) -> Surface:
    return _turned(radius * np.array([0, 1, 1, 0]), half * np.array([-1, -1, 1, 1]))


def capsule(radius: float, half: float) -> Surface:
    angles = np.linspace(0, np.pi / 2, RINGS)
    radii, heights = radius * np.cos(angles), half + radius * np.sin(angles)
    return _turned(np.concatenate([radii[::-1], radii]), np.concatenate([-heights[::-1], heights]))


def ellipsoid(radii: Array) -> Surface:
    angles = np.linspace(-np.pi / 2, np.pi / 2, 2 * RINGS - 1)
    sphere = _turned(np.cos(angles), np.sin(angles))
    return replace(sphere, points=sphere.points * radii)


def rod(start: Array, end: Array, radius: float) -> Surface:
    return capsule(radius, float(norm(end - start)) / 2).moved(quat.between(Z, end - start), (start + end) / 2)
