"""A path is the curve that the animator sees."""

import bpy
import numpy as np
import pytest
from helpers import data_blocks, heads

from footfall.benchmarks import courses
from footfall.motion.errors import FootfallError
from footfall.scene.following.paths import curve_points


@pytest.fixture
def line(scene):
    """3 m along -Y."""
    return courses.add_curve(np.array([[0.0, 0.0], [0.0, -3.0]]))


def hook(curve, indices):
    bpy.context.scene.collection.objects.link(handle := bpy.data.objects.new("Handle", None))
    modifier = curve.modifiers.new("Hook", "HOOK")
    modifier.object = handle
    modifier.vertex_indices_set(indices)
    return handle


def ends(curve):
    """The first and last points on the ground. Reading them must leave nothing in the file."""
    bpy.context.view_layer.update()
    before = data_blocks()
    points = curve_points(curve)
    assert data_blocks() == before
    return points[[0, -1], :2].round(3).tolist()


def test_the_character_follows_a_hook_and_update_notices_it_move(rig, line):
    handle, bpy.context.view_layer.objects.active = hook(line, [1]), rig
    handle.location.x = 1
    bpy.ops.footfall.follow_path(curve=line.name, frame_start=1, frame_end=91)
    assert heads(rig, [91], ["hips"])[0, 0, 0, :2] == pytest.approx([1, -3], abs=0.15)
    handle.location.x = -1
    bpy.ops.footfall.update()
    assert heads(rig, [91], ["hips"])[0, 0, 0, :2] == pytest.approx([-1, -3], abs=0.15)


def test_a_shape_key_is_obeyed_on_the_current_frame(scene, line):
    line.shape_key_add()
    bend = line.shape_key_add()
    bend.data[1].co.x = 2
    for frame, bend.value in ((1, 0), (11, 0.5)):
        bend.keyframe_insert("value", frame=frame)
    scene.frame_set(11)
    assert ends(line) == [[0, 0], [1, -3]]


def test_a_hidden_and_bevelled_curve_is_bent_but_not_by_a_modifier_that_is_off(line):
    hook(line, [1]).location.x = 2
    line.hide_viewport, line.data.bevel_depth = True, 0.2
    assert ends(line) == [[0, 0], [2, -3]]
    line.modifiers[0].show_viewport = False
    assert ends(line) == [[0, 0], [0, -3]]


def test_a_modifier_that_makes_a_surface_is_left_out(line):
    hook(line, [1]).location.x = 2
    line.modifiers.new("Screw", "SCREW")
    assert ends(line) == [[0, 0], [2, -3]]


def test_an_array_is_followed_if_it_is_one_line(line):
    array = line.modifiers.new("Array", "ARRAY")
    array.relative_offset_displace, array.use_merge_vertices = (0, -1, 0), True
    assert ends(line) == [[0, 0], [0, -6]]
    array.relative_offset_displace = (0, -2, 0)
    with pytest.raises(FootfallError, match="several lines"):
        curve_points(line)


def test_geometry_nodes_are_obeyed(line):
    tree = bpy.data.node_groups.new("Shift", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    source, shift, result = map(tree.nodes.new, ("NodeGroupInput", "GeometryNodeSetPosition", "NodeGroupOutput"))
    shift.inputs["Offset"].default_value = (1, 0, 0)
    tree.links.new(source.outputs[0], shift.inputs[0])
    tree.links.new(shift.outputs[0], result.inputs[0])
    line.modifiers.new("Nodes", "NODES").node_group = tree
    assert ends(line) == [[1, 0], [1, -3]]


def test_a_hooked_circle_keeps_its_first_point_and_its_direction(scene):
    bpy.ops.curve.primitive_bezier_circle_add()
    circle = bpy.context.object
    plain = curve_points(circle)
    hook(circle, list(range(12))).location.x = 5
    np.testing.assert_allclose(curve_points(circle), plain + [5, 0, 0], atol=1e-5)
