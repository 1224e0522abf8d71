"""The promises to the animator, and what is said about bad input."""

import shutil

import bpy
import numpy as np
import pytest
import rigs
from helpers import WALK, all_keys, assert_same_keys, data_blocks, heads, key

from footfall.inference.runtime import packs
from footfall.jobs import inbetween
from footfall.keyframes import fcurves, records
from footfall.keyframes.recipe import Recipe
from footfall.motion.arrays import norm
from footfall.motion.errors import Cancelled
from footfall.motion.stances import crouch, stand

SHOT = {1: stand(), 30: crouch(), 60: stand(), 120: stand(y=-2, heading=120)}


def edit_keys(rig, change):
    for (path, _), curve in fcurves.fcurves(rig).items():
        for point in curve.keyframe_points:
            change(path, point)
        curve.update()


def assert_smooth_subframes(rig, first, last):
    whole, halves = heads(rig, range(first, last + 1)), heads(rig, np.arange(first, last) + 0.5)
    assert norm(halves - (whole[1:] + whole[:-1]) / 2).max() < 0.02


def test_only_generated_keys_are_added_and_a_second_run_repeats_the_first(rig):
    key(rig, SHOT)
    before = all_keys(rig)
    bpy.ops.footfall.inbetween()
    first = all_keys(rig)
    for address, keys in first.items():
        np.testing.assert_array_equal(keys["co"][keys["type"] != fcurves.GENERATED], before[address]["co"])
    bpy.ops.footfall.inbetween(seed=5)
    bpy.ops.footfall.inbetween()
    assert_same_keys(all_keys(rig), first)
    assert len(records.load(rig.animation_data.action).bakes) == 1


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE"])
@pytest.mark.parametrize("limits", [{}, {"frame_start": 15, "frame_end": 60}])
def test_stepped_and_flipped_keys_give_way_and_clear_restores_them(rig, mode, limits):
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    key(rig, SHOT)

    def block(path, point):
        point.interpolation = "CONSTANT" if point.co.x != 1 else "BEZIER"
        point.handle_left_type = point.handle_right_type = "FREE" if point.co.x == 30 else "AUTO_CLAMPED"
        point.handle_right.y += 0.01
        if point.co.x == 60 and "quaternion" in path:
            point.co_ui.y *= -1
        if point.co.x == 30 and "euler" in path:
            point.co_ui.y += 2 * np.pi

    edit_keys(rig, block)
    before, poses = all_keys(rig), heads(rig, list(SHOT))
    bpy.ops.footfall.inbetween(**limits)
    assert norm(heads(rig, list(SHOT)) - poses).max() < 1e-4
    assert_smooth_subframes(rig, 29 if limits else 31, 60)  # before that, the Euler keys ask for a whole turn
    bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), before)
    assert records.PROPERTY not in rig.animation_data.action


def test_clear_works_after_saving_renaming_and_copying(rig, tmp_path):
    for frame, ahead in ((1, 0), (60, 1.5)):
        rig.pose.bones["hips"].location.z = ahead
        rig.pose.bones["hips"].keyframe_insert("location", frame=frame)
    edit_keys(rig, lambda _, point: setattr(point, "interpolation", "CONSTANT"))
    rig.pose.bones["forearm.L"].rotation_quaternion = (0.8, 0.6, 0, 0)
    bpy.ops.footfall.inbetween()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
    rig = bpy.context.object
    rig.data.bones["hips"].name, rig.data.bones["forearm.L"].name = 'h"ï]ps\\', "arm"
    rig.animation_data.action = rig.animation_data.action.copy()
    bpy.context.scene.frame_set(30)
    bpy.ops.footfall.clear()
    assert [keys["interpolation"].tolist() for keys in all_keys(rig).values()] == [[fcurves.CONSTANT] * 2] * 3
    assert rig.pose.bones["arm"].rotation_quaternion[:] == pytest.approx((0.8, 0.6, 0, 0))
    assert bpy.ops.footfall.inbetween() == {"FINISHED"}


def test_an_edited_or_moved_generated_key_is_the_animators(rig):
    key(rig, WALK)
    bpy.ops.footfall.inbetween()
    path = 'pose.bones["head"].rotation_quaternion'
    fcurves.fcurves(rig)[path, 1].keyframe_points[40].co.y += 0.2
    fcurves.fcurves(rig)['pose.bones["neck"].rotation_quaternion', 1].keyframe_points[40].co.x += 0.4
    edited = [fcurves.fcurves(rig)[path, i].evaluate(41) for i in range(4)]
    bpy.ops.footfall.inbetween(seed=3)
    assert [fcurves.fcurves(rig)[path, i].evaluate(41) for i in range(4)] == edited
    bpy.ops.footfall.clear()
    kept = {address: keys["co"][1, 0] for address, keys in all_keys(rig).items() if len(keys) != 2}
    assert kept == {(path, i): 41 for i in range(4)} | {('pose.bones["neck"].rotation_quaternion', 1): np.float32(41.4)}


def test_a_part_can_be_redone_or_cleared_alone(rig):
    key(rig, SHOT)
    original = all_keys(rig)
    bpy.ops.footfall.inbetween()
    before = heads(rig, range(1, 61))
    bpy.ops.footfall.inbetween(frame_start=60, frame_end=120, seed=2)
    assert norm(heads(rig, range(1, 61)) - before).max() < 1e-5
    bpy.ops.footfall.clear(frame_start=60, frame_end=120)
    assert norm(heads(rig, range(1, 61)) - before).max() < 1e-5
    assert {int((keys["co"][:, 0] > 60).sum()) for keys in all_keys(rig).values()} == {1}
    bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), original)


def test_the_rig_and_scene_are_left_as_found(scene, rig):
    key(rig, WALK)
    bpy.ops.object.mode_set(mode="POSE")
    scene.frame_set(17, subframe=0.5)
    scene.tool_settings.use_keyframe_insert_auto = True
    before = data_blocks()
    bpy.ops.footfall.inbetween()
    assert (rig.mode, scene.frame_current_final, bpy.context.selected_objects) == ("POSE", 17.5, [rig])
    assert data_blocks() == before
    assert {path.rpartition(".")[2] for path, _ in fcurves.fcurves(rig) if "hips" not in path} == {
        "rotation_quaternion"
    }


def test_it_is_one_undo_step(rig):
    key(rig, WALK)
    before = all_keys(rig)
    bpy.ops.ed.undo_push()
    bpy.ops.footfall.inbetween("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert_same_keys(all_keys(bpy.context.object), before)


def test_a_cancelled_run_changes_nothing(scene, rig):
    key(rig, WALK)
    bpy.ops.footfall.inbetween()
    before, blocks = all_keys(rig), data_blocks()

    def escape(_share):
        raise Cancelled

    with pytest.raises(Cancelled):
        next(inbetween.inbetween(rig, scene, Recipe(seed=9)))(escape)
    assert_same_keys(all_keys(rig), before)
    assert data_blocks() == blocks


def refused(rig, message, **arguments):
    before, blocks = all_keys(rig), data_blocks()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.footfall.inbetween(**arguments)
    assert_same_keys(all_keys(rig), before)
    assert data_blocks() == blocks and not rig.footfall.roles


def test_no_armature(scene):
    with pytest.raises(RuntimeError, match="No armature is active. Select"):
        bpy.ops.footfall.inbetween()


def test_too_few_keys(rig):
    refused(rig, "has no keys")
    key(rig, {5: stand()})
    refused(rig, "only one key pose")
    key(rig, {50: stand()})
    refused(rig, "fewer than two key poses", frame_start=50, frame_end=90)
    refused(rig, "is empty", frame_start=30, frame_end=10)


def test_an_unmappable_rig(scene):
    refused(
        rigs.build(rigs.Plan("", "").dangle(None, "link", (0, 0, 0), np.array([0, 0.1, 0]), 3)),
        "cannot be mapped.*Mapping panel",
    )


def test_a_non_finite_key(rig):
    key(rig, SHOT)
    fcurves.fcurves(rig)['pose.bones["shin.R"].rotation_quaternion', 2].keyframe_points[1].co.y = float("nan")
    refused(rig, "frame 30 of .*shin.R.* not a finite number")


def test_a_range_past_the_size_limit(rig):
    key(rig, {1: stand(), 900_000: stand(y=-3)})
    refused(rig, "frames or fewer")


@pytest.mark.parametrize("damage", ["missing", "damaged", "newer"])
def test_a_bad_model_pack(rig, tmp_path, damage):
    pack = shutil.copytree(packs.SHIPPED / "direct", tmp_path / "pack")
    if damage == "missing":
        (pack / "body.onnx").unlink()
    elif damage == "damaged":
        (pack / "body.onnx").write_bytes((pack / "body.onnx").read_bytes()[:-9])
    else:
        (pack / "pack.json").write_text((pack / "pack.json").read_text().replace('"version": 1', '"version": 2'))
    key(rig, WALK)
    refused(rig, "newer Footfall" if damage == "newer" else f"body.onnx is {damage}", library=str(pack))


def test_a_linked_rig(rig, tmp_path):
    key(rig, WALK)
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {rig})
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (inside, linked):
        linked.objects = inside.objects
    bpy.context.scene.collection.objects.link(linked.objects[0])
    bpy.context.view_layer.objects.active = rig = linked.objects[0]
    refused(rig, "linked from a library and cannot be edited. Make")
