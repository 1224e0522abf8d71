"""What a game's clips hold besides the body's angles: touches, other bones, a mirror image and a trim."""

import json
import struct
from dataclasses import replace

import bpy
import numpy as np
import pytest
import rigs
from helpers import key, key_clips, keyed_bones, places, with_wrists

from footfall.benchmarks.measure import track
from footfall.character.files import vrma
from footfall.motion import quat
from footfall.motion.arrays import X, Y, norm
from footfall.motion.body import HUMAN
from footfall.motion.constraints import Touch
from footfall.motion.request import Request
from footfall.motion.stances import Stance, crouch, pose, stand
from footfall.retarget.transfer import mirrored
from footfall.samples import mannequin
from footfall.solver.solve import solve

ops = bpy.ops.footfall
WAVE = {1: stand(), 16: Stance(x=0.1, heading=20, arms_out=(120, 10), feet_ahead=(0.1, 0)), 31: crouch()}


def edit(rig, change):
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    change(rig.data.edit_bones)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def bare(name):
    """A mannequin's skeleton, active."""
    rig = mannequin.add(bpy.context, name)
    bpy.data.batch_remove(rig.children)
    return rig


def broaden(bones):
    for bone in (each for each in bones if each.name.startswith(("upper_arm", "forearm", "hand"))):
        bone.head, bone.tail = (np.array(end) + 0.09 * np.sign(end.x) * X for end in (bone.head, bone.tail))


@pytest.mark.parametrize(
    ("left", "right", "touched"),
    [
        ((0.04, -0.35, 1.2), (-0.04, -0.35, 1.2), "hand.R"),
        ((0.16, -0.06, 1.58), None, "head"),
        ((0.22, 0.0, 1.06), None, "hips"),
    ],
)
def test_a_hand_keeps_its_touch_on_broader_shoulders(scene, left, right, touched):
    source = bare("Source")
    key_clips(source, {1: pose([stand()]), **dict.fromkeys((20, 35), with_wrists(stand(), left, right))})
    target = edit(bare("Target"), broaden)
    ops.retarget(source="Source", avoid=touched != "head")  # those fingers are in the head
    theirs, ours = (np.diff(places(each, range(1, 36), [touched, "hand.L"]), axis=1)[:, 0] for each in (source, target))
    assert norm(ours - theirs)[24:].max() < 0.02
    assert ours[0, 0] - theirs[0, 0] > 0.08  # an arm that hangs is left alone
    assert norm(np.diff(ours - theirs, 2, axis=0)).max() < 0.015


def test_a_touch_is_met_round_the_seam_of_a_loop():
    clip = replace(pose([Stance(arms_forward=(60, 60), elbows=(50, 50))] * 21), contacts=np.ones((21, 2, 2)))
    wrists = [arm.end for arm in HUMAN.arms]
    touches = [
        Touch(side, wrists[1 - side], np.ones(21), np.tile((1 - 2 * side) * 0.1 * X, (21, 1))) for side in (0, 1)
    ]
    solved = solve(clip, HUMAN, Request(21, None, loop=True, touches=touches)).clip.poses
    assert np.abs(norm(np.diff(solved.positions[:, wrists], axis=1)) - 0.1).max() < 0.02
    assert quat.angle(solved.rotations[:, wrists], clip.poses.rotations[:, wrists]).max() < 0.2


def with_props(rig, roll, prefix="", cape=False):
    def add(bones):
        for name, parent in (("sword.R", "hand.R"), ("sword.L", "hand.L"), *[("cape", "chest")] * cape):
            bone = bones.new(prefix + name)
            bone.head, bone.parent, bone.roll = bones[parent].tail, bones[parent], roll
            bone.tail = np.array(bone.head) - 0.3 * Y

    return edit(rig, add)


@pytest.mark.parametrize("mirror", [False, True])
def test_other_bones_and_scale_are_carried_by_name_and_the_rest_is_named(scene, capfd, mirror):
    source = with_props(bare("Source"), 0, "Pack:", cape=True)
    key(source, {1: stand(), 21: crouch()})
    bones = source.pose.bones
    for frame, amount in ((1, 0), (21, 1)):
        for bone, name, value in (
            (bones["Pack:sword.R"], "location", (0.1 * amount, 0.2 * amount, 0)),
            (bones["Pack:sword.R"], "rotation_quaternion", quat.from_rotvec(amount * np.array([0.5, 0, 0.7]))),
            (bones["Pack:cape"], "rotation_quaternion", quat.from_axis_angle(X, amount)),
            (bones["head"], "scale", (1 + amount / 2,) * 3),
        ):
            setattr(bone, name, value)
            bone.keyframe_insert(name, frame=frame)
    target, sword = with_props(bare("Target"), 1.0), "sword.L" if mirror else "sword.R"
    ops.retarget(source="Source", mirror=mirror, avoid=False)
    scene.frame_set(21)
    tip = np.array(bones["Pack:sword.R"].tail) * [1 - 2 * mirror, 1, 1]
    assert norm(np.array(target.pose.bones[sword].tail) - tip) < 0.01
    assert np.allclose(target.pose.bones["head"].scale, 1.5) and "motion: Pack:cape" in capfd.readouterr().out

    # The next clip has neither, and does not inherit them.
    source.animation_data.action = None
    for bone in bones:
        bone.matrix_basis.identity()
    key(source, {1: stand(), 9: crouch()})
    bpy.context.view_layer.objects.active = target
    ops.retarget(source="Source")
    scene.frame_set(5)
    assert np.allclose(target.pose.bones[sword].matrix_basis, np.eye(4), atol=1e-5)
    assert np.allclose(target.pose.bones["head"].scale, 1)


def test_a_twist_bone_in_the_chain_takes_a_share_and_leaves_the_hand_where_it_was(rig, scene):
    key(rig, {1: stand(), 11: stand()})
    scene.frame_set(11)
    hand = rig.pose.bones["hand.L"]
    hand.rotation_quaternion = quat.from_axis_angle(Y, 1.2)
    hand.keyframe_insert("rotation_quaternion")

    def add(bones):
        for side in "LR":
            twist, forearm = bones.new(f"ForearmTwist.{side}"), bones[f"forearm.{side}"]
            twist.head, twist.tail, twist.parent = (forearm.head + forearm.tail) / 2, forearm.tail, forearm
            bones[f"hand.{side}"].parent = twist

    target = edit(bare("Target"), add)
    ops.retarget(source=rig.name, avoid=False)
    scene.frame_set(11)
    assert (
        abs(quat.angle(np.array(target.pose.bones["ForearmTwist.L"].rotation_quaternion), quat.IDENTITY) - 0.6) < 0.02
    )
    assert np.allclose(target.pose.bones["hand.L"].matrix, hand.matrix, atol=0.01)


def test_unreals_ik_bones_follow_their_limbs(scene, shared, walk_file):
    rig = rigs.imported(shared / "rigs/unreal_bot.glb")
    ops.retarget(filepath=str(walk_file), root_motion="ROOT", key_tolerance=0.005)
    markers = places(rig, range(1, 92, 6), ["ik_foot_l", "ik_foot_r", "ik_hand_l", "ik_hand_r", "ik_hand_gun"])
    assert norm(markers - places(rig, range(1, 92, 6), ["foot_l", "foot_r", "hand_l", "hand_r", "hand_r"])).max() < 0.01
    assert {"thigh_twist_01_l", "lowerarm_twist_02_r"} < keyed_bones(rig)


def test_mirror_exchanges_left_and_right(rig):
    key(rig, WAVE)
    target = mannequin.add(bpy.context, "Target")
    ops.retarget(source=rig.name)
    plain = track(target, 1, 31).clip
    ops.retarget(source=rig.name, mirror=True)
    assert target.animation_data.action.name.endswith("mirrored")
    assert norm(track(target, 1, 31).clip.poses.positions - mirrored(plain).poses.positions).max() < 0.005
    assert np.diff(places(target, [16], ["hand.L", "hand.R"])[0, :, 2]) > 0.5


@pytest.mark.parametrize("fps", [30, 24])
def test_a_trim_keeps_those_frames_of_a_file_and_starts_where_the_rig_stands(rig, scene, walk_file, fps):
    scene.render.fps = fps
    ops.retarget(filepath=str(walk_file))
    whole = places(rig, range(30, 61))
    ops.retarget(filepath=str(walk_file), frame_start=30, frame_end=60, name="Part")
    assert tuple(bpy.data.actions["Part"].frame_range) == (1, 31)
    part = places(rig, range(1, 32))
    assert norm(part[0, 0, :2]) < 0.04 and norm(part - whole - (part - whole)[0, 0]).mean() < 0.01
    for arguments, message in (
        ({"frame_start": 200}, "leaves none"),
        ({"frame_start": 9, "frame_end": 3}, "before it"),
    ):
        with pytest.raises(RuntimeError, match=message):
            ops.retarget(filepath=str(walk_file), **arguments)


def test_a_vrm_animation_is_read_by_its_table_of_bones(rig, tmp_path):
    key(rig, WAVE)
    wanted = places(rig, [1, 16, 31])
    bpy.data.batch_remove(rig.children)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "wave.glb"))
    data = (tmp_path / "wave.glb").read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    document = json.loads(data[20:end])
    nodes = {node.pop("name"): number for number, node in enumerate(document["nodes"])}
    table = {name: {"node": nodes[name if name in nodes else role]} for name, role in vrma.ROLES.items()}
    del document["skins"], table["upperChest"]
    document["extensions"] = {vrma.EXTENSION: {"humanoid": {"humanBones": table}}}
    text = json.dumps(document).encode()
    (path := tmp_path / "wave.vrma").write_bytes(
        struct.pack("<4s3I4s", b"glTF", 2, 0, len(text), b"JSON") + text + data[end:]
    )
    target = mannequin.add(bpy.context, "Target")
    ops.retarget(filepath=str(path), avoid=False)
    assert norm(places(target, [1, 16, 31]) - wanted).max() < 0.03
    for damaged in (data, data[:9], b"[]"):
        path.write_bytes(damaged)
        with pytest.raises(RuntimeError, match="wave.vrma is not a VRM animation"):
            ops.retarget(filepath=str(path))
