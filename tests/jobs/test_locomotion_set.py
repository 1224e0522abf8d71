"""The locomotion set: its cycles blend, its clips join, and both survive export."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import bpy
import numpy as np
import pytest
import rigs
from helpers import data_blocks, places

from footfall.benchmarks import games
from footfall.benchmarks.measure import track
from footfall.character.files import sources
from footfall.inference.locomotion.cycles import DIRECTIONS
from footfall.motion import quat
from footfall.motion.arrays import norm, runs
from footfall.samples import mannequin

ops = bpy.ops.footfall
SPEEDS = {"Walk": 1.2, "Run": 3.0}
CYCLES = [f"{gait}_{way}" for gait in SPEEDS for way in DIRECTIONS]
VALIDATOR = Path(__file__).parents[2] / "tools/validate_gltf.js"


@pytest.fixture(scope="module")
def folder(_registered, tmp_path_factory):
    """A mannequin that was given a root bone and a set, as set.blend, set.glb and set.fbx."""
    folder = tmp_path_factory.mktemp("set")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    rig = mannequin.add(bpy.context)
    bpy.data.actions.new("Walk_B").use_fake_user = True
    ops.add_root_bone()
    ops.locomotion_set(walk_speed=SPEEDS["Walk"], run_speed=SPEEDS["Run"], root_motion="ROOT")
    assert not bpy.data.actions["Walk_B"].slots  # an existing action is never overwritten
    bpy.data.actions.remove(bpy.data.actions["Walk_B"])
    before = data_blocks(), rig.animation_data.action, len(rig.animation_data.nla_tracks)
    for name in ("set.glb", "set.fbx"):
        ops.export_set(filepath=str(folder / name))
    assert (data_blocks(), rig.animation_data.action, len(rig.animation_data.nla_tracks)) == before
    bpy.data.actions["Walk_B.001"].name = "Walk_B"
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "set.blend"))
    return folder


@pytest.fixture
def made(folder):
    bpy.ops.wm.open_mainfile(filepath=str(folder / "set.blend"))
    return bpy.context.view_layer.objects.active


def seen_from_root(rig, name, end):
    bpy.context.scene.frame_set(games.play(rig, name)[end])
    back = rig.pose.bones["root"].matrix.inverted()
    return np.array([back @ bone.tail for bone in rig.pose.bones])


def test_cycles_go_their_ways_in_phase_and_mark_their_footfalls(made):
    for name in CYCLES:
        frames, gait = games.play(made, name), name.partition("_")[0]
        found, root = track(made, frames[0], frames[-1]), places(made, frames, ["root"])[:, 0]
        way = quat.rotate(quat.yaw(DIRECTIONS[name.partition("_")[2]] * np.pi / 4), np.array([0, -1.0, 0]))
        assert np.abs(np.diff(root, axis=0) * 30 - way * SPEEDS[gait]).max() < 0.01, name
        assert np.abs(quat.heading(found.clip.poses.rotations[:, found.clip.skeleton.index("head")])).max() < 0.2
        assert found.measures.good_walk if gait == "Walk" else found.soles[..., 2].min(1).max() > 0.03, name
        speeds = norm(np.diff(found.joints[:, -2], axis=0))
        swing = np.angle(np.exp(2j * np.pi * (np.arange(len(speeds)) + 0.5) / len(speeds)) @ speeds**2) / (2 * np.pi)
        assert abs(swing % 1 - 0.5) < 0.03, name
        markers = {each.name: each.frame - frames[0] for each in bpy.data.actions[name].pose_markers}
        for foot, marker in enumerate(("Foot_L", "Foot_R")):
            heights = found.soles[:, 2 * foot : 2 * foot + 2, 2].min(1)
            assert heights[markers[marker]] < 0.01 and heights[markers[marker] - 2] > heights[markers[marker]], name


def test_starts_stops_and_turns_join_the_idle_and_the_cycles(made):
    joins = {f"Turn_{side}{degrees}": ("Idle", "Idle") for side in "LR" for degrees in (90, 180)} | {
        "Idle": ("Idle",) * 2
    }
    for gait in SPEEDS:
        joins |= {f"{gait}_Start": ("Idle", f"{gait}_F"), f"{gait}_Stop": (f"{gait}_F", "Idle")}
    for name, others in joins.items():
        for end, other in zip((0, -1), others):
            assert np.abs(seen_from_root(made, name, end) - seen_from_root(made, other, 0)).max() < 0.001, name
        frames = games.play(made, name)
        assert track(made, frames[0], frames[-1]).measures.slide < (8 if "Run" in name else 1), name


@pytest.mark.parametrize(("name", "degrees"), [("Idle", 0), ("Turn_L90", 90), ("Turn_R90", -90), ("Turn_R180", -180)])
def test_the_root_stays_on_the_spot_and_turns_exactly(made, name, degrees):
    bpy.context.scene.frame_set(games.play(made, "Turn_L180")[-1])
    frames = games.play(made, name)
    assert np.abs(places(made, frames, ["root"])).max() < 1e-4
    wanted = quat.yaw(np.radians(degrees))
    assert quat.angle(np.array(made.pose.bones["root"].rotation_quaternion), wanted) < 1e-3


@pytest.mark.parametrize("other", ["Walk_L", "Walk_R"])
def test_a_half_and_half_blend_lifts_one_foot_at_a_time(made, other):
    frames = games.play(made, "Walk_F")
    made.animation_data.nla_tracks.new().strips.new("Other", frames[0], bpy.data.actions[other])
    made.animation_data.action_influence = 0.5
    found = track(made, frames[0], frames[-1])
    lifted = found.soles[..., 2].reshape(len(frames), 2, 2).min(-1) > 0.02
    assert abs(found.joints[-1, 0, 0] - found.joints[0, 0, 0]) > 0.5
    assert not lifted.all(1).any() and all(runs(foot) for foot in lifted.T)


@pytest.mark.parametrize("name", ["set.glb", "set.fbx"])
def test_cycles_keep_their_seams_plants_and_speeds_through_export(folder, scene, name):
    for cycle, (seam, slide, speed) in games.imported_cycles(folder / name).items():
        assert seam < 0.001 and slide <= 4 and abs(speed / SPEEDS[cycle.partition("_")[0]] - 1) < 0.02, cycle
    assert len(bpy.data.actions) == 25 and any(each.type == "MESH" and each.modifiers for each in scene.objects)


def test_the_gltf_passes_khronos_validator(folder):
    if not (VALIDATOR.parent / "node_modules/gltf-validator").is_dir() or not shutil.which("node"):
        assert not os.environ.get("FOOTFALL_REQUIRE_VALIDATOR")
        pytest.skip("Khronos's validator is not installed. Run: npm ci --prefix tools")
    done = subprocess.run(["node", VALIDATOR, folder / "set.glb"], capture_output=True, check=True)
    report = json.loads(done.stdout)
    assert report["issues"]["numErrors"] == 0 and report["info"]["animationCount"] == 25, report["issues"]


def test_a_styled_set_in_place_on_a_turned_rig_at_24_frames_a_second(scene):
    scene.render.fps, rig = 24, rigs.build(rigs.vroid())
    rig.rotation_euler.z = 1.0
    ops.locomotion_set(style="ZOMBIE", walk_speed=0.7, root_motion="IN_PLACE", prefix='Z "1" ')
    ahead = quat.rotate(quat.yaw(track(rig, 1, 1).space.facing), np.array([0, -1.0, 0]))
    for name in ("Idle", "Walk_F", "Walk_Start", "Run_F", "Run_Stop"):
        frames = games.play(rig, f'Z "1" {name}')
        joints = (found := track(rig, frames[0], frames[-1])).joints
        assert found.soles[..., 2].min() > -0.01, name
        assert np.ptp(joints[:, 0, :2], axis=0).max() < 0.3, name
        assert ((joints[:, 4:6].mean(1) - joints[:, 0]) @ ahead).min() > 0.25, name  # the arms are held out


def test_any_actions_can_be_exported_and_an_fbx_has_the_rest_pose_for_its_own(rig, walk_file, tmp_path):
    ops.retarget(filepath=str(walk_file), frame_start=40, frame_end=50, root_motion="ROOT")
    rest = {bone.name: np.array(bone.head_local) for bone in rig.data.bones}
    bpy.data.batch_remove(rig.children)
    ops.export_set(filepath=str(tmp_path / "walk.fbx"), takes="w*")
    bpy.data.batch_remove([rig, *bpy.data.actions])
    sources.import_file(tmp_path / "walk.fbx")
    assert len(bpy.data.actions) == 1
    assert all(np.allclose(bone.head_local, rest[bone.name], atol=1e-4) for bone in bpy.context.object.data.bones)


def test_bad_input_is_refused_and_changes_nothing(rig, tmp_path):
    before = data_blocks()
    for arguments, message in (
        ({"walk_speed": 5}, r"cannot walk at 5 m/s.*from 0\.3\d* to 2\.3"),
        ({"walk_speed": 0}, "cannot walk at 0"),
        ({"run_speed": 30}, r"cannot run at 30 m/s.*from 1\.8\d* to 7"),
        ({"style": "CRAWL"}, "A crawl has no run"),
        ({"prefix": "x" * 60}, "prefix"),
    ):
        with pytest.raises(RuntimeError, match=message):
            ops.locomotion_set(**arguments)
    with pytest.raises(RuntimeError, match="no locomotion set"):
        ops.export_set(filepath=str(tmp_path / "set.glb"))
    with pytest.raises(RuntimeError, match="not a .glb"):
        ops.export_set(filepath=str(tmp_path / "set.obj"))
    assert data_blocks() == before and not list(tmp_path.iterdir())
