"""Make a path for a rig, and key its timing."""

import bpy
import numpy as np

from ...character import bone_map
from ...character.evaluator import stand_in
from ...character.space import motion_space
from ...keyframes import fcurves
from ...motion import quat
from ...motion.arrays import Array
from ...motion.errors import FootfallError
from . import paths

STARTER = np.array([[0, 0, 0], [0, -2, 0], [1.2, -4.5, 0], [1.2, -7, 0]], float)  # standard metres, from the rig's feet


def add(rig: bpy.types.Object, scene: bpy.types.Scene, empty: bool) -> bpy.types.Object:
    """A new curve, which becomes the rig's path. Unless `empty`, it leads away from where the rig stands."""
    with stand_in(rig, scene) as copy:
        frame = copy.sample(np.array([scene.frame_current]))
    space = motion_space(bone_map.analyse(rig).figure, frame, rig.name)
    here = space.figure.body.centre(space.read(frame).poses)[0] * [1, 1, 0]
    points = space.to_world(here + quat.rotate(quat.yaw(space.facing), STARTER))
    path = bpy.data.objects.new(f"{rig.name} Path", bpy.data.curves.new(f"{rig.name} Path", "CURVE"))
    path.data.dimensions, path.location = "3D", points[0]
    if not empty:
        spline = path.data.splines.new("BEZIER")
        spline.bezier_points.add(len(points) - 1)
        for point, place in zip(spline.bezier_points, points - points[0]):
            point.co, point.handle_left_type, point.handle_right_type = place, "AUTO", "AUTO"
    scene.collection.objects.link(path)
    rig.footfall.path = path
    return path


def be_here(path: bpy.types.Object | None, place: Array, frame: int, start: float, end: float) -> float:
    """Key the path's timing so that the character passes `place` on `frame`. Returns the percentage keyed."""
    if path is None or path.type != "CURVE":
        raise FootfallError("The character has no curve to time. Add a path first.")
    expected = (frame - start) / max(end - start, 1)
    points = paths.curve_points(path)[:, :2]
    if len(points) < 2:
        raise FootfallError(f'The curve "{path.name}" has no length. Draw a path in it.')
    path.footfall.progress = 100 * paths.share_nearest(points, place[:2], expected)[0]
    path.keyframe_insert(paths.PROGRESS[0], frame=frame)
    for key in fcurves.fcurves(path)[paths.PROGRESS].keyframe_points:
        if abs(key.co.x - frame) < fcurves.SAME_FRAME:
            key.interpolation = "LINEAR"  # Bezier would ease to a halt at it
    return float(path.footfall.progress)
