"""The ground: a mesh or a collection of them, as heights under points of the motion space."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ..character.armature import skinned_meshes
from ..character.space import MotionSpace
from ..keyframes.bulk import gather
from ..motion.arrays import Array, cross, unit
from ..motion.errors import FootfallError
from ..motion.obstacles import Obstacle
from . import lookup

MAX_TRIANGLES = 10_000_000
STEP_UP = 0.7  # standard metres over the expected level from which a ray is cast
HEADROOM = 1.7
DOWN = (0.0, 0.0, -1.0)


class Terrain:
    """It holds no Blender data, so any thread may ask it for heights."""

    def __init__(self, name: str, vertices: Array, triangles: Array) -> None:
        self.name, self._top = name, float(vertices[:, 2].max()) + 1
        self.obstacle = _steep_faces(name, vertices, triangles)
        self._tree = BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True)

    def _below(self, x: float, y: float, z: float) -> float | None:
        hit = self._tree.ray_cast((x, y, z), DOWN)[0]
        return None if hit is None else hit[2]

    def _near(self, x: float, y: float, z: float) -> float | None:
        height = self._below(x, y, z + STEP_UP)
        return self._below(x, y, self._top) if height is None else height

    def __call__(self, points: Array) -> Array:
        """A foot may swing over the ground's edge. There the point's expected level stands."""
        found = [z if (height := self._near(x, y, z)) is None else height for x, y, z in points.reshape(-1, 3).tolist()]
        return np.array(found).reshape(points.shape[:-1])

    def _start(self, x: float, y: float) -> float:
        """Of the surfaces that there is room to stand on, the nearest to the rig's own floor."""
        surfaces: list[float] = []
        ceiling = np.inf
        while (height := self._below(x, y, min(self._top, ceiling - 1e-3))) is not None and len(surfaces) < 50:
            surfaces += [height] if ceiling - height > HEADROOM else []
            ceiling = height
        return min(surfaces, key=abs, default=0.0)

    def under(self, points: Array, frames: Array) -> Array:
        """Heights along a path, which keeps to its own level under bridges and up stairs."""
        heights = [self._start(*points[0])]
        for (x, y), frame in zip(points.tolist(), frames):
            # A narrow crack between two slabs is no hole.
            tries = (self._near(x + dx, y + dy, heights[-1]) for dx, dy in ((0, 0), (0.05, 0.03), (-0.05, -0.03)))
            if (height := next((each for each in tries if each is not None), None)) is None:
                raise FootfallError(
                    f'The path has no ground from "{self.name}" above or below it on frame {frame:.0f}. '
                    "Extend the ground, or move the path."
                )
            heights.append(height)
        return np.array(heights[1:])


def _steep_faces(name: str, vertices: Array, triangles: Array) -> Obstacle | None:
    """The ground's own walls, which a route keeps away from."""
    corners = vertices[triangles]
    normals = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    steep = triangles[(np.abs(normals[:, 2]) < 0.5) & normals.any(1)]
    return Obstacle(name, vertices, steep) if len(steep) else None


def find(name: str) -> bpy.types.Object | bpy.types.Collection:
    found = lookup.find(bpy.data.objects, name) or lookup.find(bpy.data.collections, name)
    if found is None:
        raise FootfallError(f'There is no object or collection called "{name}". Choose the mesh to walk on.')
    return found


def read(source: bpy.types.Object | bpy.types.Collection, rig: bpy.types.Object, space: MotionSpace) -> Terrain:
    return Terrain(source.name, *triangles(source, rig, space))


def triangles(
    source: bpy.types.Object | bpy.types.Collection, rig: bpy.types.Object, space: MotionSpace
) -> tuple[Array, Array]:
    """Vertices and triangles, as the viewport shows it on the present frame, with modifiers and instances."""
    members = set(source.all_objects if isinstance(source, bpy.types.Collection) else [source]) - set(
        skinned_meshes(rig)
    )
    vertices: list[Array] = []
    faces: list[Array] = []
    count = 0

    def add(obj: bpy.types.Object, matrix: Array) -> None:
        nonlocal count
        if obj.type != "MESH" or not len(obj.data.polygons):
            return
        if sum(len(each) for each in faces) + len(obj.data.loops) - 2 * len(obj.data.polygons) > MAX_TRIANGLES:
            raise FootfallError(f'"{source.name}" has over {MAX_TRIANGLES:,} triangles. Use a simpler copy.')
        matrix = space.parked(matrix)
        vertices.append(space.from_world(gather(obj.data.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]))
        faces.append(gather(obj.data.loop_triangles, "vertices", 3, dtype=np.int32) + count)
        count += len(vertices[-1])

    seen = set()
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if (owner := (instance.parent if instance.is_instance else instance.object).original) in members:
            seen.add(owner)
            add(instance.object, np.array(instance.matrix_world))
    for hidden in sorted(members - seen, key=lambda each: each.name):  # Blender does not evaluate these
        add(hidden, np.array(hidden.matrix_world if hidden.parent else hidden.matrix_basis))
    if not vertices:
        raise FootfallError(f'"{source.name}" has no faces. Choose a mesh, or a collection of meshes.')
    return np.concatenate(vertices), np.concatenate(faces)
