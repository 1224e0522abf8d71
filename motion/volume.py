"""A body's volume: convex shapes that ride on its joints, in standard metres."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Array, norm, unit

# Every shape is bounded by one plane in each of these directions. They include the axes, so a box stays a box.
DIRECTIONS = unit(np.array([each for each in itertools.product(range(-2, 3), repeat=3) if 2 in np.abs(each)], float))
MOST_SLICES = 5
FLAT = 1.5  # a slice this much wider than it is thick gets two spheres
INSET = 0.75  # of its radius, the least that a sphere is set in from the end of its shape
COVERED = 90  # the percentage of a slice's skin that lies inside its sphere


@dataclass(frozen=True, eq=False)
class Shape:
    """One convex part of a body, in its joint's frame."""

    name: str  # the bone that carries it, or the name that a group of loose bones shares
    joint: int
    corners: Array  # (n, 3): the outermost point in each direction
    spheres: Array  # (n, 4): centres and radii that fill the shape, for testing it against other shapes
    loose: bool = False  # hair or cloth: arms keep clear of it, but it cannot hold the body off the ground

    @cached_property
    def planes(self) -> Array:
        """How far the shape extends in each of DIRECTIONS."""
        return (self.corners @ DIRECTIONS.T).max(0)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The centre and the half sizes of the box round it."""
        low, high = self.corners.min(0), self.corners.max(0)
        return (low + high) / 2, (high - low) / 2

    def scaled(self, factor: float) -> "Shape":
        """The shape, resized about its own centre."""
        centre = self.box[0]
        spheres = np.column_stack([centre + (self.spheres[:, :3] - centre) * factor, self.spheres[:, 3] * factor])
        return replace(self, corners=centre + (self.corners - centre) * factor, spheres=spheres)


def enclose(name: str, joint: int, points: Array, loose: bool = False) -> Shape:
    """The convex shape round some points of the skin."""
    return Shape(name, joint, points[np.unique((DIRECTIONS @ points.T).argmax(1))], _spheres(points), loose)


def capsule(name: str, joint: int, start: Array, end: Array, radius: float) -> Shape:
    centres = np.linspace(start, end, int(np.clip(norm(end - start) / radius / 1.5, 1, MOST_SLICES - 1)) + 1)
    corners = np.where((DIRECTIONS @ (end - start) > 0)[:, None], end, start) + DIRECTIONS * radius
    return Shape(name, joint, corners, np.column_stack([centres, np.full(len(centres), radius)]))


def _spheres(points: Array) -> Array:
    """Cut the points into slices along their longest axis, and put a sphere round each slice or each half of one."""
    centre = points.mean(0)
    axes = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, ::-1]
    local = (points - centre) @ axes
    sizes = np.maximum(np.ptp(local, axis=0), 1e-6)
    counts = [int(np.clip(np.ceil(sizes[0] / sizes[2] / 0.6), 1, MOST_SLICES)), 1 + int(sizes[1] > FLAT * sizes[2])]
    cells = ((local - local.min(0)) / sizes * 0.9999)[:, :2] * counts // 1 @ [2, 1]
    spheres = []
    for cell in np.unique(cells):
        own = local[cells == cell]
        middle = (own.min(0) + own.max(0)) / 2
        radius = np.percentile(norm(own - middle), COVERED)
        inset = min(INSET * radius, sizes[0] / 2)  # or the last sphere would make a thick limb longer
        middle[0] = np.clip(middle[0], local[:, 0].min() + inset, local[:, 0].max() - inset)
        spheres.append([*(centre + axes @ middle), radius])
    return np.array(spheres)
