"""What the animator does to baked curves is honoured, or kept in an action that is named."""

import json
import struct
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from helpers import all_keys, assert_same_keys, data_blocks, heads, key, walk
from sequences import editor

from footfall.benchmarks import courses
from footfall.benchmarks.measure import track
from footfall.keyframes import fcurves, records, stamps
from footfall.motion.arrays import norm
from footfall.motion.stances import Stance, stand
from footfall.operators import watch

ops = bpy.ops.footfall
SHOT = {1: stand(), 21: Stance(y=-0.4, arms_out=(50, 20)), 41: stand(y=-0.8)}
ARM = 'pose.bones["upper_arm.L"].rotation_quaternion', 1


@pytest.fixture
def rig(rig):
    key(rig, SHOT)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    return rig


def own_frames(rig):
    return {frame for keys in all_keys(rig).values() for frame in keys["co"][keys["type"] != fcurves.GENERATED, 0]}


def change(rig, edit, addresses=None):
    for address, curve in fcurves.fcurves(rig).items():
        if addresses is None or address in addresses:
            fcurves.write(curve, edit(fcurves.read(curve)))


@pytest.mark.parametrize("tolerance", [0, 0.005])
def test_keying_with_i_pins_each_pose_and_selecting_pins_none(scene, rig, tolerance):
    ops.inbetween(key_tolerance=tolerance)
    poses = heads(rig, [10, 30])
    for frame in (10, 30):
        scene.frame_set(frame)
        with editor("VIEW_3D"):
            bpy.ops.anim.keyframe_insert()
    for curve in fcurves.fcurves(rig).values():
        for point in curve.keyframe_points:
            point.select_control_point = point.co.x == 15
    ops.inbetween(engine="BRICKS", seed=2)
    assert norm(heads(rig, [10, 30]) - poses).max() < 1e-4
    assert own_frames(rig) == {1, 10, 21, 30, 41} and len(bpy.data.actions) == 1


@pytest.mark.parametrize("how", [{}, {"key_tolerance": 0.01}, {"output": "NLA"}])
def test_pin_pose(scene, rig, how):
    with pytest.raises(RuntimeError, match="no generated motion on frame 12"):
        ops.pin_pose(frame=12)
    ops.inbetween(**how)
    poses = heads(rig, [12, 30])
    ops.pin_pose()
    ops.pin_pose(frame=12)
    ops.inbetween(engine="BRICKS", seed=2, **how)
    assert norm(heads(rig, [12, 30]) - poses).max() < 1e-4
    ops.clear()
    assert own_frames(rig) == {1, 12, 21, 30, 41}


def test_a_pose_from_another_take_that_is_pasted_on_its_own_frame_is_pinned(rig):
    ops.inbetween()
    first, pose = all_keys(rig), heads(rig, [10])
    ops.inbetween(engine="BRICKS")
    for address, keys in first.items():
        change(rig, lambda now, keys=keys: np.where(now["co"][:, 0] == 10, keys[min(9, len(keys) - 1)], now), [address])
    ops.inbetween(engine="BRICKS", seed=1)
    assert norm(heads(rig, [10]) - pose).max() < 1e-4


@pytest.mark.parametrize("how", [{"root_motion": "ROOT"}, {"root_motion": "IN_PLACE"}, "soft", "fix_feet", "ragdoll"])
def test_hidden_key_poses_play_from_an_action_of_their_own(rig, how):
    poses, blocks, action = heads(rig, SHOT), data_blocks(), rig.animation_data.action
    if how == "soft":
        ops.soften_key(frame=21)
    ops.inbetween(**how if isinstance(how, dict) else {})
    if how in ("fix_feet", "ragdoll"):
        getattr(ops, how)(frame_start=1, frame_end=41)
    (originals,) = (each for each in bpy.data.actions if each != action)
    player = rig.copy()
    bpy.context.scene.collection.objects.link(player)
    player.animation_data.action, player.matrix_basis = originals, np.eye(4)
    player.animation_data.action_slot = originals.slots[0]
    assert originals.use_fake_user and norm(heads(player, SHOT) - poses).max() < 1e-5 and own_frames(player) == {*SHOT}
    bpy.data.objects.remove(player)
    ops.clear()
    ops.clear()
    assert data_blocks() == blocks


def test_originals_follow_a_curve_that_is_moved_alone_and_swapped_names(rig):
    before = all_keys(rig)
    ops.ragdoll(frame_start=1, frame_end=41, strength=0)
    change(rig, lambda keys: fcurves.retimed(keys, lambda frames: frames + 3), [(ARM[0], i) for i in range(4)])
    left, right = rig.data.bones["hand.L"], rig.data.bones["hand.R"]
    left.name, right.name, left.name = "spare", "hand.L", "hand.R"
    ops.clear()
    left.name, right.name, left.name = "spare", "hand.R", "hand.L"
    for address, keys in all_keys(rig).items():
        assert keys["co"].tolist() == (before[address]["co"] + (3 * (address[0] == ARM[0]), 0)).tolist()


def test_what_is_under_deleted_frames_stays_deleted_and_is_kept(rig, capsys):
    ops.ragdoll(frame_start=1, frame_end=41, strength=0)
    change(rig, lambda keys: keys[keys["co"][:, 0] < 30])
    ops.clear()
    assert own_frames(rig) == {1, 21}
    (kept,) = (each for each in bpy.data.actions if each.use_fake_user)
    assert f'"{kept.name}"' in capsys.readouterr().out and kept.curve_frame_range[1] == 41


def test_a_bake_is_kept_if_its_originals_have_been_deleted(rig, capsys):
    ops.ragdoll(frame_start=1, frame_end=41, strength=0)
    bpy.data.actions.remove(next(each for each in bpy.data.actions if each.use_fake_user))
    ops.clear()
    (kept,) = (each for each in bpy.data.actions if each.use_fake_user)
    assert f'"{kept.name}"' in capsys.readouterr().out


def test_a_copied_action_and_its_original_are_each_cleared(rig):
    before, first = all_keys(rig), rig.animation_data.action
    ops.fix_feet()
    for action in (first.copy(), first):
        rig.animation_data.action = action
        ops.clear()
        assert_same_keys(all_keys(rig), before)
    assert len(bpy.data.actions) == 2


@pytest.mark.parametrize("job", ["inbetween", "fix_feet"])
@pytest.mark.parametrize("easing", ["SINE", "BACK", "ELASTIC", "BOUNCE"])
def test_eased_curves_stay_outside_the_range_and_come_back(rig, easing, job):
    for curve in fcurves.fcurves(rig).values():
        for point in curve.keyframe_points:
            point.interpolation = easing
    outside, limits = [*range(1, 9), *range(34, 42)], {"frame_start": 9, "frame_end": 33}
    before, poses = all_keys(rig), heads(rig, outside)
    for _ in range(2):
        getattr(ops, job)(**limits)
        assert norm(heads(rig, outside) - poses).max() < 1e-4
    ops.clear(**limits)
    assert_same_keys(all_keys(rig), before)


def test_soft_key_changes_only_the_type_and_a_jitter_key_of_the_animators_is_exact(rig):
    for curve in fcurves.fcurves(rig).values():
        point = curve.keyframe_points[1]
        point.type, point.interpolation, point.amplitude = "JITTER", "ELASTIC", 2
    pose = heads(rig, [21])
    ops.inbetween()
    assert norm(heads(rig, [21]) - pose).max() < 1e-4
    ops.clear()
    for curve in fcurves.fcurves(rig).values():
        curve.keyframe_points[1].type = "EXTREME"
    before = all_keys(rig)
    ops.soften_key(frame=21)
    assert {
        (each.keyframe_points[1].type, each.keyframe_points[1].amplitude) for each in fcurves.fcurves(rig).values()
    } == {("JITTER", 2)}
    change(rig, lambda keys: fcurves.retimed(keys, lambda frames: frames + 8))
    ops.inbetween()
    assert own_frames(rig) == {9, 49}
    ops.soften_key(frame=29, soft=False)
    ops.clear()
    change(rig, lambda keys: fcurves.retimed(keys, lambda frames: frames - 8))
    assert_same_keys(all_keys(rig), before)


def test_in_betweening_part_of_a_ragdoll_leaves_the_rest_and_its_crate(scene, rig):
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.mesh.primitive_cube_add(size=0.3, location=(2, 0, 1))
    bpy.data.collections.new("Props").objects.link(crate := bpy.context.object)
    bpy.ops.rigidbody.object_add()
    bpy.context.view_layer.objects.active, before = rig, all_keys(rig)
    ops.ragdoll(frame_start=15, frame_end=41, strength=0, colliders="Props")
    fallen = heads(rig, range(25, 42))
    ops.inbetween(frame_start=1, frame_end=25)
    assert norm(heads(rig, range(25, 42)) - fallen).max() < 1e-5 and crate.rigid_body.type == "PASSIVE"
    ops.inbetween()
    assert crate.rigid_body.type == "ACTIVE" and not all_keys(crate)
    ops.clear()
    assert_same_keys(all_keys(rig), before)


def test_a_path_goes_over_a_retargeted_clip_and_not_over_dense_keys(rig, walk_file):
    ops.retarget(filepath=str(walk_file))
    clip = all_keys(rig)
    walk(91, np.array([[0, 0], [1, -1.5], [0, -3]]))
    assert track(rig, 1, 91).joints[:, 0, 0].max() > 0.7
    ops.clear()
    assert_same_keys(all_keys(rig), clip)
    change(rig, lambda keys: stamps.adopt(keys, np.ones(len(keys), bool)) or keys)
    with pytest.raises(RuntimeError, match="a key pose on every frame from 1 to 91"):
        walk(91)


@pytest.mark.parametrize("output", ["KEYS", "NLA"])
def test_update_works_under_fix_feet_and_says_when_a_ragdoll_is_in_the_way(rig, output):
    ops.inbetween(output=output)
    ops.fix_feet(output=output)
    place = heads(rig, [12], ["hand.R"])[0, 0, 0] + (-0.05, -0.15, 0.15)
    ops.add_proxy(part="HAND_R", frame=12, location=place)
    ops.update()
    assert norm(heads(rig, [12], ["hand.R"])[0, 0, 0] - place) < 0.02
    assert [each.kind for each in records.shown(rig)] == ["inbetween", "fix_feet"]
    ops.ragdoll(frame_start=1, frame_end=41, strength=0, output=output)
    ops.update()
    next(each for each in bpy.data.objects if each.footfall.proxy.rig).location.z += 0.05
    with pytest.raises(RuntimeError, match="under Ragdoll on frames 1 to 41 is out of date"):
        ops.update()


def test_a_strip_that_is_made_again_keeps_its_keyed_influence(rig):
    ops.inbetween(output="NLA")
    rig.animation_data.nla_tracks[-1].strips[0].keyframe_insert("influence", frame=7)
    ops.inbetween(output="NLA", seed=1)
    assert rig.animation_data.nla_tracks[-1].strips[0].fcurves.find("influence").keyframe_points[0].co.x == 7


def test_what_is_linked_is_told_from_what_is_local_and_has_its_name(scene, rig, tmp_path):
    rig.animation_data_clear()
    high, curve = courses.add_ground(lambda x, y: 0 * x + 0.5), courses.add_curve(courses.straight(1.5))
    bpy.data.libraries.write(str(tmp_path / "set.blend"), {high, curve})
    high.location.z, curve.location.x = -1, 3
    with bpy.data.libraries.load(str(tmp_path / "set.blend"), link=True) as (_, linked):
        linked.objects = [high.name, curve.name]
    for each in linked.objects:
        scene.collection.objects.link(each)
    scene.footfall.ground, rig.footfall.path = linked.objects
    ops.follow_path(curve=rig.footfall.path.name_full, frame_start=1, frame_end=50)
    soles = track(rig, 1, 50).soles
    assert abs(soles[..., 2].min() - 0.5) < 0.02 and np.abs(soles[..., 0]).max() < 0.5


def test_nothing_of_the_record_is_in_gltf_extras(rig, tmp_path):
    ops.inbetween()
    ops.fix_feet()
    ops.fix_feet(output="NLA")
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "shot.glb"), export_extras=True)
    data = (tmp_path / "shot.glb").read_bytes()
    animations = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])["animations"]
    assert animations and not any("extras" in each for each in animations)


def test_a_running_job_notices_an_undo_or_an_edit_from_another_window(scene, rig):
    guard = watch.Guard(SimpleNamespace(scene=scene))
    assert not guard.has_changed()
    fcurves.fcurves(rig)[ARM].keyframe_points[0].co.y += 0.1
    assert guard.has_changed() and not guard.has_reloaded()
    for _ in range(2):
        bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert guard.has_reloaded()


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_key_beside_a_bakes_end_is_no_edit_of_it_and_hides_none(rig, is_edited):
    curve = fcurves.fcurves(rig)[ARM]
    first = curve.keyframe_points[0]
    first.handle_left_type = first.handle_right_type = "FREE"
    first.handle_right = first.co.x + 12, first.co.y + 0.1
    ops.inbetween(frame_start=12, frame_end=41)
    curve.keyframe_points[1].handle_right.y += 0.05 * is_edited
    for frame in (9, 5):
        curve.keyframe_points.insert(frame, curve.evaluate(frame))
    ops.clear()
    assert [each.name for each in bpy.data.actions if each.use_fake_user] == ["MannequinAction edited"] * is_edited


@pytest.mark.parametrize("earlier", ["stretched", "inbetween", "fix_feet"])
def test_frames_outside_the_range_stay_where_an_earlier_bake_has_no_key_on_them(rig, earlier):
    if earlier == "stretched":
        ops.inbetween()
        change(rig, lambda keys: fcurves.retimed(keys, lambda frames: frames * 1.5 - 0.5))
    else:
        getattr(ops, earlier)(key_tolerance=0.03)
    outside = [*range(1, 19), *range(26, 42)]
    poses = heads(rig, outside)
    ops.inbetween(frame_start=19, frame_end=25, seed=1)
    assert norm(heads(rig, outside) - poses).max() < 1e-4


def test_a_bake_of_very_few_keys_is_retimed_and_not_pinned(rig):
    ops.ragdoll(frame_start=5, frame_end=12, strength=0, parts={"HEAD"}, key_tolerance=0.05)
    change(rig, lambda keys: fcurves.retimed(keys, lambda frames: frames + 6))
    ops.clear()
    assert own_frames(rig) == {7, 27, 47}


@pytest.mark.parametrize("is_noticed", [False, True])
def test_keys_that_were_only_selected_when_a_script_keyed_another_frame_are_not_pinned(rig, is_noticed):
    ops.inbetween(frame_start=1, frame_end=21)
    for curve in fcurves.fcurves(rig).values():
        for point in curve.keyframe_points:
            point.select_control_point = 19 <= point.co.x <= 21
    for path in {path for path, _ in fcurves.fcurves(rig)}:
        rig.keyframe_insert(path, frame=50)
    if is_noticed:
        bpy.context.view_layer.update()
    ops.clear()
    assert own_frames(rig) == {1, 21, 41, 50} and "MannequinAction edited" in bpy.data.actions


def test_a_modifier_that_starts_on_a_key_pose_repeats_it_to_the_last_bit(rig):
    before = all_keys(rig)
    ops.ragdoll(frame_start=1, frame_end=14, strength=0)
    assert all(keys["co"][0, 1] == before[each]["co"][0, 1] for each, keys in all_keys(rig).items() if "arm" in each[0])
