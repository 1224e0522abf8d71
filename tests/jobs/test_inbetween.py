"""The motion between hand-made poses, on the baked rig."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
import rigs
from helpers import WALK, assert_walks_through_keys, heads, key

from footfall.benchmarks import posed_shots
from footfall.benchmarks.measure import track
from footfall.keyframes import fcurves
from footfall.motion import quat
from footfall.motion.arrays import norm
from footfall.motion.stances import crouch, stand
from footfall.samples import mannequin


def generated(rig, shot, **arguments):
    key(rig, shot)
    bpy.ops.footfall.inbetween(**arguments)
    return track(rig, min(shot), max(shot))


@pytest.mark.parametrize("seed", range(4))
def test_stand_to_stand_takes_real_steps(rig, seed):
    result = generated(rig, WALK, seed=seed)
    assert result.measures.good_walk and 4 <= posed_shots.steps(result) <= 7


def test_the_rest_pose_moved_by_object_keys_walks_too(rig):
    for frame, ahead in ((1, 0), (91, -3)):
        rig.location.y = ahead
        rig.keyframe_insert("location", frame=frame)
    bpy.ops.footfall.inbetween()
    assert track(rig, 1, 91).measures.good_walk
    assert len(fcurves.fcurves(rig)["location", 1].keyframe_points) == 2


@pytest.mark.parametrize(("degrees", "frames"), [(90, 45), (-90, 30), (170, 70)])
def test_a_turn_on_the_spot_steps_round(rig, degrees, frames):
    result = generated(rig, {0: stand(), frames: stand(heading=degrees)})
    assert posed_shots.steps(result) >= 2 and result.measures.slide <= 4


@pytest.mark.parametrize("engine", ["DIRECT", "BRICKS"])
@pytest.mark.parametrize(
    ("frames", "goal"),
    [(15, stand(y=-0.15)), (30, stand(y=-0.6)), (35, stand(y=-0.9)), (65, stand(y=-1.8)), (20, stand(heading=-30))],
)
def test_a_short_move_between_stands_is_stepped_not_glided_or_hopped(rig, engine, frames, goal):
    result = generated(rig, {0: stand(), frames: goal}, engine=engine)
    assert posed_shots.steps(result) >= 2 and result.measures.slide <= 4
    assert result.soles[..., 2].min(1).max() < 0.015 and np.ptp(result.joints[:, 0, 2]) < 0.09


@pytest.mark.parametrize("engine", ["DIRECT", "BRICKS"])
@pytest.mark.parametrize("frames", [8, 24])
def test_one_foot_steps_alone(rig, engine, frames):
    result = generated(rig, {0: stand(), frames: replace(stand(), sink=0.02, feet_ahead=(0, 0.12))}, engine=engine)
    assert posed_shots.steps(result) == 1 and norm(result.soles - result.soles[0])[:, :2].max() < 0.01


def test_crouch_air_crouch_is_ballistic(rig):
    assert posed_shots.fall(generated(rig, posed_shots.SHOTS["jump"])) == pytest.approx(9.81, rel=0.2)


@pytest.mark.parametrize("frames", [1, 2, 60, 600])
def test_equal_poses_hold(rig, frames):
    result = generated(rig, {0: crouch(), frames: crouch()}, life=0)
    assert norm(result.soles - result.soles[0]).max() < 0.01 and norm(result.joints - result.joints[0]).max() < 0.02


@pytest.mark.parametrize("engine", ["DIRECT", "BRICKS"])
def test_the_body_eases_into_and_out_of_a_hold(rig, engine):
    result = generated(rig, {0: stand(), 20: crouch(), 50: crouch(), 70: stand()}, engine=engine, life=0)
    speeds = norm(np.diff(result.joints, axis=0)).mean(1)
    assert speeds[[19, 50]].max() < 0.15 * speeds.max()


def test_feet_stay_put_while_the_body_crouches(rig):
    result = generated(rig, {0: stand(), 30: crouch(), 70: stand()})
    assert norm(result.soles - result.soles[0])[..., 1::2].max() < 0.01


@pytest.mark.parametrize(("frames", "metres"), [(150, 5), (600, 22)])
def test_a_long_gap_is_a_good_walk_with_no_seam(rig, frames, metres):
    result = generated(rig, {0: stand(), frames: stand(x=metres * 0.6, y=-metres * 0.8, heading=90)})
    assert result.measures.good_walk
    assert norm(np.diff(result.joints[:, 0], 2, axis=0)).max() < 0.02


def test_a_partial_key_fixes_only_its_own_bones(rig):
    key(rig, WALK)
    arm = rig.pose.bones["upper_arm.R"]
    arm.rotation_quaternion = quat.from_rotvec(np.array([1.0, 0, 0]))
    arm.keyframe_insert("rotation_quaternion", frame=45)
    wanted = arm.rotation_quaternion.copy()
    bpy.ops.footfall.inbetween()
    bpy.context.scene.frame_set(45)
    assert arm.rotation_quaternion.rotation_difference(wanted).angle < 1e-4
    result = track(rig, 1, 91)
    assert result.measures.slide <= 4 and norm(np.diff(result.joints[40:50, 0], axis=0)).min() > 0.02


def test_motion_outside_the_range_is_untouched_and_continues_without_a_kink(rig, walk_file):
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    for curve in fcurves.fcurves(rig).values():
        keys = fcurves.read(curve)
        fcurves.write(curve, keys[(keys["co"][:, 0] <= 30) | (keys["co"][:, 0] >= 62)])
    outside = [*np.arange(1, 30.1, 0.5), *np.arange(62, 91, 0.5)]
    before = heads(rig, outside)
    bpy.ops.footfall.inbetween(frame_start=30, frame_end=62)
    assert norm(heads(rig, outside) - before).max() < 2e-4
    bends = norm(np.diff(track(rig, 1, 91).joints, 2, axis=0)).mean(1)
    assert bends[[28, 60]].max() < 1.5 * np.percentile(bends[15:75], 90)


def test_a_range_that_starts_between_keys_leaves_the_curves_before_it(rig):
    key(rig, {1: stand(), 40: crouch(), 70: stand(), 130: stand(y=-2)})
    outside = [*np.arange(1, 20.1, 0.5), *np.arange(100, 130, 0.5)]
    before = heads(rig, outside)
    bpy.ops.footfall.inbetween(frame_start=20, frame_end=100)
    assert norm(heads(rig, outside) - before).max() < 2e-4


def test_a_moved_turned_and_scaled_rig_gives_the_same_motion(scene, rig):
    plain = generated(rig, WALK)
    other = mannequin.add(bpy.context)
    other.parent = bpy.data.objects.new("Parent", None)
    other.parent.location, other.rotation_euler.z, other.scale = (40, -7, 3), 2.2, (0.2,) * 3
    scene.collection.objects.link(other.parent)
    moved = generated(other, WALK)
    assert norm(quat.rotate(quat.yaw(-2.2), moved.joints) - plain.joints).max() < 2e-3


@pytest.mark.parametrize("fps", [24, 60])
def test_other_frame_rates_and_subframe_keys(scene, rig, fps):
    scene.render.fps = fps
    shot = {-10.5: stand(), 3 * fps - 10.25: stand(y=-3)}
    key(rig, shot)
    before = heads(rig, list(shot))
    bpy.ops.footfall.inbetween()
    assert norm(heads(rig, list(shot)) - before).max() < 1e-4
    assert track(rig, *shot).measures.good_walk


def test_fingers_and_props_keep_their_own_curves(scene):
    rig = rigs.build(rigs.vroid())
    for name in ("J_Bip_L_Index1", "J_Sec_L_Hair0"):
        for frame in (1, 30):
            rig.pose.bones[name].rotation_quaternion.x = frame / 100
            rig.pose.bones[name].keyframe_insert("rotation_quaternion", frame=frame)
    assert_walks_through_keys(rig)
    assert {
        len(curve.keyframe_points)
        for (path, _), curve in fcurves.fcurves(rig).items()
        if "L_Index" in path or "Sec" in path
    } == {2}


def test_keys_on_a_platform_walk_on_it(rig):
    result = generated(rig, {frame: replace(stance, rise=0.6) for frame, stance in WALK.items()})
    assert np.median(np.abs(result.soles[..., 2].min(1) - 0.6)) < 0.01 and posed_shots.steps(result) >= 4


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("last", [stand(x=1), stand(heading=170)], ids=["sideways", "half turn"])
def test_one_foot_goes_round_the_other(rig, last, seed):
    key(rig, {1: stand(), 101: last})
    bpy.ops.footfall.inbetween(seed=seed)
    ankles = track(rig, 1, 101).joints[:, -2:]
    assert norm(ankles[:, 0] - ankles[:, 1]).min() > 0.08


@pytest.mark.parametrize("engine", ["DIRECT", "BRICKS"])
def test_keys_on_adjacent_frames_before_and_between_walks(rig, engine):
    key(rig, {1: stand(), 2: stand(), 130: stand(y=-4), 131: stand(y=-4), 260: stand(y=-8)})
    bpy.ops.footfall.inbetween(engine=engine)
    assert track(rig, 1, 260).measures.good_walk
