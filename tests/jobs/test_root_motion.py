"""Root motion, and actions that depend on no other."""

import bpy
import numpy as np
import pytest
from helpers import WALK, all_keys, assert_same_keys, boxes, key, places, walk

from footfall.motion import quat
from footfall.motion.arrays import norm
from footfall.motion.stances import Stance, stand
from footfall.samples import mannequin

ops = bpy.ops.footfall
FEET = ["foot.L", "foot.R"]


def rooted(name="Target"):
    rig = mannequin.add(bpy.context, name)
    ops.add_root_bone()
    return rig


def root_turn(rig, frame):
    bpy.context.scene.frame_set(frame)
    return np.degrees(quat.heading(np.array(rig.pose.bones["root"].matrix.to_quaternion())))


def turn_on_the_spot(degrees, **arguments):
    guide = bpy.data.objects.new("Guide", None)
    bpy.context.scene.collection.objects.link(guide)
    for frame, angle in ((1, 0), (41, degrees)):
        guide.rotation_euler.z = np.radians(angle)
        guide.keyframe_insert("rotation_euler", frame=frame)
    ops.follow_path(curve=guide.name, frame_start=1, frame_end=41, **{"root_motion": "ROOT"} | arguments)


def test_a_root_bone_is_added_once_and_leaves_the_animation_and_the_mode(rig):
    key(rig, WALK)
    names, before = rig.pose.bones.keys(), places(rig, [1, 40, 91])
    bpy.ops.object.mode_set(mode="POSE")
    ops.add_root_bone()
    assert rig.mode == "POSE" and rig.data.bones["hips"].parent.name == "root"
    assert np.abs(places(rig, [1, 40, 91], names) - before).max() < 1e-5
    with pytest.raises(RuntimeError, match='already has a root bone, "root"'):
        ops.add_root_bone()


@pytest.mark.parametrize("root_motion", ["HIPS", "ROOT", "IN_PLACE"])
def test_a_walk_does_not_inherit_a_turn(scene, root_motion):
    rig = rooted()
    walk(40, np.array([(0, 0), (0, -1.4)]), root_motion=root_motion)
    first, wanted = rig.animation_data.action, places(rig, [30])
    turn_on_the_spot(90, output="ACTION")
    assert abs(root_turn(rig, 41) - 90) < 0.1
    rig.animation_data.action = first
    assert np.abs(places(rig, [30]) - wanted).max() < 1e-5


@pytest.mark.parametrize("takes_off", [False, True])
def test_no_clip_starts_where_the_playhead_left_the_object(rig, scene, walk_file, takes_off):
    rig.location.x, starts = 2, []
    for mode in ("ROOT", "ROOT", "ROOT", "HIPS"):
        ops.retarget(filepath=str(walk_file), root_motion=mode)
        starts.append(places(rig, [1]))
        scene.frame_set(70)
        if takes_off:
            rig.animation_data.action = None
    assert np.abs(np.array(starts) - starts[0]).max() < 1e-4 and abs(starts[0][0, 0, 0] - 2) < 0.01


def test_an_inbetween_with_root_motion_does_not_inherit_a_turn(scene):
    rig = rooted()
    key(rig, WALK)
    ops.inbetween(root_motion="ROOT")
    first, rig.animation_data.action = rig.animation_data.action, None
    turn_on_the_spot(90)
    scene.frame_set(41)
    rig.animation_data.action = first
    assert abs(root_turn(rig, 41)) < 0.01


def test_a_path_in_an_action_of_its_own_takes_nothing_from_the_clip_that_was_playing(scene, walk_file):
    rig, line = rooted(), np.array([(0, 0), (0, -1.4)])
    walk(50, line, output="ACTION")
    alone = places(rig, range(1, 51))
    ops.retarget(filepath=str(walk_file), root_motion="ROOT")
    scene.frame_set(60)
    walk(50, line, output="ACTION")
    assert np.abs(places(rig, range(1, 51)) - alone).max() < 1e-4


@pytest.mark.parametrize("job", ["fix_feet", "ragdoll"])
def test_a_modifier_can_have_an_action_of_its_own(rig, walk_file, job):
    ops.retarget(filepath=str(walk_file))
    old, keys = rig.animation_data.action, all_keys(rig)
    getattr(ops, job)(frame_start=1, frame_end=30, output="ACTION", name="Own")
    assert rig.animation_data.action.name == "Own" and len(all_keys(rig)) >= len(keys)
    rig.animation_data.action = old
    assert_same_keys(all_keys(rig), keys)


def test_a_new_action_takes_along_the_curves_that_its_bake_depends_on(scene):
    rig = rooted()
    key(rig, {1: stand(), 41: stand(y=-0.5)})
    for frame, x in ((1, 0.0), (41, 0.6)):
        rig.pose.bones["root"].location.x = x
        rig.pose.bones["root"].keyframe_insert("location", frame=frame)
    wanted, keys = places(rig, [1, 41]), all_keys(rig)
    ops.inbetween(output="ACTION", name="Aside")
    assert np.abs(places(rig, [1, 41]) - wanted).max() < 1e-4
    ops.clear()
    assert_same_keys(all_keys(rig), keys)


@pytest.mark.parametrize("carrier", ["bone", "object"])
def test_a_sources_root_motion_reaches_the_root_unless_the_hips_are_asked_for(scene, carrier):
    source = rooted("Source") if carrier == "bone" else mannequin.add(bpy.context, "Source")
    key(source, {1: stand(), 31: stand()})
    owner = source.pose.bones["root"] if carrier == "bone" else source
    owner.rotation_mode = "XYZ"
    for frame, amount in ((1, 0), (10, 0), (18, 1), (31, 1)):
        owner.location, owner.rotation_euler = (0.3 * amount, -2 * amount, 0), (0, 0, amount)
        for name in ("location", "rotation_euler"):
            owner.keyframe_insert(name, frame=frame)
    target, frames = rooted(), range(1, 32)
    ops.retarget(source="Source")
    under = places(source, frames, ["hips"]) * [1, 1, 0]
    assert norm(places(target, frames, ["root"]) - under).max() < 0.005 and abs(root_turn(target, 31) - 57.3) < 0.1
    ops.retarget(source="Source", mirror=True)
    assert norm(places(target, frames, ["root"]) - under * [-1, 1, 1]).max() < 0.005 and root_turn(target, 31) < -57
    ops.retarget(source="Source", root_motion="HIPS")
    assert np.abs(places(target, frames, ["root"])).max() < 1e-5


@pytest.mark.parametrize("loop", [False, True])
def test_in_place_leaves_a_lunge_its_planted_foot(rig, loop):
    lunge = Stance(y=-0.3, sink=0.12, feet_ahead=(0.35, -0.3))
    key(rig, {1: stand(), 20: lunge, 30: lunge, 50: stand()})
    ops.inbetween(root_motion="IN_PLACE", loop=loop)
    feet = places(rig, range(1, 51), ["toe.L", "toe.R"])
    assert np.ptp(feet[:, 1, :2], axis=0).max() < 0.02 and np.ptp(feet[:, 0, 1]) > 0.5


def test_taking_up_a_side_on_stance_is_no_turn(rig, scene):
    key(rig, {1: stand(), 30: stand(heading=45)})
    scene.frame_set(30)
    head = rig.pose.bones["head"]
    head.rotation_quaternion = quat.from_axis_angle(np.array([0, 1.0, 0]), np.radians(-45))
    head.keyframe_insert("rotation_quaternion")
    ops.inbetween(root_motion="ROOT")
    scene.frame_set(30)
    assert abs(rig.rotation_euler.z) < 1e-4


def test_turning_and_height_can_be_left_with_the_body(scene):
    rig = rooted()
    turn_on_the_spot(180)
    assert abs(abs(root_turn(rig, 41)) - 180) < 0.1
    wanted = places(rig, [41], FEET)
    turn_on_the_spot(180, root_turn=False)
    assert abs(root_turn(rig, 41)) < 0.1 and np.abs(places(rig, [41], FEET) - wanted).max() < 1e-3
    boxes("Ground", ((-2, -1, -1), (2, 1, 0)), ((-2, -4, -1), (2, -1, 0.15)))
    for root_height in (True, False):
        walk(80, np.array([(0, 0), (0, -2.5)]), root_motion="ROOT", ground="Ground", root_height=root_height)
        root, foot = places(rig, [80], ["root", "foot.L"])[0, :, 2]
        assert abs(root - 0.15 * root_height) < 0.01 and foot > 0.2
