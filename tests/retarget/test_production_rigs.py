"""Control rigs that the writer cannot follow, and what animators do to any rig."""

import bpy
import control_rigs
import numpy as np
import pytest
import rigs
from helpers import (
    WALK,
    all_keys,
    assert_follows,
    assert_same_keys,
    assert_walks_through_keys,
    key,
    keyed_bones,
    places,
    walk,
)

from footfall.benchmarks.measure import track
from footfall.keyframes import fcurves
from footfall.motion.arrays import norm
from footfall.motion.stances import stand

ops = bpy.ops.footfall
SHARED_RIGS = {
    "cloudrig_human": ("RIG-Cloud_Human", {"TORSO-Spine1", "FK-Spine3", "FK-Head", "IK-Foot.L", "POLE-Thigh.R"}),
    "blenrig_biped": ("biped_blenrig", {"master_torso", "spine_3_fk", "head_fk", "sole_ctrl_L", "elbow_pole_R"}),
    "kaiju": ("Armature", {"CTRL_Hips", "CTRL_Arm_L", "DRV_Back_Leg_Ankle_R.002", "DRV_Tail_Base.001"}),
    "dragon": ("Armature", {"DRV_hips", "DRV_BackLowerLeg_L.001", "DRV_FrontUpperLeg_R.001", "DRV_wing_1_L"}),
}


def empty(name, location, parent=None):
    obj = bpy.data.objects.new(name, None)
    obj.location, obj.parent = location, parent
    bpy.context.scene.collection.objects.link(obj)
    return obj


@pytest.mark.parametrize("in_fk", [0.0, 1.0])
def test_a_rig_wired_as_auto_rig_pro_is_keyed_on_the_controls_of_its_mode(scene, walk_file, in_fk):
    rig = control_rigs.auto_rig()
    rigs.scramble(rig, 3, roll=False) if in_fk else None
    for bone in (each for each in rig.pose.bones if "ik_fk_switch" in each):
        bone["ik_fk_switch"] = in_fk
    ops.retarget(filepath=str(walk_file))
    keyed = keyed_bones(rig)
    assert all(rig.pose.bones[name].custom_shape for name in keyed)
    assert in_fk or ({"c_foot_ik.l", "c_leg_pole.r", "c_root_master.x"} <= keyed and "c_thigh_fk.l" not in keyed)
    assert_follows(rig, walk_file)
    rigs.drop_animation(rig)
    assert_walks_through_keys(rig)


def test_an_mmd_model_walks_on_its_d_bones(scene, walk_file):
    rig = control_rigs.mmd_with_d_bones()
    ops.retarget(filepath=str(walk_file))
    assert (
        rig.footfall.roles["shin.L"].bone == "左ひざD"
        and "左足ＩＫ" in keyed_bones(rig)
        and "左足D" not in keyed_bones(rig)
    )
    assert_follows(rig, walk_file)


@pytest.mark.parametrize("name", SHARED_RIGS)
def test_a_studios_rig_follows_a_path_on_its_controls(scene, shared, name):
    bpy.ops.wm.open_mainfile(
        filepath=str(shared / "rigs/production" / f"{name}.blend"), use_scripts=False, load_ui=False
    )
    rig = bpy.context.view_layer.objects.active = bpy.data.objects[SHARED_RIGS[name][0]]
    walk(50, np.outer([0, 1], [0, -1.5]))
    keyed = keyed_bones(rig)
    assert SHARED_RIGS[name][1] <= keyed and not any(rig.data.bones[each].use_deform for each in keyed)
    result = track(rig, 1, 50)
    assert result.measures.slide < 4 and result.measures.lift > 5


def test_fk_controls_that_are_picked_on_a_leg_in_ik_still_move_the_skin(scene):
    rig = rigs.rigify()
    ops.map_rig()
    for part in ("thigh", "shin", "foot"):
        rig.footfall.roles[f"{part}.L"].bone = f"{part}_fk.L"
    walk(60, np.outer([0, 1], [0, -2]))
    assert np.ptp(places(rig, [1, 60], ["DEF-foot.L"])[..., 1]) > 1.5
    assert rig.footfall.roles["shin.L"].bone == "shin_fk.L"


@pytest.mark.parametrize("build", [control_rigs.auto_rig, rigs.rigify])
def test_a_switch_from_ik_to_fk_inside_the_range_does_not_show(scene, build):
    rig = build()
    walk(60, np.outer([0, 1], [0, -2]))
    plain = track(rig, 1, 60).clip.poses.positions
    ops.clear()
    name, switch = ("c_foot_ik.l", "ik_fk_switch") if "c_traj" in rig.pose.bones else ("thigh_parent.L", "IK_FK")
    for frame, value in ((20, 0.0), (30, 1.0)):
        rig.pose.bones[name][switch] = value
        rig.pose.bones[name].keyframe_insert(f'["{switch}"]', frame=frame)
    walk(60)
    switched = track(rig, 1, 60)
    assert norm(switched.clip.poses.positions - plain).max() < 0.03 and switched.measures.slide < 4


def test_a_hand_stays_on_the_empty_that_its_ik_aims_at(scene, rig):
    key(rig, {1: stand(), 40: stand(x=0.1)})
    rail, solver = empty("Rail", (0.35, -0.2, 1.1)), rig.pose.bones["forearm.L"].constraints.new("IK")
    solver.target, solver.chain_count = rail, 2
    ops.inbetween()
    assert norm(places(rig, range(1, 41, 3), ["hand.L"]) - rail.location).max() < 0.002 and not rail.animation_data


@pytest.mark.parametrize("parented", [False, True])
def test_empties_that_the_legs_aim_at_are_keyed_and_cleared(scene, parented):
    rig = rigs.with_ik()
    for constraint in (each for bone in rig.pose.bones for each in bone.constraints):
        for slot in (each for each in ("", "pole_") if getattr(constraint, f"{each}target", None)):
            bone = rig.data.bones[getattr(constraint, f"{slot}subtarget")]
            target = bpy.data.objects.get(bone.name) or empty(bone.name, (0, 0, 0), rig if parented else None)
            target.matrix_basis = bone.matrix_local
            setattr(constraint, f"{slot}target", target)
    foot = bpy.data.objects["Fuß IK links"]
    walk(60, np.outer([0, 1], [0, -2]))
    first = track(rig, 1, 60)
    assert first.measures.good_walk and first.joints[-1, :, 1].max() < -1.5
    walk(60)
    assert norm(track(rig, 1, 60).joints - first.joints).max() < 1e-4
    ops.clear()
    assert not any(len(each.keyframe_points) for each in fcurves.fcurves(foot).values())
    assert norm(np.subtract(foot.location, rigs.ANKLE)) < 1e-5


@pytest.mark.parametrize("build", [control_rigs.auto_rig, lambda: rigs.build(rigs.plain())])
def test_the_animators_look_at_keeps_the_head(scene, build):
    rig = build()
    head, target = rig.pose.bones.get("c_head.x") or rig.pose.bones["Kopf"], empty("Look", (3, -1, 1.5))
    look = head.constraints.new("DAMPED_TRACK")
    look.target, look.track_axis = target, "TRACK_Z"
    walk(60, np.outer([0, 1], [0, -2]))
    scene.frame_set(50)
    assert head.z_axis.angle(target.location - head.head) < 0.01 and track(rig, 1, 60).measures.good_walk


def test_a_hand_that_is_constrained_to_a_prop_for_a_while_stays_on_it(scene):
    rig = control_rigs.auto_rig()
    key(rig, {1: stand(), 60: stand(x=0.1)})
    prop, hold = empty("Prop", (0.3, -0.25, 1.1)), rig.pose.bones["c_hand_ik.l"].constraints.new("COPY_LOCATION")
    hold.target = prop
    for frame, value in ((20, 0), (30, 1)):
        hold.influence = value
        hold.keyframe_insert("influence", frame=frame)
    ops.inbetween()
    assert norm(places(rig, [35, 50], ["hand.l"]) - prop.location).max() < 0.002


def test_kept_arms_in_ik_travel_with_the_body_and_clear_gives_their_keys_back(scene):
    rig = control_rigs.auto_rig()
    for frame, rise in ((1, 0), (20, 0.15), (40, 0)):
        rig.pose.bones["c_hand_ik.l"].location = (0, -0.2, rise)
        rig.pose.bones["c_hand_ik.l"].keyframe_insert("location", frame=frame)

    def reach():
        return norm(np.diff(places(rig, range(1, 61), ["arm_twist.l", "hand.l"]), axis=1))

    before, keys = reach(), all_keys(rig)
    for _ in range(2):
        walk(60, np.outer([0, 1], [0, -2]), parts={"LEGS", "SPINE", "HEAD"})
        assert np.abs(reach() - before).max() < 0.005
    ops.clear()
    assert_same_keys(all_keys(rig), keys)


def test_a_rig_whose_drivers_need_scripts_that_are_off_is_told_so(scene, tmp_path):
    rig = control_rigs.auto_rig()
    key(rig, WALK)
    driver = rig.animation_data.drivers[0].driver
    driver.type, driver.expression = "SCRIPTED", "blend(var)"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "rig.blend"), use_scripts=False)
    before = all_keys(bpy.context.object)
    with pytest.raises(RuntimeError, match="scripts are off"):
        ops.inbetween()
    assert_same_keys(all_keys(bpy.context.object), before)


def test_a_map_in_doubt_stops_until_it_is_accepted(scene):
    from footfall.panels import doubts

    plan = rigs.plain()
    lower = [np.subtract(each, (0, 0, 0.12)) for each in (rigs.COLLAR, rigs.SHOULDER, rigs.ELBOW, rigs.WRIST)]
    rig = rigs.build(plan.chain("Wirbel2", *((f"Zweiter{number} {{s}}", each) for number, each in enumerate(lower))))
    rigs.scramble(rig, 1)
    with pytest.raises(RuntimeError, match="is in doubt"):
        walk(40)
    assert not rig.animation_data and len(doubts.doubtful_bones(rig)) == 6
    ops.accept_map()
    assert walk(40) == {"FINISHED"} and not len(doubts.doubtful_bones(rig))
