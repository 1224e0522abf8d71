"""Life, the dials of a walk, timing marks and fingers, on the baked rig."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from helpers import WALK, all_keys, assert_same_keys, key, keyed_bones, places, walk

from footfall.benchmarks.measure import track
from footfall.keyframes import fcurves, records
from footfall.motion.stances import Stance, stand
from footfall.samples import mannequin

ops = bpy.ops.footfall
STRAIGHT = np.array([(0, 0), (0, -3), (0, -7.0)])
POINTING = Stance(arms_out=(10, 85))


def gait(rig, **arguments):
    walk(180, STRAIGHT, **arguments)
    hips, head, hand = places(rig, range(50, 130), ["hips", "head", "hand.L"]).swapaxes(0, 1)
    assert track(rig, 1, 180).measures.slide < 4
    return {
        "stride": 1 / len(records.shown(rig)[0].footprints),
        "bounce": np.ptp(hips[:, 2]),
        "arm_swing": np.std((hand - hips)[:, 1]),
        "lean": np.exp(3 * (hips - head)[:, 1].mean()),
    }


@pytest.mark.parametrize(
    ("dial", "low", "high"), [("stride", 0.7, 1.2), ("bounce", 0.3, 2.5), ("arm_swing", 0.3, 2), ("lean", 0, 0.35)]
)
def test_each_dial_changes_its_own_side_of_a_walk(rig, dial, low, high):
    assert gait(rig, **{dial: high})[dial] > 1.4 * gait(rig, **{dial: low})[dial]


def test_two_styles_mix(rig):
    stoops = [gait(rig, style="OLD", second_style="PROUD", style_mix=mix)["lean"] for mix in (0, 0.5, 1)]
    assert stoops[0] > stoops[1] > stoops[2]


def test_life_can_be_keyed_and_update_follows_the_keys(rig, scene):
    key(rig, {1: stand(), 300: stand()})
    for frame, life in ((130, 0), (150, 1)):
        scene.footfall.life = life
        scene.keyframe_insert("footfall.life", frame=frame)
    ops.inbetween()
    sway = np.linalg.norm(np.diff(places(rig, range(1, 301), ["head"])[:, 0], axis=0), axis=1)
    assert sway[:115].sum() < 0.002 < 0.02 < sway[160:].sum()
    fcurves.fcurves(scene)["footfall.life", 0].keyframe_points[0].co.y = 1
    ops.update()
    assert np.ptp(places(rig, range(1, 115), ["head"]), axis=0).max() > 0.005
    ops.inbetween(life=0)
    assert np.ptp(places(rig, range(1, 301), ["head"]), axis=0).max() < 0.001


def mark(rig, frame, **settings):
    for curve in fcurves.fcurves(rig).values():
        for point in (each for each in curve.keyframe_points if each.co.x == frame):
            for name, value in settings.items():
                setattr(point, name, value)
        curve.update()


def test_a_key_with_vector_handles_is_hit_at_speed_on_every_run(rig):
    key(rig, {1: stand(), 12: stand(), 22: POINTING, 40: stand()})
    mark(rig, 22, handle_left_type="VECTOR", handle_right_type="VECTOR")
    for _ in range(2):
        ops.inbetween()
        speeds = np.linalg.norm(np.diff(places(rig, range(12, 23), ["hand.R"])[:, 0], axis=0), axis=1)
        assert speeds[-1] > 0.7 * speeds.max()


def test_a_moving_hold_drifts_on_the_way_that_it_came(rig):
    key(rig, {1: stand(), 20: POINTING, 60: POINTING})
    ops.inbetween(life=0)
    assert np.ptp(places(rig, range(20, 61), ["hand.R"]), axis=0).max() < 0.001
    mark(rig, 60, type="MOVING_HOLD")
    ops.update()
    rise = places(rig, range(20, 61), ["hand.R"])[:, 0, 2]
    assert 0.015 < rise.max() - rise[0] < 0.06 and abs(rise[-1] - rise[0]) < 1e-4


def test_an_edit_changes_life_only_near_it(rig):
    shot = {1 + 40 * number: Stance(arms_out=(10, 10 + 50 * (number % 2))) for number in range(12)}
    key(rig, shot)
    ops.inbetween()
    before = places(rig, range(1, 160))
    ops.clear()
    key(rig, {401: replace(shot[401], arms_out=(70, 10))})
    ops.inbetween()
    assert np.abs(places(rig, range(1, 160)) - before).max() < 0.005


@pytest.fixture
def handed(scene):
    rig = mannequin.add(bpy.context, has_fingers=True)
    key(rig, WALK)
    return rig


def curls(rig, name, frames):
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found.append(rig.pose.bones[name].matrix_basis.to_quaternion().angle)
    return np.array(found)


def test_unkeyed_fingers_relax_and_follow_and_clear_straightens_them(handed):
    ops.inbetween()
    first, angles = all_keys(handed), curls(handed, "middle2.L", range(1, 92))
    assert 0.2 < np.median(angles) < 0.9 and np.ptp(angles) > 0.03 and np.abs(np.diff(angles)).max() < 0.15
    ops.inbetween()
    assert_same_keys(all_keys(handed), first)
    ops.clear()
    assert not curls(handed, "middle2.L", [40]).any() and "middle2.L" not in keyed_bones(handed)


def test_a_keyed_or_posed_finger_stays_the_animators(handed):
    for name in ("index1.L", "ring2.R"):
        handed.pose.bones[name].rotation_quaternion = (0.9, 0.436, 0, 0)
    handed.pose.bones["index1.L"].keyframe_insert("rotation_quaternion", frame=1)
    ops.inbetween()
    assert {"index2.L", "ring1.R", "ring2.R"}.isdisjoint(keyed_bones(handed)) and "middle1.L" in keyed_bones(handed)
    assert np.ptp(curls(handed, "index1.L", range(1, 92, 10))) == 0


def test_parts_can_leave_the_fingers_out_or_have_them_alone(handed):
    ops.inbetween(parts={"LEGS", "SPINE", "ARMS", "HEAD"})
    assert "middle1.L" not in keyed_bones(handed)
    body = places(handed, range(1, 92, 5), ["hips", "hand.L"])
    ops.inbetween(parts={"FINGERS"})
    assert (
        "middle1.L" in keyed_bones(handed)
        and np.abs(places(handed, range(1, 92, 5), ["hips", "hand.L"]) - body).max() < 1e-5
    )


def test_a_pinned_pose_leaves_the_fingers_following(handed, scene):
    ops.inbetween(key_tolerance=0.005)
    scene.frame_set(40)
    ops.pin_pose()
    ops.inbetween()
    assert np.ptp(curls(handed, "middle2.L", range(1, 92, 3))) > 0.03
