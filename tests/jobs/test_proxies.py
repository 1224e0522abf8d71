"""Proxies, ghosts and smart objects."""

import json
import re
from pathlib import Path

import bpy
import numpy as np
import pytest
import rigs
from helpers import WALK, all_keys, assert_same_keys, data_blocks, heads, key
from mathutils import Euler

from footfall.benchmarks import courses
from footfall.benchmarks.measure import track
from footfall.benchmarks.proxies import reach
from footfall.motion.arrays import norm
from footfall.motion.stances import crouch, stand
from footfall.scene import proxies

ops = bpy.ops.footfall


@pytest.fixture
def standing(rig):
    key(rig, {1: stand()})
    return rig


def at(rig, bone, frames):
    return heads(rig, frames, [bone])[:, 0, 0]


def box(place, size, name="Prop"):
    corners = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]) * size
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    obj.data.from_pydata(
        corners.tolist(), [], [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    )
    obj.location = place
    bpy.context.scene.collection.objects.link(obj)
    return obj


def only_proxy(rig):
    return proxies.owned(rig, bpy.context.scene)[0]


@pytest.mark.parametrize("seed", range(8))
def test_a_hand_meets_a_proxy_anywhere(rig, scene, seed):
    random = np.random.default_rng(seed)
    scene.render.fps = (30, 24, 30, 60)[seed % 4]
    angle, far = random.uniform(0, 7), (4.0, 0.4)[seed % 2] if seed < 4 else random.uniform(0, 4)
    place = np.array([far * np.cos(angle), far * np.sin(angle), (0.2, 1.8, random.uniform(0.2, 1.8))[seed % 3]])
    found = reach(rig, ("HAND_R", "HAND_L")[seed // 2 % 2], place)
    assert found.miss < 1 and found.stretch < 1 and found.measures.slide <= 5


@pytest.mark.parametrize(("part", "height"), [("FOOT_L", 0.08), ("FOOT_R", 0.6), ("HIPS", 0.55), ("HEAD", 1.1)])
def test_the_other_parts_do_too(rig, part, height):
    found = reach(rig, part, np.array([1, -1.5, height]))
    assert found.miss < 1 and found.stretch < 1 and found.measures.slide <= 5


@pytest.mark.parametrize("mode", ["IK", "FK"])
def test_rigify_meets_proxies_through_its_controls(scene, mode):
    rig = rigs.rigify(mode)
    for part, height in (("HAND_R", 0.2), ("HAND_L", 1.8), ("HEAD", 1.2)):
        found = reach(rig, part, np.array([0.5, -1.5, height]))
        assert found.miss < 1 and found.stretch < 5 and found.measures.slide <= 5


@pytest.mark.parametrize(("part", "role", "height"), [("FOOT_L", "thigh.L", 0.45), ("HAND_R", "upper_arm.R", 1.2)])
def test_a_bone_that_is_scaled_along_its_length_does_not_spoil_the_aim(rig, part, role, height):
    rig.pose.bones[role].scale.y = 1.15
    found = reach(rig, part, np.array([1, -1.5, height]))
    assert found.miss < 1 and found.measures.slide <= 5


def test_a_proxy_that_the_rig_holds_a_hand_back_from_is_named(standing, capfd):
    limit = standing.pose.bones["hand.R"].constraints.new("LIMIT_LOCATION")
    limit.use_max_z, limit.max_z = True, 1.48
    ops.add_proxy(part="HAND_R", frame=40, location=(-0.2, -0.3, 1.5))
    ops.inbetween()
    assert f'"{only_proxy(standing).name}" on frame 40 is missed by 20 mm' in capfd.readouterr().out


def test_a_soft_proxy_is_missed_by_no_more_than_its_tolerance(rig):
    assert 20 < reach(rig, "HAND_R", np.array([0, -2, 0.3]), 0.2).miss <= 200


def test_a_proxy_within_reach_moves_no_foot_and_the_arm_comes_back(standing):
    ops.add_proxy(part="HAND_R", frame=30, location=(-0.2, -0.45, 1.2))
    ops.inbetween(frame_end=80)
    found = track(standing, 1, 80)
    assert np.ptp(found.soles, axis=0).max() < 0.01 and norm(found.joints[-1] - found.joints[0]).max() < 0.03


def test_a_near_proxy_is_met_in_passing(rig):
    key(rig, WALK)
    ops.inbetween()
    plain = track(rig, 1, 91)
    place = plain.joints[45, 0] + [-0.35, -0.3, 0.3]
    ops.add_proxy(part="HAND_R", frame=46, location=place)
    ops.inbetween()
    after = track(rig, 1, 91)
    assert norm(after.joints[45, 5] - place) < 1e-3 and norm(after.soles - plain.soles).max() < 1e-3


def test_a_span_follows_a_moving_prop_with_its_rotation(standing):
    cart = box((0, -1.2, 0.5), 0.5)
    for frame, cart.location.y in ((140, -3.2), (50, -1.2)):
        cart.keyframe_insert("location", frame=frame)
    ops.add_proxy(part="HAND_L", frame=50, hold=90, location=(0.2, -1, 1), rotation=(0, 0, np.pi), prop="Prop")
    ops.inbetween()
    for frame in range(50, 141, 3):
        wrist = at(standing, "hand.L", [frame])[0]
        assert norm(wrist - only_proxy(standing).matrix_world.translation) < 1e-3
        turned = (
            standing.pose.bones["hand.L"]
            .matrix.to_quaternion()
            .rotation_difference(Euler((0, 0, np.pi)).to_quaternion())
        )
        assert abs(turned.w) > 0.9999
    assert track(standing, 1, 160).measures.slide <= 5


def test_a_ghost_is_a_whole_pose(rig, scene):
    key(rig, {1: crouch()})
    ops.add_proxy(part="BODY", frame=100, location=(1, -2, 0))
    key(rig, {1: stand()})
    ops.inbetween()
    ghost = only_proxy(rig)
    assert norm(heads(rig, [100]) - heads(ghost, [100])).max() < 1e-3 and at(rig, "hips", [100])[0, 2] < 0.7
    ops.edit_proxy(name=ghost.name, action="REMOVE")
    assert len(scene.objects) == 2


def test_a_path_halts_for_a_low_proxy(rig):
    ops.add_proxy(part="HAND_R", frame=110, location=(-0.5, -3, 0.3))
    ops.follow_path(curve=courses.add_curve(courses.straight(6)).name, frame_start=1, frame_end=240)
    found = track(rig, 1, 240)
    assert norm(found.joints[109, 5] - [-0.5, -3, 0.3]) < 1e-3 and found.measures.slide <= 5
    assert norm(found.joints[-1, 0, :2] - [0, -6]) < 0.2


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ([("HAND_R", 90, (0, -1, -0.2))], 'Right Hand Proxy" on frame 90 is under the ground'),
        ([("HAND_R", 15, (0, -4, 1))], 'Right Hand Proxy" on frame 15 is 3.. m further on'),
        ([("HAND_R", 90, (0, -1, 3))], "frame 90 is out of the character's reach"),
    ],
)
def test_a_proxy_that_cannot_be_met_is_named(standing, wanted, words):
    for part, frame, place in wanted:
        ops.add_proxy(part=part, frame=frame, location=place)
    before, blocks = all_keys(standing), data_blocks()
    with pytest.raises(RuntimeError, match=words):
        ops.inbetween()
    assert_same_keys(all_keys(standing), before)
    assert data_blocks() == blocks


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ([("HAND_L", 90, (2, -1, 1)), ("HAND_R", 90, (-2, -1, 1))], r"missed by \d+ cm on frame 90.*One body cannot"),
        (
            [("HAND_R", 1, (0, -0.4, 1.3)), ("HEAD", 40, (0, 0, 1.5))],
            r"missed by \d+ cm on frame 1,.*key pose",
        ),
    ],
)
def test_proxies_that_conflict_are_met_as_nearly_as_they_can_be(standing, wanted, words, capfd):
    before = track(standing, 1, 1).joints
    for part, frame, place in wanted:
        ops.add_proxy(part=part, frame=frame, location=place)
    assert ops.inbetween() == {"FINISHED"}
    assert re.search(f'Hand Proxy" is {words}', capfd.readouterr().out)
    assert norm(track(standing, 1, 1).joints - before).max() < 1e-4


def test_a_deleted_prop_is_noticed(standing):
    prop = box((0, 0, 0), 0.2, 'Cup "A"')
    ops.add_proxy(part="HAND_R", frame=60, location=(0, -1, 1), prop=prop.name)
    bpy.data.objects.remove(prop)
    with pytest.raises(
        RuntimeError, match='Right Hand Proxy" on frame 60 followed a prop "Cup "A"" that has been deleted'
    ):
        ops.inbetween()
    ops.edit_proxy(name=only_proxy(standing).name, action="KEEP")
    assert ops.inbetween() == {"FINISHED"}


def test_picking_up_adapts_to_a_moved_prop_and_carries_it(standing):
    prop = box((1, -2, 0.1), 0.2)
    ops.add_smart_object(kind="PICK_UP", prop="Prop", frame=100)
    for prop.location in ((1, -2, 0.1), (-2, 1, 0.9), (0, -2, 0.1)):
        ops.inbetween()
        assert norm(at(standing, "hand.R", [103])[0] - prop.location) < 0.22
        assert track(standing, 1, 130).measures.slide <= 5
    ops.edit_proxy(name="Pick Up Prop", action="CARRY")
    for _ in range(2):
        assert norm(at(standing, "hand.R", [138])[0] - prop.matrix_world.translation) < 0.22
        assert prop.matrix_world.translation.z > 0.45
        ops.inbetween()


def test_pressing_faces_the_panel_with_a_flat_hand(standing):
    box((2, 0, 1.2), (0.04, 0.3, 0.3))
    ops.add_smart_object(kind="PRESS", prop="Prop", frame=90)
    ops.inbetween()
    (wrist, tip), hips = heads(standing, [92], ["hand.R"])[0, 0], at(standing, "hips", [92])[0]
    assert abs(wrist[0] - 1.955) < 0.01 and tip[2] > wrist[2] + 0.15 and 1.2 < hips[0] < 1.7


def test_sitting_puts_the_hips_on_the_seat_and_gets_up(standing):
    box((0, -2.5, 0.22), 0.44)
    ops.add_smart_object(kind="SIT", prop="Prop", frame=120)
    ops.inbetween()
    found = track(standing, 1, 210)
    assert (
        np.ptp(found.joints[119:180, 0, 2]) < 1e-3
        and 0.52 < found.joints[150, 0, 2] < 0.58
        and found.joints[-1, 0, 2] > 0.9
    )
    assert found.joints[150, 6:8, 1].min() > -2.3 and found.measures.slide <= 5
    head_ahead = found.joints[:, 1, 1] - found.joints[:, 0, 1]
    assert head_ahead[[119, 179]].min() > head_ahead[150] + 0.1  # it leans as the seat takes and gives its weight
    assert norm(np.diff(found.joints[:, 0], axis=0))[[118, 179]].max() < 0.005  # and does not hit the seat


@pytest.mark.parametrize("size", [(2, 0.1, 0.15), (2, 0.3, 0.35)])
def test_a_path_finds_what_to_step_over(rig, size):
    box((0, -3, size[2] / 2), size)
    ops.add_smart_object(kind="STEP_OVER", prop="Prop", frame=5)
    ops.add_smart_object(kind="PICK_UP", prop=box((4, -3, 0.1), 0.2, "Far").name, frame=50)
    ops.follow_path(curve=courses.add_curve(courses.straight(6)).name, frame_start=1, frame_end=240)
    found = track(rig, 1, 240)
    over = np.abs(found.soles[..., 1] + 3) < size[1] / 2
    assert over.any() and found.soles[over][:, 2].min() > size[2] - 0.02
    assert found.measures.slide <= 5 and found.joints[:, 0, 0].max() < 0.3


def test_an_own_smart_object_is_saved_and_used_on_another_prop(standing, tmp_path):
    box((0, -2, 0.5), (0.4, 0.4, 1.0))
    ops.add_proxy(part="HAND_L", frame=50, hold=6, location=(0.1, -1.9, 1.1), prop="Prop")
    ops.save_smart_object(filepath=str(tmp_path / "lean.json"), prop="Prop")
    ops.edit_proxy(name=only_proxy(standing).name, action="REMOVE")
    ops.load_smart_object(filepath=str(tmp_path / "lean.json"), prop=box((2, 1, 0.3), 0.6, "Other").name, frame=100)
    ops.inbetween()
    assert norm(at(standing, "hand.L", [100, 106]) - [2.1, 1.1, 0.7]).max() < 1e-3


def test_a_stored_smart_object_opens_and_a_damaged_one_is_refused(standing, tmp_path):
    box((0, -2, 0.5), 1.0)
    stored = Path(__file__).parents[1] / "stored/smart_object_v1.json"
    assert ops.load_smart_object(filepath=str(stored), prop="Prop", frame=90) == {"FINISHED"}
    sound = json.loads(stored.read_text())
    for change, words in (
        ({"version": 2}, "newer"),
        ({"contacts": [{"part": "TAIL"}]}, "damaged"),
        ({"socket": 3}, "damaged"),
    ):
        (tmp_path / "bad.json").write_text(json.dumps(sound | change))
        with pytest.raises(RuntimeError, match=words):
            ops.load_smart_object(filepath=str(tmp_path / "bad.json"), prop="Prop")
