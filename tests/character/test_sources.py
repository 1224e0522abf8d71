"""Files as other programs write them, and paths as Blender writes them."""

import shutil
import warnings

import bpy
import numpy as np
from helpers import WALK, data_blocks, heads, key

from footfall.properties import preferences


def ascii_fbx(element):
    """The text of an element of a parsed binary FBX."""

    def spelled(value):
        if isinstance(value, bytes):
            return '"' + "::".join(value.decode("ascii", "ignore").split("\0\x01")[::-1]) + '"'
        if isinstance(value, int | float):
            return repr(+value)
        return f"*{len(value)} {{\na: {','.join(map(repr, value))}\n}}"

    children = "".join(map(ascii_fbx, element.elems))
    return f"{element.id.decode()}: {', '.join(map(spelled, element.props))}" + (
        f" {{\n{children}}}\n" if children else "\n"
    )


def test_an_ascii_fbx_gives_the_same_motion_as_a_binary_one(rig, tmp_path):
    from io_scene_fbx import parse_fbx

    key(rig, WALK)
    bpy.ops.footfall.inbetween()
    bpy.context.scene.frame_end = 91
    only_the_scene = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "binary.fbx"), object_types={"ARMATURE"}, **only_the_scene)
    parts = [each for each in parse_fbx.parse(str(tmp_path / "binary.fbx"))[0].elems if each.id != b"FileId"]
    (tmp_path / "text.fbx").write_text("; FBX 7.4.0 project file\n" + "".join(map(ascii_fbx, parts)))
    results = []
    for name in ("binary", "text"):
        before = data_blocks()
        bpy.ops.footfall.retarget(filepath=str(tmp_path / f"{name}.fbx"))
        assert data_blocks() == sorted([*before, ("Action", name)]) and bpy.context.object == rig
        results.append(heads(rig, range(1, 92, 5)))
    assert np.ptp(results[0][:, 0, 0, 1]) > 2.9
    np.testing.assert_allclose(*results, atol=0.01)


def test_paths_relative_to_the_blend_work_with_no_warning(rig, walk_file, tmp_path):
    shutil.copy(walk_file, tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        bpy.ops.footfall.retarget(filepath="//walk.bvh")
        bpy.ops.footfall.retarget(directory="//", files=[{"name": "walk.bvh"}])
        bpy.ops.footfall.save_mapping(filepath="//map.json")
        bpy.ops.footfall.load_mapping(filepath="//map.json")
    assert not [each for each in caught if "//" in str(each.message)] and (tmp_path / "map.json").exists()


def test_every_path_property_takes_a_relative_path(scene):
    owners = [getattr(bpy.ops.footfall, name).get_rna_type() for name in dir(bpy.ops.footfall)]
    owners += [scene.footfall.bl_rna, *(each.bl_rna for each in preferences.CLASSES)]
    paths = [
        (owner, each) for owner in owners for each in owner.properties if each.subtype in ("FILE_PATH", "DIR_PATH")
    ]
    assert len(paths) > 15
    assert not [(owner.name, each.identifier) for owner, each in paths if not each.is_path_supports_blend_relative]
