import json

import bpy
import numpy as np
import pytest
import rigs
from helpers import assert_follows, assert_walks_through_keys

from footfall.character import bone_map


def roles(rig):
    return {role.name: role.bone for role in rig.footfall.roles if role.bone}


@pytest.mark.parametrize("scrambled", [False, True])
@pytest.mark.parametrize("convention", rigs.PLANS)
def test_other_programs_rigs_map_and_walk(scene, walk_file, convention, scrambled):
    plan = rigs.PLANS[convention]()
    rig, expected = rigs.build(plan), plan.roles
    if scrambled:
        names = rigs.scramble(rig, 1)
        expected = {role: names[bone] for role, bone in expected.items()}
        rig.rotation_euler.z, rig.scale, rig.location = 2.0, (0.01,) * 3, (5, 6, 7)
        bpy.context.view_layer.update()
    bpy.ops.footfall.retarget(filepath=str(walk_file))
    assert roles(rig) == expected
    assert_follows(rig, walk_file)


def test_fingers_are_told_apart(scene):
    rig = rigs.build(rigs.daz())
    found = bone_map.analyse(rig)
    named = {
        found.figure.skeleton.names[joint]: found.bones.names[found.figure.bones[joint]]
        for joint in found.figure.fingers
    }
    assert len(named) == 30
    assert (named["thumb.0.L"], named["index.1.R"], named["little.2.L"]) == ("lThumb1", "rIndex2", "lLittle3")


def test_shape_beats_names_on_the_wrong_side(scene):
    plan = rigs.plain()
    rig = rigs.build(plan)
    for old, new in (("links", "TMP"), ("rechts", "links"), ("TMP", "rechts")):
        for bone in list(rig.data.bones):
            bone.name = bone.name.replace(old, new)
    bpy.ops.footfall.map_rig()
    assert roles(rig)["hand.L"] == "Hand rechts"


def test_a_correction_is_used_saved_and_outlives_edits(scene, rig, tmp_path):
    bpy.ops.footfall.map_rig()
    rig.data.bones.active = rig.data.bones["neck"]
    bpy.ops.footfall.pick_bone(role="head")
    rig.data.bones["neck"].name = 'le "cou"'
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "mapped.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "mapped.blend"))
    rig = bpy.context.object
    assert_walks_through_keys(rig)
    assert roles(rig)["head"] == 'le "cou"'
    bpy.ops.footfall.map_rig()
    assert roles(rig)["head"] == "head"


def test_a_wrong_correction_is_named(rig, walk_file):
    bpy.ops.footfall.map_rig()
    rig.footfall.roles["shin.L"].bone = "thigh.L"
    with pytest.raises(RuntimeError, match='"thigh.L" is mapped to both'):
        bpy.ops.footfall.retarget(filepath=str(walk_file))


def test_presets_carry_a_map_to_another_rig(scene, tmp_path):
    path = str(tmp_path / "map.json")
    first = rigs.build(rigs.mmd())
    bpy.ops.footfall.map_rig()
    first.footfall.roles["toe.L"].bone, first.footfall.arm_spacing = "", 0.25
    bpy.ops.footfall.save_mapping(filepath=path)
    second = rigs.build(rigs.mmd())
    bpy.ops.footfall.load_mapping(filepath=path)
    assert roles(second) == roles(first) and "toe.L" not in roles(second)
    assert second.footfall.arm_spacing == 0.25


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "newer Footfall"),
        ({"roles": {"hips": "nope"}}, 'the bone "nope"'),
        ({"roles": 3}, "not a Footfall bone map"),
        ({"roles": {"hips": "hips"}}, "No bone is mapped to"),
    ],
)
def test_a_bad_preset_changes_nothing(rig, tmp_path, change, message):
    path = tmp_path / "map.json"
    bpy.ops.footfall.map_rig()
    before = roles(rig)
    bpy.ops.footfall.save_mapping(filepath=str(path))
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.footfall.load_mapping(filepath=str(path))
    assert roles(rig) == before


def test_a_snake_is_refused(scene):
    rigs.build(rigs.Plan("", "").dangle(None, "link", (0, 0, 0), np.array([0, 0.1, 0]), 20))
    with pytest.raises(RuntimeError, match="No two legs and two arms"):
        bpy.ops.footfall.map_rig()
