"""What the sidebar's own buttons do."""

import bpy
import numpy as np
from helpers import boxes, key, walk

from footfall.motion.stances import stand
from footfall.operators import base
from footfall.panels import menu
from footfall.samples import mannequin
from footfall.scene.following import styles

ops = bpy.ops.footfall


def test_jumping_goes_from_key_pose_to_key_pose_past_generated_keys(scene, rig):
    key(rig, {1: stand(), 20: stand(y=-0.4), 45: stand(y=-1)})
    ops.soften_key(frame=20)
    ops.inbetween()
    visited = []
    for is_next in (True, True, True, False):
        ops.jump_to_key_pose(next=is_next)
        visited.append(scene.frame_current)
    assert visited == [20, 45, 45, 20]


def test_the_last_character_stays_in_hand_unless_anothers_skin_is_chosen(scene, rig):
    other = mannequin.add(bpy.context)
    assert base.active_rig(bpy.context) == other
    for active, expected in ((boxes("Crate", ((0, 0, 0), (1, 1, 1))), other), (rig.children[0], rig)):
        bpy.context.view_layer.objects.active = active
        assert base.rig_in_hand(bpy.context) == expected


def test_the_chosen_style_is_keyed_on_the_path_and_removed(scene, rig):
    walk(30, np.outer([0, 1], [0, -1]))
    rig.footfall.path = path = bpy.data.objects["Course"]
    for frame, style in ((1, "NEUTRAL"), (20, "ZOMBIE")):
        scene.frame_set(frame)
        scene.footfall.style = style
        ops.key_style()
    assert styles.keyed(path, 1, 30)[[0, -1]].tolist() == ["NEUTRAL", "ZOMBIE"]
    ops.key_style(remove=True)
    assert styles.keyed(path, 1, 30) is None


def test_the_demo_hides_the_start_up_cube_and_no_other(scene):
    for place, is_hidden in (((3, 0, 0), False), ((0, 0, 0), True)):
        bpy.ops.mesh.primitive_cube_add(location=place)
        cube = bpy.context.object
        ops.add_demo(shot="POSES")
        assert cube.hide_get() == is_hidden
        bpy.data.objects.remove(cube)


def test_every_command_of_the_menu_exists():
    assert {name for group in menu.GROUPS for name in group} <= set(dir(ops))
