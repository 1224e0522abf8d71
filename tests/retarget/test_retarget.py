from dataclasses import replace

import bpy
import numpy as np
import pytest
import rigs
from helpers import WALK, assert_follows, data_blocks, heads, key, keyed_bones

from footfall.benchmarks.measure import track
from footfall.motion import bvh, quat
from footfall.motion.arrays import X, norm, unit
from footfall.motion.skeleton import Clip
from footfall.samples import mannequin


def rewritten(motion, turn, scale, joint_turns):
    """The same motion with other axes and units, and each joint's own axes turned."""
    clip = motion.clip
    world = quat.mul(quat.mul(turn, clip.poses.rotations), joint_turns)
    offsets = quat.rotate(quat.inv(joint_turns[list(clip.skeleton.parents)]), clip.skeleton.offsets) * scale
    skeleton = replace(clip.skeleton, offsets=offsets)
    return replace(motion, clip=Clip(skeleton, skeleton.to_local(world), quat.rotate(turn, clip.root) * scale))


@pytest.mark.parametrize("form", ["Y up in centimetres", "X up in inches", "a zero pose of sticks"])
def test_axes_units_and_zero_pose_do_not_matter(rig, walk_file, tmp_path, form):
    turn = (
        quat.from_axis_angle(X, -np.pi / 2)
        if form != "X up in inches"
        else quat.from_rotvec(np.array([0, np.pi / 2, 0]))
    )
    joints = np.tile(quat.inv(turn), (22, 1))
    if form == "a zero pose of sticks":
        joints = unit(np.random.default_rng(0).normal(size=(22, 4)))
    bvh.write(rewritten(bvh.read(walk_file), turn, 39.4 if "inches" in form else 100, joints), tmp_path / "other.bvh")
    bpy.ops.footfall.retarget(filepath=str(tmp_path / "other.bvh"))
    other = track(rig, 1, 91)
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    assert norm(other.joints - track(rig, 1, 91).joints).mean() < (0.04 if "sticks" in form else 0.001)


@pytest.mark.parametrize(("fps", "last"), [(24, 82), (60, 190)])
def test_time_is_resampled_to_the_scene(scene, rig, walk_file, fps, last):
    scene.render.fps, scene.frame_start = fps, 10
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    assert (scene.render.fps, tuple(rig.animation_data.action.frame_range)) == (fps, (10, last))
    assert track(rig, 10, last).measures.slide <= 4


def test_an_armature_source_keeps_its_frames_and_moves_the_fingers(scene):
    source = rigs.build(rigs.vroid())
    key(source, {20: WALK[1], 50: WALK[1]})
    finger = source.pose.bones["J_Bip_L_Index2"]
    finger.keyframe_insert("rotation_quaternion", frame=20)
    finger.rotation_quaternion = quat.from_axis_angle(X, -1.0)
    finger.keyframe_insert("rotation_quaternion", frame=50)
    rig = rigs.build(rigs.daz())
    rig.location.x = 3
    bpy.ops.footfall.retarget(source=source.name)
    assert tuple(rig.animation_data.action.frame_range) == (20, 50)
    ours, theirs = (
        unit(np.diff(heads(each, [50], [name])[0, 0], axis=0))
        for each, name in ((rig, "lIndex2"), (source, finger.name))
    )
    assert np.degrees(np.arccos(min(float((ours * theirs).sum()), 1))) < 3
    assert heads(rig, [20], ["hip"])[0, 0, 0, 0] == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize("suffix", ["fbx", "glb"])
def test_exported_files_are_sources_and_leave_nothing_behind(scene, rig, walk_file, tmp_path, suffix):
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    scene.frame_end, path = 91, str(tmp_path / f"take.{suffix}")
    (bpy.ops.export_scene.fbx if suffix == "fbx" else bpy.ops.export_scene.gltf)(filepath=path)
    target = rigs.build(rigs.plain())
    bpy.ops.object.mode_set(mode="POSE")
    before, selected = data_blocks(), list(bpy.context.selected_objects)
    bpy.ops.footfall.retarget(filepath=path)
    assert data_blocks() == sorted([*before, ("Action", "take")])
    assert (bpy.context.object, target.mode, list(bpy.context.selected_objects)) == (target, "POSE", selected)
    assert_follows(target, walk_file)


def test_several_files_give_named_actions_and_a_bad_one_is_skipped(rig, walk_file, tmp_path):
    for name in ("one.bvh", "two.bvh"):
        (tmp_path / name).write_bytes(walk_file.read_bytes())
    (tmp_path / "bad.fbx").write_bytes(b"not an fbx")
    bpy.ops.footfall.retarget(
        directory=str(tmp_path), files=[{"name": name} for name in ("one.bvh", "bad.fbx", "two.bvh")]
    )
    assert {action.name: action.users > 0 for action in bpy.data.actions} == {"one": True, "two": True}


def test_the_earlier_action_is_kept_and_clear_brings_it_back(rig, walk_file):
    key(rig, WALK)
    earlier = rig.animation_data.action
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    assert rig.animation_data.action != earlier and earlier.users
    bpy.ops.footfall.clear()
    assert rig.animation_data.action == earlier and list(bpy.data.actions) == [earlier]


def test_offsets_spread_the_arms_and_lower_the_hips_over_planted_feet(rig, walk_file):
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    plain = track(rig, 1, 91)
    rig.footfall.arm_spacing, rig.footfall.hip_height = 0.3, -10
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    offset = track(rig, 1, 91)
    assert (plain.joints - offset.joints)[:, 0, 2].mean() == pytest.approx(0.085, abs=0.01)
    assert np.ptp(offset.joints[:, 4:6, 0], axis=1).mean() > np.ptp(plain.joints[:, 4:6, 0], axis=1).mean() + 0.2
    assert offset.measures.slide <= 4 and offset.measures.hover <= 2


def test_props_get_no_curves(scene, walk_file):
    rig = rigs.build(rigs.vroid())
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    assert not any("Sec" in name or "Index" in name for name in keyed_bones(rig))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "There is no source"),
        ({"source": "Nobody"}, "no armature called"),
        ({"source": "Still"}, "no animation"),
        ({"source": "Mannequin"}, "both the source and the target"),
        ({"filepath": "absent.bvh"}, "Cannot read"),
        ({"filepath": "absent.fbx"}, "does not exist"),
        ({"filepath": "notes.txt"}, "not a BVH, FBX, glTF or VRMA"),
    ],
)
def test_a_bad_source_is_named_and_changes_nothing(scene, arguments, message):
    mannequin.add(bpy.context, "Still")
    rig, before = mannequin.add(bpy.context), data_blocks()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.footfall.retarget(**arguments)
    assert data_blocks() == before and rig.animation_data is None
