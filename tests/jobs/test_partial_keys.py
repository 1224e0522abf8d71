"""A key on a few bones is a constraint on those bones alone."""

import bpy
import numpy as np
import pytest
import rigs
from helpers import heads, walk
from mathutils import Quaternion

from footfall.benchmarks import courses
from footfall.benchmarks.measure import track
from footfall.motion.arrays import norm


@pytest.mark.parametrize("job", [bpy.ops.footfall.update, walk])
def test_keying_the_head_leaves_a_paths_walk_as_it_was(rig, scene, job):
    walk(150, courses.straight(6))
    before, head, keyed = track(rig, 1, 150).joints, rig.pose.bones["head"], {}
    for frame in (56, 94):
        scene.frame_set(frame)
        keyed[frame] = head.rotation_quaternion = head.rotation_quaternion @ Quaternion((0, 1, 0), 1)
        head.keyframe_insert("rotation_quaternion", frame=frame)
    job(150) if job is walk else job()
    assert norm(track(rig, 1, 150).joints - before)[:, 0].max() < 0.05
    for frame, turn in keyed.items():
        scene.frame_set(frame)
        assert abs(head.rotation_quaternion.dot(turn)) == pytest.approx(1, abs=1e-6)


def test_a_key_on_an_ik_hand_is_reached_in_passing(scene):
    rig = rigs.rigify()
    walk(150, courses.straight(6))
    before, control = track(rig, 1, 150).joints, rig.pose.bones["hand_ik.R"]
    scene.frame_set(75)
    matrix = control.matrix.copy()
    matrix.translation = place = rig.pose.bones["ORG-upper_arm.R"].head + type(matrix.translation)((-0.1, -0.35, 0))
    control.matrix = matrix
    control.keyframe_insert("location", frame=75)
    walk(150)
    after = track(rig, 1, 150)
    assert norm(heads(rig, [75], ["ORG-hand.R"])[0, 0, 0] - np.array(place)) < 0.001
    assert norm(after.joints - before)[:, 0].max() < 0.05 and after.measures.good_walk
