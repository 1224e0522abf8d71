"""Shared steps of the tests that run in Blender."""

from dataclasses import replace

import bpy
import numpy as np

from footfall.benchmarks import courses
from footfall.benchmarks.characters.rigs import compare
from footfall.benchmarks.measure import track
from footfall.keyframes import fcurves
from footfall.motion import quat
from footfall.motion.arrays import norm
from footfall.motion.body import HUMAN
from footfall.motion.skeleton import joined
from footfall.motion.stances import pose, stand
from footfall.samples import demo_scene, room
from footfall.solver import projection

WALK = {1: stand(), 91: stand(y=-3)}


def key(rig, shot):
    demo_scene.key_poses(rig, bpy.context.scene, list(shot), pose(list(shot.values())))


def walk(last=200, points=None, **arguments):
    """The active rig along an S-curve, at 1.2 m/s."""
    if "Course" not in bpy.data.objects:
        courses.add_curve(courses.s_curve(1.2 * last / 30) if points is None else points)
    return bpy.ops.footfall.follow_path(curve="Course", frame_start=1, frame_end=last, **arguments)


def joints(rig, first, last):
    return track(rig, first, last).clip.poses.positions


def key_count(rig):
    return sum(len(curve.keyframe_points) for curve in fcurves.fcurves(rig).values())


def heads(rig, frames, names=None):
    """World positions of bones' heads and tails, straight from Blender: (frames, bones, 2, 3)."""
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        bones = [rig.pose.bones[name] for name in names] if names else rig.pose.bones
        rows.append([[(rig.matrix_world @ end)[:] for end in (bone.head, bone.tail)] for bone in bones])
    return np.array(rows)


def places(rig, frames, names=None):
    """The heads alone: (frames, bones, 3)."""
    return heads(rig, frames, names)[:, :, 0]


def all_keys(rig):
    return {address: fcurves.read(curve) for address, curve in fcurves.fcurves(rig).items()}


def assert_same_keys(a, b):
    assert a.keys() == b.keys()
    for address in a:
        for field in fcurves.KEY.names:
            np.testing.assert_allclose(a[address][field], b[address][field], atol=1e-5, err_msg=f"{address} {field}")


def data_blocks():
    return sorted((type(each).__name__, each.name) for each in bpy.data.user_map())


def keyed_bones(rig):
    return {rig.path_resolve(path.rpartition(".")[0]).name for path, _ in fcurves.fcurves(rig) if "." in path}


def assert_follows(rig, path):
    """The rig's action is the BVH file's walk, by every measure of a good retarget."""
    result, ours, original, degrees, travel = compare(rig, path)
    assert degrees < 6
    assert result.measures.slide <= 4 and result.measures.hover <= 2
    assert result.soles[..., 2].min() > -0.015
    assert abs(travel - 1) < 0.03
    for role in ("head", "thigh.L", "foot.R", "upper_arm.R"):  # twist included
        turns = (clip.poses.rotations[:, clip.skeleton.index(role)] for clip in (ours, original))
        assert np.degrees(quat.angle(*turns)).mean() < 20, role


def assert_walks_through_keys(rig):
    key(rig, WALK)
    before = track(rig, 1, 91)
    assert bpy.ops.footfall.inbetween() == {"FINISHED"}
    after = track(rig, 1, 91)
    moved = norm(after.clip.poses.positions - before.clip.poses.positions)[[0, -1]]
    assert moved[:, : after.space.figure.fingers.start].max() < 1e-4
    assert after.measures.slide <= 4 and after.measures.hover <= 2 and after.measures.lift >= 9
    assert after.soles[..., 2].min() > -0.015
    return after


def with_wrists(stance, left=None, right=None):
    """One pose of the model skeleton, with its wrists at these places and its elbows out."""
    clip = pose([replace(stance, arms_out=(50, 50), elbows=(60, 60))])
    for arm, place, own in zip(HUMAN.arms, (left, right), [pose([stance])] * 2):
        if place is None:
            clip = replace(clip, rotations=clip.rotations.copy())
            clip.rotations[:, list(arm.joints)] = own.rotations[:, list(arm.joints)]
        else:
            clip = projection.reaching(HUMAN, clip, arm, np.array([place], float), False)
    return clip


def key_clips(rig, shot):
    demo_scene.key_poses(rig, bpy.context.scene, list(shot), joined(list(shot.values())))


def boxes(name, *corners, place=(0, 0, 0)):
    """One mesh of boxes, each given by its low and its high corner."""
    obj = room.boxes(name, place, list(corners), 1.0, room.WOOD)
    bpy.context.view_layer.update()
    return obj
