"""What the overlays share."""

from collections.abc import Callable

import bpy
import numpy as np
from numpy.typing import ArrayLike

from ..motion.arrays import Array

CREASE = 0.02  # radians between two faces, under which their edge is not drawn


def draw_lines(ends: Array, colours: ArrayLike, width: float) -> None:
    """`ends` is (2 * lines, 3), in the world. `colours` is one colour, or one for each end."""
    import gpu
    from gpu_extras.batch import batch_for_shader

    shader = gpu.shader.from_builtin("POLYLINE_SMOOTH_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
    content = {"pos": ends, "color": np.broadcast_to(colours, (len(ends), 4))}
    gpu.state.blend_set("ALPHA")
    arrays = {name: np.ascontiguousarray(each, np.float32) for name, each in content.items()}
    batch_for_shader(shader, "LINES", arrays).draw(shader)
    gpu.state.blend_set("NONE")


def draw_dots(places: ArrayLike, colour: ArrayLike, size: float) -> None:
    """`size` is in pixels."""
    import gpu
    from gpu_extras.batch import batch_for_shader

    shader = gpu.shader.from_builtin("POINT_UNIFORM_COLOR")
    shader.uniform_float("color", colour)
    gpu.state.point_size_set(size * bpy.context.preferences.system.ui_scale)
    batch_for_shader(shader, "POINTS", {"pos": np.ascontiguousarray(places, np.float32)}).draw(shader)
    gpu.state.point_size_set(1)


def hull_edges(corners: Array) -> Array:
    """The ends of the edges of the convex hull round some points."""
    import bmesh

    solid = bmesh.new()
    try:
        bmesh.ops.convex_hull(solid, input=[solid.verts.new(each) for each in corners])
        creases = [edge for edge in solid.edges if edge.calc_face_angle(0) > CREASE]
        return np.array([vertex.co[:] for edge in creases for vertex in edge.verts]).reshape(-1, 3)
    finally:
        solid.free()


def redraw() -> None:
    for area in (area for window in bpy.context.window_manager.windows for area in window.screen.areas):
        area.tag_redraw()


def cancel(timer: Callable[[], float | None]) -> None:
    if bpy.app.timers.is_registered(timer):
        bpy.app.timers.unregister(timer)
