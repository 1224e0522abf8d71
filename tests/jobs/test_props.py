"""Hands on things: Pick Up, Put Down, Open, Sit, and two characters together."""

import bpy
import numpy as np
import pytest
from helpers import boxes, key, places, walk

from footfall.benchmarks import rooms
from footfall.benchmarks.skin import Skin
from footfall.keyframes import fcurves
from footfall.motion.stances import stand
from footfall.samples import mannequin, room

ops = bpy.ops.footfall
FINGERS = ("thumb", "index", "middle", "ring", "little")


@pytest.fixture
def rig(scene):
    rig = mannequin.add(bpy.context, has_fingers=True)
    key(rig, {1: stand()})
    return rig


def table(x, y, name="Table"):
    return boxes(
        name, ((-0.3, -0.25, 0.69), (0.3, 0.25, 0.75)), ((-0.05, -0.05, 0), (0.05, 0.05, 0.69)), place=(x, y, 0)
    )


def prop(kind, x=0.0, y=-1.5):
    table(x, y)
    place = np.array([x, y + 0.08, 0.75])
    ball = [(0.045 * np.sin(each), 0.045 - 0.045 * np.cos(each)) for each in np.linspace(0.1, 3.04, 14)]
    profiles = {
        "mug": [(0.04, 0), (0.042, 0.1), (0.037, 0.1), (0.035, 0.01)],
        "bottle": [(0.033, 0), (0.033, 0.17), (0.013, 0.22), (0.013, 0.28)],
        "ball": ball,
    }
    if kind in profiles:
        return room.turned_shape(kind, place, profiles[kind], 1.0)
    half = {"box": (0.17, 0.13, 0.24), "book": (0.06, 0.09, 0.035)}[kind]
    return boxes(kind, ((-half[0], -half[1], 0), half), place=place)


def placed(obj, frames):
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found.append(np.array(obj.matrix_world))
    return np.array(found)


def gaps(points, obj):
    """From world points to a closed mesh's surface. Those inside are negative."""
    found = []
    for point in (
        points @ np.array(obj.matrix_world.inverted())[:3, :3].T + np.array(obj.matrix_world.inverted())[:3, 3]
    ):
        _, nearest, normal, _ = obj.closest_point_on_mesh(point)
        found.append(np.linalg.norm(point - nearest) * np.sign(np.dot(point - nearest, normal)))
    return np.array(found)


@pytest.mark.parametrize(("kind", "sides"), [("mug", "R"), ("bottle", "R"), ("ball", "R"), ("box", "LR")])
def test_fingertips_close_on_a_prop_that_is_carried_level(rig, scene, kind, sides):
    held = prop(kind)
    ops.add_smart_object(kind="PICK_UP", prop=held.name, frame=80, hand="AUTO" if kind == "box" else "RIGHT")
    ops.add_proxy(part="HIPS", frame=200, location=(2, -1, 0.92), tolerance=0.05)
    ops.inbetween()
    matrices = placed(held, range(1, 201))
    assert np.abs(matrices[:84] - matrices[0]).max() < 1e-4
    assert np.linalg.norm(matrices[-1, :2, 3] - (2, -1)) < 0.7 and matrices[:, 2, 2].min() > np.cos(np.radians(3))
    assert np.linalg.norm(np.diff(matrices[:, :3, 3], axis=0), axis=1).max() < 0.07
    scene.frame_set(150)
    tips = np.array([rig.pose.bones[f"{finger}3.{side}"].tail for finger in FINGERS for side in sides])
    assert -0.005 < gaps(tips, held).min() and gaps(tips, held).max() < 0.01


def test_put_down_leaves_the_prop_standing_and_clear_brings_it_back(rig, scene):
    mug, other = prop("mug"), table(2, -1.5, "Desk")
    before = placed(mug, [1])[0]
    ops.add_smart_object(kind="PICK_UP", prop="mug", frame=70)
    ops.add_smart_object(kind="PUT_DOWN", prop="Desk", frame=190)
    for _ in range(2):
        ops.inbetween()
        first, put, last = placed(mug, [1, 200, 230])
        assert np.abs(first - before).max() < 1e-5 and np.abs(put - last).max() < 1e-5
        assert abs(last[2, 3] - 0.75) < 0.002 and np.abs(last[:2, 3] - other.location[:2]).max() < 0.25
    assert {path for path, _ in fcurves.fcurves(mug)} == {"location", "rotation_euler"} and not mug.constraints
    ops.clear()
    assert not fcurves.fcurves(mug) and np.abs(placed(mug, [230])[0] - before).max() < 1e-6


def test_update_follows_a_beat_whose_marker_was_dragged(rig, scene):
    mug = prop("mug")
    ops.add_smart_object(kind="PICK_UP", prop="mug", frame=90)
    ops.inbetween()
    baked = placed(mug, [85, 110])
    assert ops.update() == {"FINISHED"} and np.array_equal(placed(mug, [85, 110]), baked)
    (marker,) = scene.timeline_markers
    marker.frame = 65
    ops.update()
    assert mug.children[0].footfall.proxy.frame == 65
    assert np.linalg.norm(placed(mug, [85])[0, :3, 3] - baked[0, :3, 3]) > 0.05


def test_a_path_shows_when_it_meets_a_beat_and_keeps_to_a_changed_frame(rig, scene):
    mug = prop("mug", x=-0.6, y=-3)
    ops.add_smart_object(kind="PICK_UP", prop="mug", frame=5)
    own = mug.children[0].footfall.proxy

    def lifted():
        spots = placed(mug, range(1, 251))[:, :3, 3]
        return int(np.argmax(np.linalg.norm(spots - spots[0], axis=1) > 0.005))

    walk(250, np.array([(0, 0), (0, -3), (0, -6.0)]))
    first = lifted()
    assert 80 < own.frame < first < own.frame + 14 and scene.timeline_markers[0].frame == own.frame
    own.frame -= 15
    ops.update()
    assert abs(first - lifted() - 15) <= 1


def test_the_room_is_played_without_touching_the_furniture(scene):
    rig = mannequin.add(bpy.context, has_fingers=True)
    found = room.add(rig, scene)
    ops.inbetween()
    assert rooms.deepest_in_shot(rig, [each for name, each in found.items() if name != "Mug"], 4)[0] < 0.02
    door = placed(found["Door"], [1, scene.frame_end])
    assert door[0, 0, 0] == pytest.approx(1) and abs(door[1, 0, 0]) < 0.1
    assert places(rig, [scene.frame_end], ["hips"])[0, 0, 0] < found["Wall"].location.x - 1
    scene.frame_set(290)
    skin = Skin(rig).points()
    over_seat = skin[(np.abs(skin[:, :2] - found["Chair"].location[:2]) < 0.18).all(1), 2].min()
    assert abs(over_seat - room.Layout().seat) < 0.025


@pytest.fixture
def pair(rig):
    other = mannequin.add(bpy.context, "Other", has_fingers=True)
    key(other, {1: stand(y=-4, heading=180)})
    other.select_set(False)
    bpy.context.view_layer.objects.active = rig
    return rig, other


def test_two_characters_meet_shake_hands_and_look_at_each_other(pair, scene):
    ops.add_smart_object(kind="SHAKE_HANDS", partner="Other", frame=100)
    ops.inbetween()
    hands, faces = (
        np.array([places(each, range(100, 140, 3), [name])[:, 0] for each in pair]) for name in ("hand.R", "head")
    )
    assert np.linalg.norm(hands[0] - hands[1], axis=1).max() < 0.16 and np.ptp(hands[0, :, 2]) > 0.03
    for each in pair:  # nobody bows, and the other arm hangs
        hips, head, shoulder, wrist = places(each, [120], ["hips", "head", "upper_arm.L", "hand.L"])[0]
        assert np.linalg.norm((head - hips)[:2]) < 0.1 and np.linalg.norm((wrist - shoulder)[:2]) < 0.2
    scene.frame_set(139)
    for each, way in zip(pair, (faces[1, -1] - faces[0, -1], faces[0, -1] - faces[1, -1])):
        bone = each.pose.bones["head"]
        facing = np.array(bone.matrix.to_3x3() @ bone.bone.matrix_local.to_3x3().inverted()) @ (0, -1, 0)
        assert facing @ way / np.linalg.norm(way) > np.cos(np.radians(15))


def test_a_prop_is_handed_over_without_a_jump(pair):
    mug = prop("mug", x=-0.7, y=-0.8)
    ops.add_smart_object(kind="PICK_UP", prop="mug", frame=60)
    ops.add_smart_object(kind="HAND_OVER", prop="mug", partner="Other", frame=160)
    bpy.context.view_layer.objects.active = pair[1]
    ops.add_proxy(part="HIPS", frame=290, location=(2, -4, 0.92), tolerance=0.05)
    ops.inbetween()
    spots = placed(mug, range(1, 291))[:, :3, 3]
    assert np.linalg.norm(np.diff(spots, axis=0), axis=1).max() < 0.07 and np.linalg.norm(spots[-1, :2] - (2, -4)) < 0.6


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("large", "Pick Up Crate.*cannot hold"),
        ("far", "Pick Up mug.*(too far|out of the character's reach)"),
        ("empty", "Put Down Table.*nothing in hand"),
        ("hurried", "Pick Up mug.*seconds"),
        ("deleted", "Pick Up mug.*deleted"),
        ("hinge", "Open Crate.*hinge"),
    ],
)
def test_a_beat_that_cannot_happen_is_named_and_changes_nothing(rig, fault, words):
    mug = prop("mug", y=-6 if fault == "hurried" else -2)
    if fault in ("large", "hinge"):
        boxes("Crate", ((-0.6, -0.6, 0), (0.6, 0.6, 1)), place=(2, -1, 0))
    if fault == "far":
        bpy.data.objects["Table"].scale = (6, 7, 1)
    kind, name = {"large": ("PICK_UP", "Crate"), "empty": ("PUT_DOWN", "Table"), "hinge": ("OPEN", "Crate")}.get(
        fault, ("PICK_UP", "mug")
    )
    ops.add_smart_object(kind=kind, prop=name, frame=30 if fault == "hurried" else 120)
    if fault == "deleted":
        bpy.data.objects.remove(mug)
    with pytest.raises(RuntimeError, match=words):
        ops.inbetween()
    assert all(len(each.keyframe_points) == 1 for each in fcurves.fcurves(rig).values()) and len(bpy.data.actions) == 1


def test_a_deleted_partner_is_named(pair):
    ops.add_smart_object(kind="SHAKE_HANDS", partner="Other", frame=100)
    bpy.data.objects.remove(pair[1])
    with pytest.raises(RuntimeError, match="Shake Hands Other.*lost its partner"):
        ops.inbetween()


def test_a_carried_prop_is_lifted_over_a_counter(rig):
    mug = prop("mug", y=-0.8)
    ops.add_smart_object(kind="PICK_UP", prop="mug", frame=50)
    ops.add_proxy(part="HIPS", frame=170, location=(2, 0, 0.92), tolerance=0.05)
    ops.inbetween()
    end = placed(mug, [200])[0, :3, 3]
    ops.clear()
    counter = boxes("Counter", ((-0.07, -0.07, -0.05), (0.07, 0.07, 0.04)), place=end)
    ops.inbetween()
    moved = placed(mug, [200])[0, :3, 3] - counter.location
    assert moved[2] > 0.04 or np.abs(moved[:2]).max() > 0.11
