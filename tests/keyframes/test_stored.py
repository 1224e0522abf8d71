"""Files saved by released versions still open whole. Never regenerate them: add one for each new version."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from helpers import all_keys

from footfall.benchmarks import courses, paths
from footfall.benchmarks.workflow import footprint_miss
from footfall.cli.main import main
from footfall.keyframes import fcurves, records

STORED = Path(__file__).parents[1] / "stored"


def test_a_version_1_blend_keeps_its_settings_and_can_be_cleared(scene):
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "baked_v1.blend"))
    settings, rig = bpy.context.scene.footfall, bpy.data.objects["Mannequin"]
    assert (settings.engine, settings.seed, settings.use_range, settings.frame_end) == ("MATCHING", 7, True, 6)
    assert (rig.footfall.facing, rig.footfall.arm_spacing, rig.footfall.path.name) == ("LEFT", 0.25, "Course")
    assert (rig.footfall.roles["toe.L"].bone, rig.footfall.roles["toe.R"].bone) == ("", "toe.R")
    assert len(fcurves.fcurves(rig.footfall.path)["footfall.progress", 0].keyframe_points) == 2
    assert [bake.kind for bake in records.load(rig.animation_data.action).bakes] == ["inbetween"]
    bpy.context.view_layer.objects.active = rig
    bpy.ops.footfall.clear()
    assert {tuple(keys["interpolation"]) for keys in all_keys(rig).values()} == {(fcurves.CONSTANT,) * 2}


def opened(name):
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "refined_v1.blend"))
    rig = bpy.context.view_layer.objects.active = bpy.data.objects[name]
    return rig


def keyed_frames(rig):
    return {frame for keys in all_keys(rig).values() for frame in keys["co"][:, 0]}


def test_version_1_footprints_are_still_pinned_and_editable(scene):
    rig, moved = opened("Walker"), bpy.data.objects["Moved"]
    assert moved.footfall.footprint.pinned and moved.footfall.footprint.rig == rig
    moved.location.x += 0.05
    bpy.ops.footfall.update()
    assert footprint_miss(rig, moved)[0] < 0.01


def test_a_version_1_bake_keeps_its_proxy_and_gives_back_its_soft_key(scene):
    rig = opened("Reacher")
    (own,) = (each.footfall.proxy for each in bpy.data.objects if each.footfall.proxy.rig == rig)
    assert (own.part, own.frame, round(own.tolerance, 3)) == ("HAND_R", 16, 0.02)
    bpy.ops.footfall.clear()
    assert keyed_frames(rig) == {1, 12, 24}
    assert all(keys["type"][1] == fcurves.JITTER for keys in all_keys(rig).values())


def test_a_version_1_strip_keeps_its_recipe_and_can_be_cleared(scene):
    rig = opened("Layered")
    delivery = records.shown(rig)[0].recipe.delivery
    assert (delivery.output, round(delivery.key_tolerance, 3)) == ("NLA", 0.01)
    bpy.ops.footfall.clear()
    assert keyed_frames(rig) == {1, 16} and not rig.animation_data.nla_tracks


def test_a_version_1_ragdoll_keeps_its_settings_and_gives_back_its_source(scene):
    rig, crate = opened("Struck"), bpy.data.objects["Crate"]
    assert (rig.footfall_ragdoll.assist, crate.footfall_ragdoll.thrown, crate.footfall_ragdoll.mass) == (0.75, True, 8)
    assert bpy.context.scene.footfall_ragdoll.colliders.name == "Colliders" and fcurves.fcurves(crate)
    bpy.ops.footfall.clear()
    assert keyed_frames(rig) == {1, 20} and not fcurves.fcurves(crate)


# Each rig of these files had the keys of the rig "Unbaked", on frames 1, 7 and 13, before what it is named for.
RIGS = ("Ragdoll", "Stack", "Root", "Soft", "Strips")
MORE_RIGS = (
    "Feet",
    "In place",
    "Soft, not baked",
    "Partly cleared",
    "Shifted",
    "Stretched",
    "Renamed",
    "Tweaked",
    "Retargeted",
)
MOVED = {"Shifted": [21, 27, 33], "Stretched": [1, 13, 25]}


def has_poses(curves, poses):
    """Whether the curves have every key pose as a real key. A bake may negate a quaternion."""
    values = {(each.data_path, each.array_index): fcurves.read(each) for each in curves}
    return all(
        address in values
        and np.isin(
            abs(keys["co"][:, 1]), abs(values[address]["co"][values[address]["type"] != fcurves.GENERATED, 1])
        ).all()
        for address, keys in poses.items()
    )


@pytest.mark.parametrize("file, names", [("hidden_v1.blend", RIGS + MORE_RIGS), ("hidden_v2.blend", RIGS)])
def test_hidden_keys_are_real_keys_on_opening_and_come_back(scene, tmp_path, file, names):
    bpy.ops.wm.open_mainfile(filepath=str(STORED / file))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "upgraded.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "upgraded.blend"))
    for name in names:
        assert_keys_come_back(name)


def assert_keys_come_back(name):
    rig = bpy.context.view_layer.objects.active = bpy.data.objects[name]
    poses = all_keys(bpy.data.objects["Unbaked"])
    poses = {
        (path.replace("forearm.L", "arm") if name == "Renamed" else path, i): keys for (path, i), keys in poses.items()
    }
    actions = [each for each in bpy.data.actions if each.name == name or each.name.startswith(f"{name} before")]
    assert any(has_poses(fcurves.bag_of(each, each.slots[0]).fcurves, poses) for each in actions)
    assert not any("footfall_covered" in each for each in bpy.data.actions)
    for _ in range(4):
        bpy.ops.footfall.clear()
    now = all_keys(rig)
    assert now.keys() == poses.keys() and len(rig.animation_data.nla_tracks) == (name == "Tweaked")
    for address, keys in now.items():
        assert (
            keys["co"].tolist() == np.column_stack([MOVED.get(name, [1, 7, 13]), poses[address]["co"][:, 1]]).tolist()
        )
        assert (keys["interpolation"] == fcurves.CONSTANT).all() and (keys["amplitude"] < 1).all()
        assert keys["type"].tolist() == [0, fcurves.JITTER * name.startswith(("Soft", "Stack")), 0]
    assert not [each.name for each in bpy.data.actions if each.name.startswith(f"{name} before")]
    crate = bpy.data.objects["Crate"]
    assert name != "Ragdoll" or (crate.rigid_body.type == "ACTIVE" and keyed_frames(crate) == {1, 13})


def test_a_version_1_action_that_is_appended_is_upgraded_by_the_first_job(scene):
    with bpy.data.libraries.load(str(STORED / "hidden_v1.blend")) as (_, appended):
        appended.objects = ["Feet"]
    scene.collection.objects.link(rig := appended.objects[0])
    bpy.context.view_layer.objects.active = rig
    bpy.ops.footfall.clear()
    assert keyed_frames(rig) == {1, 7, 13}


def test_a_version_1_pack_walks_and_can_be_trained_further(rig, walk_file, tmp_path):
    pack = str(STORED / "pack_v1")
    assert paths.follow(rig, paths.Course("line", courses.straight(5), 1.2), "AUTO", library=pack).good
    pytest.importorskip("torch", reason="needs the train extra")
    options = ["--start-from", pack, "--steps", "2", "--out", str(tmp_path / "pack")]
    assert main(["train", "learned_matching", str(walk_file.parent), *options]) == 0


def test_a_version_1_preset_loads(rig):
    bpy.ops.footfall.load_mapping(filepath=str(STORED / "bone_map_v1.json"))
    assert (rig.footfall.roles["toe.L"].bone, rig.footfall.roles["head"].bone) == ("", "head")
    assert rig.footfall.arm_spacing == 0.25


def test_version_1_beats_play_update_and_clear(scene):
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "beats_v1.blend"))
    scene, mug = bpy.context.scene, bpy.data.objects["Mug"]
    assert {each.footfall.proxy.kind for each in scene.objects} == {"", "PICK_UP", "GAZE"}
    scene.frame_set(70)
    carried = mug.location.copy()
    bpy.ops.footfall.inbetween()
    scene.frame_set(70)
    assert (mug.location - carried).length < 0.15
    bpy.ops.footfall.clear()
    assert not fcurves.fcurves(mug) and mug.location.z == pytest.approx(0.75) and carried.z > 0.85
