"""Files saved by released versions still open whole. Never regenerate them: add one for each new version."""

from pathlib import Path

import bpy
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
