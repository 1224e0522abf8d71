"""The centre line of a curve object, as its shape keys and modifiers bend it."""

from contextlib import ExitStack

import bpy
import numpy as np

from ...keyframes.bulk import gather
from ...motion.arrays import Array, norm
from ...motion.errors import FootfallError

RESOLUTION = 32  # points to a segment


def polyline(obj: bpy.types.Object) -> Array:
    """The points of a curve with one spline, in its own space and in order. A cyclic one ends on its first point.

    Whatever gives the curve a surface is left out: a bevel, or a modifier such as Screw and those after it.
    """
    spline = obj.data.splines[0]
    with ExitStack() as stack:
        bare = obj.data.copy()
        stack.callback(bpy.data.curves.remove, bare)
        bare.dimensions, bare.bevel_mode, bare.bevel_depth, bare.extrude, bare.offset = "3D", "ROUND", 0, 0, 0
        bare.bevel_object, bare.resolution_u, bare.splines[0].resolution_u = None, RESOLUTION, RESOLUTION
        holder = bpy.data.objects.new(".Footfall", bare)
        stack.callback(bpy.data.objects.remove, holder)
        points = gather(holder.to_mesh().vertices, "co", 3).astype(float)
        if not len(points):
            return points
        # Blender draws a cyclic curve from another place than its first point.
        first_point = np.array((spline.bezier_points or spline.points)[0].co[:3])
        first = int(np.argmin(norm(points - first_point))) if spline.use_cyclic_u else 0
        closed = spline.use_cyclic_u
        if bare.shape_keys or any(modifier.show_viewport for modifier in obj.modifiers):
            bent, closed = _deformed(obj, bare, stack)
            if len(bent) != len(points):
                first = int(np.argmin(norm(bent - points[first])))
            points = bent
    return np.roll(points, -first, 0)[[*range(len(points)), 0]] if closed else points


def _deformed(obj: bpy.types.Object, bare: bpy.types.Curve, stack: ExitStack) -> tuple[Array, bool]:
    """The points of `bare` under the object's modifiers, and whether they close. `stack` removes what is made."""
    scene, shown = bpy.data.scenes.new(".Footfall"), bpy.context.scene
    stack.callback(bpy.data.scenes.remove, scene)
    scene.render.fps, scene.render.fps_base = shown.render.fps, shown.render.fps_base
    duplicate = obj.copy()
    stack.callback(bpy.data.objects.remove, duplicate)
    duplicate.data, duplicate.hide_viewport = bare, False
    scene.collection.objects.link(duplicate)
    while True:
        scene.frame_set(shown.frame_current, subframe=shown.frame_subframe)
        mesh = duplicate.evaluated_get(scene.view_layers[0].depsgraph).to_mesh()
        if (mesh and mesh.edges and not mesh.polygons) or not duplicate.modifiers:
            break
        duplicate.modifiers.remove(duplicate.modifiers[-1])
    points = gather(mesh.vertices, "co", 3).astype(float)
    if (line := _single_line(len(points), [tuple(edge.vertices) for edge in mesh.edges])) is None:
        raise FootfallError(
            f'The modifiers of the curve "{obj.name}" make it several lines, and a path is one. Merge them, or turn '
            "off the modifier that divides it."
        )
    return points[line], len(mesh.edges) == len(points)


def _single_line(count: int, edges: list[tuple[int, ...]]) -> list[int] | None:
    """The vertices in their order along the edges, from the lowest-numbered end. None if they branch or have gaps."""
    neighbours: list[list[int]] = [[] for _ in range(count)]
    for a, b in edges:
        neighbours[a].append(b)
        neighbours[b].append(a)
    if any(len(each) > 2 for each in neighbours):
        return None
    line = [next((vertex for vertex in range(count) if len(neighbours[vertex]) == 1), 0)]
    seen = set(line)
    while ahead := [vertex for vertex in neighbours[line[-1]] if vertex not in seen]:
        line.append(min(ahead))
        seen.add(line[-1])
    return line if len(line) == count else None
