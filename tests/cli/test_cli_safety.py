"""The command loses no file, writes what was asked for, and says why when it cannot."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import bpy
import numpy as np
import pytest
from helpers import WALK, key

from footfall.cli import batch, bvh_inbetween
from footfall.cli.main import main
from footfall.motion import bvh, quat
from footfall.motion.skeleton import Clip

pytestmark = pytest.mark.usefixtures("scene")


def run(*words):
    try:
        return main([str(word) for word in words])
    except SystemExit as refusal:  # from argparse
        return refusal.code


@pytest.fixture
def take(walk_file, tmp_path):
    """31 frames of a walk, alone in a folder."""
    motion, path = bvh.read(walk_file), tmp_path / "clips/take.bvh"
    path.parent.mkdir()
    bvh.write(replace(motion, clip=motion.clip[30:61]), path)
    return path


@pytest.fixture
def shot(rig, tmp_path):
    key(rig, WALK)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    return tmp_path / "shot.blend"


def up_axis(path):
    """The axis along which the head is furthest from the hips, at rest and on the first frame."""
    clip = bvh.read(path).clip
    head, hips = clip.skeleton.index("head"), clip.skeleton.index("hips")
    return "".join("XYZ"[np.argmax(each[head] - each[hips])] for each in (clip.skeleton.rest, clip.poses.positions[0]))


@pytest.mark.parametrize("suffix", [".blend", None])
def test_no_two_outputs_have_one_name_on_any_system(tmp_path, suffix):
    for name in ("Walk.bvh", "walk.fbx", "walk.bvh", "walk.bvh.fbx", "\u00e9.bvh", "e\u0301.fbx", "run.bvh"):
        (tmp_path / name).touch()
    jobs = batch.outputs(tmp_path, (".bvh", ".fbx"), tmp_path / "out", suffix)
    assert len({path.name.lower().replace("e\u0301", "\u00e9") for path in jobs.values()}) == len(os.listdir(tmp_path))
    assert jobs[tmp_path / "run.bvh"].stem == "run"


def test_a_name_that_a_pipe_cannot_hold_does_not_stop_the_run(take, tmp_path):
    shutil.copy(take, take.with_stem("歩く"))
    shutil.copy(take, take.with_stem("Ходьба"))
    command = [sys.executable, "-m", "footfall", "inbetween", take.parent, tmp_path / "out"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, timeout=300)
    assert (done.returncode, done.stdout.count(b"Wrote"), done.stderr) == (0, 3, b"")


def test_an_input_is_never_overwritten_under_any_name(take, shot, tmp_path, capsys):
    os.link(take, tmp_path / "link.bvh")
    (take.with_suffix(".fbx")).touch()
    shutil.copy(take, other := take.with_name("take.fbx.bvh"))  # the name of the output of take.fbx
    before = [path.read_bytes() for path in (take, other, shot)]
    for words in (
        ("inbetween", take, take),
        ("inbetween", take, tmp_path / "link.bvh"),
        ("inbetween", shot, tmp_path / "clips/../shot.blend"),
        ("inbetween", take.parent, take.parent),
        ("retarget", take, shot, "--out", take.parent, "--format", "bvh", "--force"),
        ("retarget", take.parent, shot, "--out", take.parent, "--format", "bvh", "--force"),
    ):
        assert run(*words) == 1 and "would overwrite an input" in capsys.readouterr().err, words
    assert [path.read_bytes() for path in (take, other, shot)] == before


def test_a_blend_that_is_replaced_is_kept_as_blend1(take, shot):
    before = shot.read_bytes()
    assert run("inbetween", take, shot) == 0
    assert shot.with_suffix(".blend1").read_bytes() == before != shot.read_bytes()


def test_an_output_is_finished_only_for_the_same_rig_clip_and_settings(take, shot, walk_file, tmp_path, capsys):
    def writes(*words):
        assert run(*words, "--out", tmp_path / "out") == 0
        return "Wrote" in capsys.readouterr().out

    retarget = ("retarget", take, "--format", "bvh")
    assert [writes(*retarget, target) for target in (shot, shot, walk_file, walk_file)] == [True, False, True, False]
    assert [writes("inbetween", take.parent, "--every", every) for every in (10, 10, 30)] == [True, False, True]
    take.write_bytes(take.read_bytes().replace(b"head", b"Head"))
    os.utime(take, (0, 0))  # another take, from an archive
    assert writes("inbetween", take.parent, "--every", 30)


def test_a_bvh_target_keeps_its_axes_its_skeleton_and_the_bytes_of_its_names(take, tmp_path):
    motion, turn = bvh.read(take), quat.from_axis_angle(np.array([1.0, 0, 0]), -np.pi / 2)
    clip, name = motion.clip, "Cuisseé_ñ".encode("latin-1")
    skeleton = replace(clip.skeleton, offsets=quat.rotate(turn, clip.skeleton.offsets))
    y_up = Clip(skeleton, quat.mul(quat.mul(turn, clip.rotations), quat.inv(turn)), quat.rotate(turn, clip.root))
    bvh.write(replace(motion, clip=y_up), target := tmp_path / "y_up.bvh")
    target.write_bytes(target.read_bytes().replace(b"thigh.L", name))
    for rig, axes in ((take, "ZZ"), (target, "YY")):
        assert run("retarget", take, rig, "--out", tmp_path, "--format", "bvh") == 0
        assert up_axis(tmp_path / "take.bvh") == axes
    written = bvh.read(tmp_path / "take.bvh").clip
    order = [written.skeleton.index(each) for each in bvh.read(target).clip.skeleton.names]
    np.testing.assert_allclose(written.skeleton.offsets[order][1:], skeleton.offsets[1:], atol=1e-4)
    assert written.offsets is None and written.root[-1, 2] - written.root[0, 2] > 0.5  # forward is +Z
    assert b"JOINT " + name in (tmp_path / "take.bvh").read_bytes()


@pytest.mark.parametrize(("name", "axes"), [("y.glb", "YY"), ("y.fbx", "YY"), ("z.fbx", "ZZ")])
def test_an_fbx_or_gltf_target_keeps_its_up_axis(rig, take, tmp_path, name, axes):
    if name.endswith(".glb"):
        bpy.ops.export_scene.gltf(filepath=str(tmp_path / name))
    else:
        forward = {"Y": "-Z", "Z": "Y"}[axes[0]]
        bpy.ops.export_scene.fbx(filepath=str(tmp_path / name), axis_up=axes[0], axis_forward=forward)
    assert run("retarget", take, tmp_path / name, "--out", tmp_path, "--format", "bvh") == 0
    assert up_axis(tmp_path / "take.bvh") == axes


def test_a_bvh_has_the_travel_that_is_keyed_on_the_object(rig, tmp_path):
    key(rig, {1: WALK[1], 91: WALK[1]})
    for frame, y in ((1, 0), (91, -3)):
        rig.location.y = y
        rig.keyframe_insert("location", frame=frame)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert run("inbetween", tmp_path / "shot.blend", tmp_path / "out.bvh") == 0
    clip = bvh.read(tmp_path / "out.bvh").clip
    hips = clip.poses.positions[:, clip.skeleton.index("hips")]
    np.testing.assert_allclose(hips[-1] - hips[0], [0, -3, 0], atol=1e-3)


@pytest.mark.parametrize("output_format", ["blend", "bvh"])
def test_a_rig_that_was_saved_with_nla_output_takes_every_clip(rig, take, tmp_path, output_format):
    bpy.context.scene.footfall.output = "NLA"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    shutil.copy(take, take.with_stem("zigzag"))
    assert run("retarget", take.parent, tmp_path / "rig.blend", "-o", tmp_path, "--format", output_format) == 0
    if output_format == "bvh":
        assert len(bvh.read(tmp_path / "zigzag.bvh").clip) == 31
    else:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "zigzag.blend"))
        assert bpy.context.scene.frame_end == 31 and not any("take" in each.name for each in bpy.data.actions)


BAD_COMMANDS = {
    "inbetween take.bvh out.bvh --seed -1": "from 0 to",
    "inbetween shot.blend out.bvh --seed 99999999999": "from 0 to",
    "inbetween shot.blend out.bvh --frame-end 99999999999": "whole number",
    "inbetween take.bvh out.bvh --gap 99999999999999999999": "whole number",
    "inbetween take.bvh out.bvh --gap 999999": "the limit",
    "inbetween take.bvh out.bvh --keys 0 500": "frames 0 to 30",
    "inbetween take.bvh out.bvh --keys 3": "two key poses",
    "inbetween take.bvh out.bvh --engine pfnn": "cannot in-between",
    "inbetween take.bvh out.bvh --library absent": "not a folder",
    "inbetween take.bvh out.bvh -o other.bvh": "Two outputs",
    "inbetween take.bvh folder.bvh": "is a folder",
    "inbetween take.bvh shot.blend/out.bvh": "shot.blend",
    "inbetween junk.blend out.blend": "junk.blend",
    "inbetween . shot.blend": "is a file",
    "retarget absent shot.blend -o out": "does not exist",
    "retarget take.bvh shot.blend -o out --rig Other": "no armature called",
    "retarget take.bvh junk.fbx -o out": "cannot import junk.fbx",
    "retarget cut.fbx shot.blend -o out": "cannot import cut.fbx",
    "retarget junk.glb shot.blend -o out": "cannot import junk.glb",
    "retarget odd.gltf shot.blend -o out": "cannot import odd.gltf",
    "demo --out take.bvh": "take.bvh",
    "bench --only captured --data absent": "not a folder",
    "bench --only speed --character take.bvh": "not an FBX or glTF",
    "train pfnn . --out pack --seed -1": "from 0 to",
}


def test_bad_input_gets_its_cause_and_no_traceback(take, shot, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    shutil.copy(take, tmp_path)
    (tmp_path / "folder.bvh").mkdir()
    for name in ("junk.blend", "junk.fbx", "junk.glb"):
        (tmp_path / name).write_bytes(b"\x01junk" * 50)
    (tmp_path / "cut.fbx").write_bytes(b"Kaydara FBX Binary  \0\x1a\0\xe8\x1c\0\0\xff\x01")
    (tmp_path / "odd.gltf").write_text('{"asset": {"version": "2.0"}, "nodes": [{"children": [7]}]}')
    for command, cause in BAD_COMMANDS.items():
        status, printed = run(*command.split()), capfd.readouterr()
        assert status in (1, 2) and cause in printed.err, (command, printed.err)
        assert "Traceback" not in printed.out + printed.err and "unexpected" not in printed.err, (command, printed)
    assert not list(tmp_path.glob("out*"))


def test_a_fault_in_one_clip_is_a_line_and_the_rest_go_on(take, tmp_path, monkeypatch, capsys):
    shutil.copy(take, take.with_stem("a"))
    faults, sound = [ZeroDivisionError("by zero")], bvh_inbetween.inbetween

    def faulty(*arguments):
        if faults:
            raise faults.pop()
        return sound(*arguments)

    monkeypatch.setattr(bvh_inbetween, "inbetween", faulty)
    assert run("inbetween", take.parent, tmp_path / "out") == 1
    assert "a.bvh: An unexpected ZeroDivisionError" in capsys.readouterr().err and (tmp_path / "out/take.bvh").exists()
