"""Cut a mesh into convex solids, which are all that the simulator collides with. Touches no Blender data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from mathutils.geometry import convex_hull_2d

from ..motion.arrays import Array, X, Y, cross, dot, norm, unit
from ..ragdoll.simulator.colliders import Tile

THINNEST = 0.001  # standard metres
BULGE = 0.01  # a solid with no dent deeper than this is taken for convex
DEPTH = 0.15  # of the slab behind each flat patch of a concave mesh
MOST_PIECES = 2000
FINEST_CELL = 0.05
TESTED_FACES = 200
TILE, TILE_CELLS = 2.0, 20
ROLLING = 150  # ground that has more planes than this is sampled on a grid
STEP_FACE = 0.02  # square metres of upright faces, from which a tile would blunt them


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array
    triangles: Array

    @cached_property
    def corners(self) -> Array:
        return self.vertices[self.triangles]

    @cached_property
    def areas(self) -> Array:
        """Each face's normal times its area."""
        corners = self.corners
        return cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2

    @cached_property
    def planes(self) -> Array:
        """A number for each face, which it shares with those in the same plane."""
        normals = unit(self.areas)
        rounded = (np.column_stack([normals, dot(normals, self.corners[:, 0])]) / 0.004).round().astype(np.int64)
        return np.unique(rounded @ 512 ** np.arange(4), return_inverse=True)[1]

    def tree(self) -> BVHTree:
        return BVHTree.FromPolygons(self.vertices.tolist(), self.triangles.tolist(), all_triangles=True)

    @property
    def is_flat(self) -> bool:
        if not len(self.triangles):
            return True
        points = self.vertices[np.unique(self.triangles)]
        points = points - points.mean(0)
        return bool(np.ptp(points @ np.linalg.eigh(points.T @ points)[1][:, 0]) < THINNEST)

    def part(self, faces: Array) -> "Mesh":
        used, triangles = np.unique(self.triangles[faces], return_inverse=True)
        return Mesh(self.vertices[used], triangles.reshape(-1, 3))

    def winding(self, point: Array) -> float:
        """1 inside a closed mesh, -1 if its faces look inwards, and 0 outside."""
        a, b, c = unit(self.corners - point).swapaxes(0, 1)
        return float(np.arctan2(dot(a, cross(b, c)), 1 + dot(a, b) + dot(b, c) + dot(c, a)).sum() / (2 * np.pi))


def _groups(labels: Array) -> list[Array]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _islands(mesh: Mesh) -> list[Array]:
    """The faces of each connected part."""
    labels = np.arange(len(mesh.vertices))
    while np.ptp(corners := labels[mesh.triangles], axis=1).any():
        np.minimum.at(labels, corners.ravel(), np.repeat(corners.min(1), 3))
        while (labels[labels] != labels).any():
            labels = labels[labels]
    return _groups(labels[mesh.triangles[:, 0]])


def _is_closed(mesh: Mesh) -> bool:
    edges = np.sort(np.stack([mesh.triangles, np.roll(mesh.triangles, 1, 1)], -1).reshape(-1, 2), 1).astype(np.int64)
    return bool((np.unique(edges[:, 0] * len(mesh.vertices) + edges[:, 1], return_counts=True)[1] % 2 == 0).all())


def _is_convex(mesh: Mesh) -> bool:
    areas = mesh.areas
    shares = np.cumsum(norm(areas))
    faces = np.unique(np.searchsorted(shares, np.linspace(0.002, 0.998, TESTED_FACES) * shares[-1]))
    normals, points = unit(areas[faces]), mesh.vertices[:: 1 + len(mesh.vertices) // 20_000]
    heights = points @ normals.T - dot(normals, mesh.vertices[mesh.triangles[faces, 0]])
    return bool((np.minimum(heights.max(0), -heights.min(0)) < BULGE).all())


def _patches(mesh: Mesh) -> Iterator[tuple[Array, Array]]:
    """The outline and normal of each flat, convex stretch of faces."""
    corners, areas = mesh.corners, mesh.areas
    normals, sizes = unit(areas), norm(areas)
    waiting = _groups(mesh.planes)
    while waiting:
        faces = waiting.pop()
        normal = normals[faces[np.argmax(sizes[faces])]]
        if len(faces) == 1:
            yield corners[faces[0]], normal
            continue
        side = unit(cross(normal, X if abs(normal[0]) < 0.8 else Y))
        points = mesh.vertices[np.unique(mesh.triangles[faces])]
        flat = (points - points[0]) @ np.array([side, cross(normal, side)]).T
        outline = points[convex_hull_2d(flat.tolist())]
        spokes = outline - outline[0]
        if abs(cross(spokes, np.roll(spokes, -1, 0)).sum(0) @ normal) / 2 <= sizes[faces].sum() * 1.001 + 1e-5:
            turns = norm(cross(unit(outline - np.roll(outline, 1, 0)), unit(np.roll(outline, -1, 0) - outline)))
            yield outline[turns > 1e-3], normal
            continue
        # Cut at the widest gap near the middle, which parts separate patches before it parts neighbours.
        middles = corners[faces].mean(1)
        along = middles[:, np.argmax(np.ptp(middles, axis=0))]
        order = np.argsort(along, kind="stable")
        cut = 1 + int(np.argmax((np.diff(along[order]) + 1e-6) * np.sin(np.pi * np.arange(1, len(faces)) / len(faces))))
        waiting += [faces[order[:cut]], faces[order[cut:]]]


def _slabs(mesh: Mesh, most: int) -> list[Array] | None:
    """A slab behind each patch, which stops short of the mesh's other side. None if they would be too many."""
    if mesh.planes.max(initial=0) > most:
        return None
    tree = mesh.tree()
    slabs: list[Array] = []
    for count, (outline, normal) in enumerate(_patches(mesh)):
        if count >= 3 * most or len(slabs) >= most:
            return None
        spokes = outline - outline[:1]
        if len(outline) < 3 or norm(cross(spokes, np.roll(spokes, -1, 0)).sum(0)) < 2 * THINNEST * norm(spokes).max():
            continue
        through = tree.ray_cast(outline.mean(0) - THINNEST * normal, -normal, DEPTH)[3]
        slabs.append(np.vstack([outline, outline - normal * (DEPTH if through is None else max(through, 0.01))]))
    return slabs


def coarser(mesh: Mesh, cell: float) -> Mesh:
    """With the vertices in each cell of a grid merged."""
    cells = np.unique(np.floor(mesh.vertices / cell), axis=0, return_inverse=True)[1].ravel()
    vertices = np.column_stack([np.bincount(cells, axis) for axis in mesh.vertices.T]) / np.bincount(cells)[:, None]
    triangles = cells[mesh.triangles]
    return Mesh(vertices, triangles[(triangles != np.roll(triangles, 1, 1)).all(1)])


def _near(mesh: Mesh, places: Array, reach: float) -> Array:
    corners, near = mesh.corners[..., :2], np.zeros(len(mesh.triangles), bool)
    low, high = corners.min(1) - reach, corners.max(1) + reach
    for place in np.unique((places[:, :2] * 2).round(), axis=0) / 2:
        near |= ((low < place) & (high > place)).all(1)
    return np.flatnonzero(near)


def _tile(tree: BVHTree, square: Array, bottom: float, top: float) -> Tile | None:
    """None where the ground has two layers. Where a tile reaches past its edge, the ground drops away."""
    xs, ys = ((each + np.linspace(0, 1, TILE_CELLS + 1)) * TILE for each in square)
    down = Vector((0, 0, -1))
    drops = [tree.ray_cast((x, y, top + 1), down)[3] for y in ys.tolist() for x in xs.tolist()]
    heights = np.reshape([bottom if drop is None else top + 1 - drop for drop in drops], (len(ys), len(xs)))
    under = tree.ray_cast((xs.mean(), ys.mean(), bottom - 1), (0, 0, 1))[0]
    if under is not None and heights[TILE_CELLS // 2, TILE_CELLS // 2] - under.z > 0.5:
        return None
    return Tile((square + 0.5) * TILE, TILE, heights)


def _tiles(mesh: Mesh) -> tuple[list[Tile], Array]:
    """A tile for each square of rolling ground, and the faces that are left: those of squares with steps or walls."""
    if mesh.planes.max() < ROLLING:
        return [], np.arange(len(mesh.triangles))
    sizes, tree = norm(mesh.areas), mesh.tree()
    levels = float(mesh.vertices[:, 2].min()), float(mesh.vertices[:, 2].max())
    upright = sizes * (np.abs(mesh.areas[:, 2]) < 0.4 * sizes)
    spans = np.floor(np.hstack([mesh.corners[..., :2].min(1), mesh.corners[..., :2].max(1)]) / TILE).astype(int)
    boxes, box_of = np.unique(spans, axis=0, return_inverse=True)
    upright, left, tiles = np.bincount(box_of.ravel(), upright), np.zeros(len(boxes), bool), []
    for square in np.array(sorted({(x, y) for a, b, c, d in boxes for x in range(a, c + 1) for y in range(b, d + 1)})):
        inside = ((boxes[:, :2] <= square) & (square <= boxes[:, 2:])).all(1)
        if upright[inside].sum() < STEP_FACE and (tile := _tile(tree, square, *levels)):
            tiles.append(tile)
        else:
            left |= inside
    return tiles, np.flatnonzero(left[box_of.ravel()])


def hull(mesh: Mesh) -> Array:
    """Corners whose convex hull is the mesh's, to within its finest detail."""
    points = np.unique(mesh.vertices[np.unique(mesh.triangles)].round(6), axis=0)
    if len(points) <= 300:
        return points
    directions = unit(np.random.default_rng(0).normal(size=(600, 3)))
    return points[np.unique([np.argmax(points @ each) for each in directions])]


def solids(mesh: Mesh, places: Array | None = None, reach: float = 0.0) -> tuple[list[Array], list[Tile], bool]:
    """Convex pieces, tiles of ground, and whether detail had to be given up.

    With `places` the mesh is fixed on the space, and only what is within reach of them is wanted.
    """
    pieces: list[Array] = []
    tiles: list[Tile] = []
    concave = []
    wanted = np.zeros(len(mesh.triangles), bool)
    wanted[slice(None) if places is None else _near(mesh, places, reach)] = True
    for faces in _islands(mesh):
        if not wanted[faces].any():
            continue
        part = mesh.part(faces)
        closed = len(faces) >= 4 and _is_closed(part) and not part.is_flat
        is_room = closed and places is not None and part.winding(places[0]) < -0.5
        if closed and not is_room and len(pieces) < MOST_PIECES // 2 and _is_convex(part):
            pieces.append(hull(part))
            continue
        near = faces[wanted[faces]]
        if not closed and places is not None and len(faces) > ROLLING:
            ground, left = _tiles(mesh.part(near))
            tiles, near = tiles + ground, near[left]
            if not len(near):
                continue
        # A solid that is inside out, or ground whose faces look down, is turned.
        areas = part.areas
        volume, up = (
            dot(areas, part.corners[:, 0] - part.vertices[0]).sum(),
            areas[:, 2].sum() / (norm(areas).sum() + 1e-12),
        )
        turned = volume < 0 and not is_room if closed else up < -0.5 and len(faces) > len(mesh.triangles) / 2
        concave.append(mesh.triangles[near, :: -1 if turned else 1])
    if not concave:
        return pieces, tiles, False
    rest = Mesh(mesh.vertices, np.concatenate(concave)).part(np.arange(sum(map(len, concave))))
    cell, simpler = 0.0, rest
    while (slabs := _slabs(simpler, MOST_PIECES - len(pieces))) is None:
        cell = max(1.4 * cell, FINEST_CELL, float(np.sqrt(2 * norm(rest.areas).sum() / MOST_PIECES)))
        simpler = coarser(rest, cell)
    return pieces + slabs, tiles, cell > 0
