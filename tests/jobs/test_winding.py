"""Spins and flips that are keyed in Euler angles keep their winding."""

import bpy
import numpy as np
import pytest
from helpers import all_keys, assert_same_keys, key, walk

from footfall.benchmarks.measure import track
from footfall.keyframes import fcurves
from footfall.motion import quat
from footfall.motion.arrays import Z
from footfall.motion.stances import stand


def wind(rig, shot, bone, **degrees):
    """Key the shot in Euler angles, and turn a bone further on the last key."""
    for each in rig.pose.bones:
        each.rotation_mode = "XYZ"
    key(rig, shot)
    for axis, angle in degrees.items():
        curve = fcurves.fcurves(rig)[f'pose.bones["{bone}"].rotation_euler', "xyz".index(axis)]
        curve.keyframe_points[-1].co_ui.y += np.radians(angle)
        curve.update()


def headings(found):
    return np.degrees(np.unwrap(found.space.figure.body.heading(found.clip.poses)))


@pytest.mark.parametrize(("degrees", "last", "metres"), [(360, 61, 0), (-720, 121, 0), (180, 100, 3), (-185, 100, 3)])
def test_a_spin_is_stepped_the_way_that_it_is_keyed(rig, degrees, last, metres):
    wind(rig, {1: stand(), last: stand(y=-metres)}, "hips", y=degrees)
    before = all_keys(rig)
    bpy.ops.footfall.inbetween()
    found = track(rig, 1, last)
    assert headings(found)[-1] - headings(found)[0] == pytest.approx(degrees, abs=5)
    assert found.measures.slide < 6 and found.measures.lift > 4
    if metres:
        assert abs(headings(found)[last // 2]) < 30  # it walks there facing its way
    bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), before)


def test_a_spin_of_the_object_is_kept(rig):
    key(rig, {1: stand(), 61: stand()})
    for frame, angle in ((1, 0), (61, 2 * np.pi)):
        rig.rotation_euler.z = angle
        rig.keyframe_insert("rotation_euler", frame=frame)
    bpy.ops.footfall.inbetween()
    assert np.ptp(headings(track(rig, 1, 61))) == pytest.approx(360, abs=15)


def test_a_spin_on_a_path_is_kept(rig):
    wind(rig, {30: stand(y=-1), 90: stand(y=-3)}, "hips", y=360)
    walk(120, [(0, 0), (0, -4)])
    assert headings(track(rig, 1, 120))[-1] == pytest.approx(360, abs=20)


def test_a_flip_goes_over_in_the_air(rig):
    wind(rig, {1: stand(), 31: stand()}, "hips", x=-360)
    bpy.ops.footfall.inbetween()
    found = track(rig, 1, 31)
    up = quat.rotate(found.clip.rotations[:, 0], Z)
    assert np.degrees(np.unwrap(np.arctan2(up[:, 1], up[:, 2])))[-1] == pytest.approx(360, abs=5)
    assert found.joints[..., 2].min() > 0.05


def test_an_arm_goes_round(rig):
    wind(rig, {1: stand(), 41: stand()}, "upper_arm.R", x=360)
    keyed = track(rig, 1, 41).clip
    bpy.ops.footfall.inbetween()
    made, hand = track(rig, 1, 41), keyed.skeleton.index("hand.R")
    assert made.clip.poses.positions[:, hand, 2].max() > keyed.poses.positions[:, hand, 2].max() - 0.2 > 1.4
    assert np.ptp(made.soles, axis=0).max() < 0.02


def test_the_same_rotation_written_another_way_is_no_spin(rig):
    wind(rig, {1: stand(), 41: stand()}, "hips", x=180, y=180, z=180)
    bpy.ops.footfall.inbetween()
    assert np.ptp(track(rig, 1, 41).clip.poses.positions, axis=0).max() < 0.2


def test_keys_that_no_one_could_run_between_are_refused(rig, scene):
    scene.render.fps = 24
    key(rig, {11: stand(), 35: stand(y=-50)})
    before = all_keys(rig)
    with pytest.raises(RuntimeError, match=r"frames 11 and 35 are 50 m apart.*Give them \d+ frames"):
        bpy.ops.footfall.inbetween()
    assert_same_keys(all_keys(rig), before)
