"""The set: still meshes that a body keeps out of, and other characters on their way. In the motion space."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import quat
from .arrays import Array, norm
from .volume import DIRECTIONS

COARSE = 0.07  # metres between the points that a plan of the floor is made from
MOST_POINTS = 400_000  # of one surface; beyond this they are spaced more widely


@dataclass(frozen=True, eq=False)
class Surface:
    name: str
    vertices: Array
    triangles: Array

    @cached_property
    def bounds(self) -> Array:
        """The low and the high corner of the box round it."""
        return np.array([self.vertices.min(0), self.vertices.max(0)])

    def touches(self, low: Array, high: Array) -> bool:
        return bool((self.bounds[0] <= high).all() and (self.bounds[1] >= low).all())

    def points(self, spacing: float, low: Array, high: Array) -> Array:
        """Points all over the part of it that is inside a box, no further apart than `spacing`."""
        corners, found, count = self.vertices[self.triangles], [np.zeros((0, 3))], 0
        while len(corners := corners[((corners.min(1) <= high) & (corners.max(1) >= low)).all(1)]):
            edges = norm(corners - np.roll(corners, -1, 1))
            is_small = (edges.max(1) <= spacing) | (count + len(corners) > MOST_POINTS)
            found.append(corners[is_small].reshape(-1, 3))
            count += int(is_small.sum())
            # The others are cut across their longest edge.
            order = (edges[~is_small].argmax(1)[:, None] + np.arange(3)) % 3
            first, second, third = np.take_along_axis(corners[~is_small], order[..., None], 1).swapaxes(0, 1)
            middle = (first + second) / 2
            corners = np.concatenate([np.stack([first, middle, third], 1), np.stack([middle, second, third], 1)])
        points = np.concatenate(found)
        return points[((points >= low) & (points <= high)).all(1)]


@dataclass(frozen=True, eq=False)
class Solids:
    """Convex pieces, each bounded by a plane in every one of `normals`."""

    normals: Array  # (directions, 3)
    planes: Array  # (pieces, directions)
    bounds: Array  # (pieces, 2, 3)

    @classmethod
    def around(cls, pieces: list[Array], turn: Array) -> "Solids":
        """From each piece's corners. `turn` is the object's rotation, so that a box stays a box."""
        normals = quat.rotate(turn, DIRECTIONS)
        planes = np.array([(each @ normals.T).max(0) for each in pieces]).reshape(-1, len(normals))
        return cls(normals, planes, np.array([[each.min(0), each.max(0)] for each in pieces]).reshape(-1, 2, 3))


@dataclass(frozen=True, eq=False)
class Obstacle(Surface):
    cut: Callable[[Array], Solids] | None = None  # gives its pieces near some places. The ground has none

    @cached_property
    def _all_points(self) -> Array:
        return self.points(COARSE, *self.bounds)

    def coarse_points(self, low: Array, high: Array) -> Array:
        """As `points`. Those of a thing of a room's size are kept, since it is in many plans of the floor."""
        if norm(np.ptp(self.bounds, axis=0)) > 10:
            return self.points(COARSE, low, high)
        return self._all_points[((self._all_points >= low) & (self._all_points <= high)).all(1)]

    @property
    def is_ground(self) -> bool:
        return self.cut is None


@dataclass(frozen=True, eq=False)
class Passer:
    """Another character."""

    name: str
    places: Array  # (frames, 3): its hips on each of the request's frames
