"""A character has a volume: its skin stays out of itself and the ground, and keys still win."""

import re
from dataclasses import replace

import bpy
import numpy as np
import pytest
import rigs
from helpers import WALK, all_keys, assert_same_keys, boxes, key, key_clips, walk, with_wrists

from footfall.benchmarks import courses
from footfall.benchmarks.measure import track
from footfall.benchmarks.skin import Skin
from footfall.inference import dispatch
from footfall.motion import quat
from footfall.motion.arrays import X, Z, norm
from footfall.motion.body import HUMAN
from footfall.motion.stances import Stance, crouch, in_air, pose, stand
from footfall.panels import body as body_panel

ops = bpy.ops.footfall
# The most cuts and cm under the floor that each may have.
BIPEDS = {
    "biped_rocketbox.fbx": (0.05, 1.5),
    "unreal_bot.glb": (0.05, 1.5),
    "godette.vrm": (0.05, 4),
    "kaykit_rogue.glb": (0.25, 4),
}


def widen_hips(rig, factor=2.2):
    mesh = rig.children[0]
    hips = mesh.vertex_groups["hips"].index
    for vertex in (each for each in mesh.data.vertices if each.groups[0].group == hips):
        vertex.co.x *= factor


def wrists_apart(rig, last):
    joints = track(rig, 1, last).joints
    return norm(joints[:, 4] - joints[:, 5])


@pytest.mark.parametrize("name", BIPEDS)
def test_other_peoples_characters_do_not_cut_themselves(scene, shared, accad, name):
    rig, (cuts, under) = rigs.imported(shared / "rigs" / name), BIPEDS[name]
    rigs.drop_animation(rig)
    walk(120, courses.s_curve(4.8) * track(rig, 1, 1).space.metre)
    assert track(rig, 1, 120).measures.good_walk
    generated = Skin(rig).measure(range(1, 121, 4))
    ops.retarget(filepath=str(accad / "Male1_B3_Walk.bvh"))
    for found in (generated, Skin(rig).measure(range(1, 121, 4))):
        assert found.cuts <= cuts and found.under <= under


def test_a_wide_body_holds_its_arms_out_steadily(rig):
    widen_hips(rig)
    walk(150, courses.straight(6), avoid=False)
    assert Skin(rig).measure(range(1, 151, 3)).cuts > 0.3
    plain = track(rig, 1, 150)
    walk(150, courses.straight(6))
    clear = track(rig, 1, 150)
    assert Skin(rig).measure(range(1, 151, 3)).cuts == 0 and clear.measures.good_walk
    held_out = (clear.joints - plain.joints)[30:120, 4, 0]
    assert held_out.min() > 0.5 * held_out.max() > 0.01


def test_a_part_can_be_scaled_or_switched_off(rig):
    widen_hips(rig)
    ops.fit_body()
    apart = []
    for enabled, scale in ((False, 1), (True, 1), (True, 1.3)):
        rig.footfall.body_parts["hips"].enabled, rig.footfall.body_parts["hips"].scale = enabled, scale
        walk(90, courses.straight(3))
        apart.append(wrists_apart(rig, 90).mean())
    assert np.diff(apart).min() > 0.05
    ops.fit_body()
    assert rig.footfall.body_parts["hips"].scale == pytest.approx(1.3)


def test_a_body_with_every_part_off_still_walks(rig):
    ops.fit_body()
    for part in rig.footfall.body_parts:
        part.enabled = False
    key(rig, {**WALK, 120: crouch(y=-3)})
    ops.inbetween()
    assert track(rig, 1, 91).measures.good_walk


def test_the_overlay_wraps_the_skin(rig):
    key(rig, {1: crouch(x=2)})
    bpy.context.scene.frame_set(1)
    ops.fit_body()
    body_panel.refresh()
    ends, skin = np.concatenate([each for each, _ in body_panel.outlines(bpy.context)]), Skin(rig).points()
    assert np.abs([ends.min(0) - skin.min(0), ends.max(0) - skin.max(0)]).max() < 0.02


def test_hands_go_round_the_body(rig):
    behind, ahead = (with_wrists(stand(), (0.17, y, 1.0), (-0.17, y, 1.0)) for y in (0.27, -0.3))
    key_clips(rig, {1: behind, 10: behind, 34: ahead, 44: ahead})
    ops.inbetween()
    assert Skin(rig).measure(range(1, 45)).cuts == 0


def test_contact_that_is_keyed_stays(rig):
    folded = with_wrists(stand(), (-0.1, -0.11, 1.2), (0.1, -0.12, 1.12))
    key_clips(rig, {1: folded, 60: folded})
    ops.inbetween()
    found = track(rig, 1, 60).clip
    chest, wrists = found.skeleton.index("chest"), [arm.end for arm in HUMAN.arms]
    away = found.poses.positions[:, wrists] - found.poses.positions[:, [chest]]
    assert np.ptp(quat.rotate(quat.inv(found.poses.rotations[:, [chest]]), away), axis=0).max() < 0.02


def test_a_key_pose_inside_the_body_or_the_floor_is_kept_and_named(rig, capfd):
    key_clips(rig, {1: pose([stand()]), 30: with_wrists(stand(), (0.02, 0, 1.2)), 60: pose([stand()])})
    keyed = track(rig, 30, 30).joints
    ops.inbetween()
    assert re.search(r"left (hand|forearm) is inside the body by \d+ cm on frame 30", capfd.readouterr().out)
    assert norm(track(rig, 30, 30).joints - keyed).max() < 1e-4


def test_a_body_that_lies_down_and_gets_up_stays_on_the_floor(rig):
    lying = pose([stand()]).moved(quat.from_axis_angle(-X, np.pi / 2), 0 * Z)
    key_clips(rig, {1: lying})
    bpy.context.scene.frame_set(1)
    lying = lying.moved(quat.IDENTITY, [0, -0.4, -Skin(rig).points()[:, 2].min()])
    key_clips(rig, {1: pose([stand()]), 75: lying, 100: lying, 175: pose([stand()])})
    ops.inbetween()
    skin, lowest = Skin(rig), []
    for frame in range(1, 176, 2):
        bpy.context.scene.frame_set(frame)
        lowest.append(skin.points()[:, 2].min())
    assert -0.02 < min(lowest) and max(lowest) < 0.03


def test_a_jump_from_a_box_falls_into_its_landing(rig):
    boxes("Ground", ((-1, -0.25, 0), (1, 1, 1)), ((-1, -4, -0.1), (1, 1, 0)))
    high = {1: stand(), 20: crouch(), 31: in_air(y=-0.4, height=0.2)}
    shot = {frame: replace(each, rise=each.rise + 1) for frame, each in high.items()}
    key(rig, shot | {47: crouch(y=-1.1), 72: stand(y=-1.1)})
    ops.inbetween(ground="Ground")
    assert np.diff(track(rig, 1, 72).joints[:, 0, 2]).max() < 0.08


def test_bricks_sets_off_without_a_hop(rig):
    walk(300, courses.straight(12), engine="BRICKS")
    assert np.ptp(track(rig, 1, 300).joints[:, 0, 2]) < 0.08


def test_fix_feet_moves_the_arms_only_if_they_cut_the_body(rig):
    def arm_keys():
        return {address: keys for address, keys in all_keys(rig).items() if "upper_arm" in address[0]}

    key(rig, {1: Stance(arms_out=(14, 14)), 40: Stance(arms_out=(14, 14), sink=0.02)})
    before = arm_keys()
    ops.fix_feet()
    assert_same_keys(arm_keys(), before)
    ops.clear()
    widen_hips(rig)
    ops.fix_feet()
    assert Skin(rig).measure(range(1, 41, 3)).cuts == 0
    ops.clear()
    assert_same_keys(arm_keys(), before)


def test_a_mesh_with_no_weights_is_named(rig, capfd):
    boxes('Cape "red"', ((0, 0, 1), (0.1, 0.1, 1.1))).modifiers.new("Armature", "ARMATURE").object = rig
    walk(90)
    assert '"Cape "red"" has no weights' in capfd.readouterr().out
    assert track(rig, 1, 90).measures.good_walk


@pytest.mark.parametrize(("bone", "scale"), [("thigh", (1, 1.25, 1)), ("hips", (1.3, 1, 1)), ("shin", (1, 0.8, 1))])
def test_feet_stay_planted_under_a_bone_that_is_scaled_along_one_axis(rig, bone, scale):
    for each in (one for one in rig.pose.bones if one.name.startswith(bone)):
        each.scale = scale
    walk(120)
    found = track(rig, 1, 120)
    assert found.measures.good_walk and found.measures.slide < 1.5 and found.soles[..., 2].min() > -0.005


def test_the_engine_runs_once(rig, monkeypatch):
    calls, real = [], dispatch.generate
    monkeypatch.setattr(dispatch, "generate", lambda *given, **named: calls.append(1) or real(*given, **named))
    key(rig, {1: stand()})
    ops.add_proxy(part="HAND_R", frame=90, location=(0, -2, 0.4))
    ops.add_proxy(part="HAND_L", frame=200, location=(2, -2, 1.4))
    ops.inbetween()
    assert len(calls) == 1
