import bpy
import numpy as np
import pytest
import rigs
from helpers import WALK, all_keys, assert_follows, assert_same_keys, assert_walks_through_keys, heads, key, keyed_bones

from footfall.benchmarks.measure import track
from footfall.motion.arrays import norm
from footfall.motion.stances import stand

TRUNK = {"root", "torso", "hips", "chest", "neck", "head"}
LIMBS = {
    "IK": "shoulder foot_ik toe_ik thigh_ik hand_ik upper_arm_ik",
    "POLE": "shoulder foot_ik toe_ik thigh_ik_target hand_ik upper_arm_ik_target",
    "FK": "shoulder thigh_fk shin_fk foot_fk toe_fk upper_arm_fk forearm_fk hand_fk",
}


@pytest.mark.parametrize("mode", LIMBS)
def test_rigify_is_driven_through_the_controls_of_its_present_mode(scene, walk_file, mode):
    rig = rigs.rigify(mode)
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    assert keyed_bones(rig) == TRUNK | {f"{name}.{side}" for name in LIMBS[mode].split() for side in "LR"}
    assert_follows(rig, walk_file)
    rigs.drop_animation(rig)
    assert assert_walks_through_keys(rig).measures.jitter <= 0.9


@pytest.mark.parametrize("mode", ["IK", "FK"])
def test_rigify_needs_no_names(scene, walk_file, mode):
    rig = rigs.rigify(mode)
    rigs.scramble(rig, 2, roll=False)
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    assert_follows(rig, walk_file)


def test_rigify_keyed_only_on_torso_and_feet_has_no_pop_at_its_keys(scene):
    rig = rigs.rigify()
    for frame, ahead in ((1, 0), (61, -1.6), (121, -3.0)):
        for name in ("torso", "foot_ik.L", "foot_ik.R", "hand_ik.L", "hand_ik.R"):
            bone = rig.pose.bones[name]
            bone.location = (0, ahead, -0.03 * (name == "torso"))
            bone.keyframe_insert("location", frame=frame)
    deforming = [bone.name for bone in rig.data.bones if bone.use_deform]
    before = heads(rig, [1, 61, 121], deforming)
    bpy.ops.footfall.inbetween()
    assert norm(heads(rig, [1, 61, 121], deforming) - before).max() < 1e-4
    result = track(rig, 1, 121)
    assert result.measures.slide <= 4 and result.measures.lift >= 9
    assert norm(np.diff(result.joints[57:64], 2, axis=0)).max() < 0.03


def test_a_scaled_and_keyed_root_control_carries_the_walk(scene):
    rig = rigs.rigify("FK")
    root = rig.pose.bones["root"]
    root.scale = (0.5, 0.5, 0.5)
    key(rig, {1: stand(), 91: stand()})
    for frame, ahead in ((1, 0), (91, -1.6)):
        root.location.y = ahead
        root.keyframe_insert("location", frame=frame)
    bpy.ops.footfall.inbetween()
    assert track(rig, 1, 91).measures.good_walk


@pytest.mark.parametrize("foot_on_control", [False, True])
def test_hand_built_ik_with_poles(scene, walk_file, foot_on_control):
    rig = rigs.with_ik(foot_on_control)
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    assert {"Fuß IK links", "Knie rechts", "Hand IK links"} <= keyed_bones(rig) and "Wade links" not in keyed_bones(rig)
    assert_follows(rig, walk_file)
    rigs.drop_animation(rig)
    assert_walks_through_keys(rig)


@pytest.mark.parametrize("kind", ["LIMIT_ROTATION", "COPY_ROTATION"])
def test_a_constraint_that_defeats_the_bake_is_named(rig, kind):
    key(rig, WALK)
    constraint = rig.pose.bones["shin.L"].constraints.new(kind)
    if kind == "LIMIT_ROTATION":
        constraint.owner_space, constraint.use_limit_x = "LOCAL", True
    else:
        constraint.target = bpy.data.objects.new("Empty", None)
    before = all_keys(rig)
    with pytest.raises(RuntimeError, match=f'"{constraint.name}" on "shin.L"'):
        bpy.ops.footfall.inbetween()
    assert_same_keys(all_keys(rig), before)


def test_a_limb_half_way_between_ik_and_fk_is_named(scene, walk_file):
    rig = rigs.rigify()
    rig.pose.bones["thigh_parent.R"]["IK_FK"] = 0.5
    with pytest.raises(RuntimeError, match=r"\.R\".*fully to IK or FK"):
        bpy.ops.footfall.retarget(filepath=str(walk_file))


def test_ik_on_legs_that_are_straight_at_rest_bends_the_knees_forward(scene, walk_file):
    rig = rigs.with_ik(straight=True)
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    assert_follows(rig, walk_file)
