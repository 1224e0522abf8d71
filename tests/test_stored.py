"""Files saved by released versions still open whole. Never regenerate them: add one for each new version."""

from pathlib import Path

import bpy
import pytest
from helpers import all_keys

from footfall.benchmarks import courses, paths
from footfall.cli.main import main
from footfall.scene import curves, records

STORED = Path(__file__).with_name("stored")


def test_a_version_1_blend_keeps_its_settings_and_can_be_cleared(scene):
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "baked_v1.blend"))
    settings, rig = bpy.context.scene.footfall, bpy.data.objects["Mannequin"]
    assert (settings.engine, settings.seed, settings.use_range, settings.frame_end) == ("MATCHING", 7, True, 6)
    assert (rig.footfall.facing, rig.footfall.arm_spacing, rig.footfall.path.name) == ("LEFT", 0.25, "Course")
    assert (rig.footfall.roles["toe.L"].bone, rig.footfall.roles["toe.R"].bone) == ("", "toe.R")
    assert len(curves.fcurves(rig.footfall.path)["footfall.progress", 0].keyframe_points) == 2
    assert [bake.kind for bake in records.load(rig.animation_data.action).bakes] == ["inbetween"]
    bpy.context.view_layer.objects.active = rig
    bpy.ops.footfall.clear()
    assert {tuple(keys["interpolation"]) for keys in all_keys(rig).values()} == {(curves.CONSTANT,) * 2}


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
