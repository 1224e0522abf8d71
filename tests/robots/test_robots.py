"""Importing a robot, every operator on it, and its CSV as MuJoCo plays it."""

from pathlib import Path

import bpy
import helpers
import numpy as np
import pytest
from helpers import WALK, data_blocks, key, places
from robot_files import FULL, HUNG, SPARE, legs, mjcf, urdf

from footfall.benchmarks import courses
from footfall.benchmarks.characters.rigs import compare
from footfall.benchmarks.characters.robots import exported, play
from footfall.benchmarks.measure import track
from footfall.character import robot
from footfall.cli.main import main
from footfall.keyframes import fcurves
from footfall.motion.arrays import norm
from footfall.motion.stances import stand
from footfall.robots import follow

ops = bpy.ops.footfall
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def load(scene, tmp_path):
    def load(text=None):
        (path := tmp_path / "pip.xml").write_text(text or urdf())
        assert ops.import_robot(filepath=str(path)) == {"FINISHED"}
        return bpy.context.object, path

    return load


def assert_playable(rig, path, last):
    """The keys themselves are within the limits, without the constraints that hold a pose to them."""
    bpy.context.scene.frame_end = last
    for bone in rig.pose.bones:
        for constraint in bone.constraints:
            constraint.enabled = False
    found = play(rig, path)
    assert found.past_limit < 1e-6 and found.speed <= 1 and found.feet < 1e-4


def walk(last, points=None, **arguments):
    """At a small robot's pace."""
    helpers.walk(last, 0.7 * courses.s_curve(last / 30) if points is None else points, **arguments)


def bone_of(rig, role):
    return rig.footfall.roles[role].bone


@pytest.mark.parametrize(
    "text", [urdf(), urdf(SPARE), urdf(HUNG), urdf(legs()), mjcf(heading=140, ref=20)], ids=range(5)
)
def test_a_robot_follows_a_path(load, text):
    rig, path = load(text)
    walk(90)
    result = track(rig, 1, 90)
    assert result.measures.good_walk and result.measures.slide < 1 and result.soles[..., 2].min() > -0.005
    assert_playable(rig, path, 90)


def test_an_inbetween_meets_keys_and_a_proxy_and_clear_undoes_it(load):
    rig, path = load()
    key(rig, WALK | {131: stand(y=-3)})
    before, target = places(rig, [1, 91, 110, 131]), (-0.2, -2.42, 0.95)
    ops.add_proxy(part="HAND_R", frame=110, location=target)
    bpy.context.view_layer.objects.active = rig
    ops.inbetween()
    np.testing.assert_allclose(places(rig, [1, 91, 131]), before[[0, 1, 3]], atol=1e-5)
    assert norm(places(rig, [110], [bone_of(rig, "hand.R")]) - target) < 0.001
    assert track(rig, 1, 91).measures.good_walk
    assert_playable(rig, path, 131)
    ops.clear()
    np.testing.assert_allclose(places(rig, [1, 91, 110, 131]), before, atol=1e-5)


def test_a_retarget_follows_its_clip_in_windows_and_at_another_frame_rate(load, scene, walk_file, monkeypatch):
    rig, path = load()
    ops.retarget(filepath=str(walk_file))
    result, _, _, degrees, travel = compare(rig, walk_file)
    assert result.measures.good_walk and degrees < 6 and travel == pytest.approx(1, abs=0.03)
    whole = places(rig, range(1, 92))
    monkeypatch.setattr(follow, "WINDOW", 60)
    ops.retarget(filepath=str(walk_file))
    assert norm(places(rig, range(1, 92)) - whole).max() < 0.003
    scene.render.fps = 50
    ops.retarget(filepath=str(walk_file))
    assert_playable(rig, path, 151)


def test_a_slow_robot_keeps_to_its_speed_and_is_told_what_that_costs(load, capfd):
    rig, path = load(urdf([each._replace(speed=0.6) for each in FULL]))
    walk(60)
    assert "is at its speed limit" in capfd.readouterr().out
    assert_playable(rig, path, 60)


def test_fix_feet_and_the_ragdoll_work_through_hinges(load):
    rig, path = load()
    walk(60)
    for curve in (each for address, each in fcurves.fcurves(rig).items() if address[0].endswith("location")):
        for point in curve.keyframe_points if curve.array_index < 2 else ():
            point.co.y *= 1.12
        curve.update()
    assert track(rig, 1, 60).measures.slide > 6
    ops.fix_feet()
    assert track(rig, 1, 60).measures.slide < 2
    ops.ragdoll(frame_start=10, frame_end=60, strength=0, assist=0)
    assert places(rig, [60], [bone_of(rig, "head")])[0, 0, 2] < 0.4
    assert_playable(rig, path, 60)


def test_auto_pose_reaches_a_target_on_planted_feet(load):
    rig, path = load()
    feet, target = [bone_of(rig, f"foot.{side}") for side in "LR"], (0.2, -0.35, 0.65)
    before = places(rig, [1], feet)
    ops.auto_pose(targets=[{"name": "HAND_L", "location": target}])
    assert norm(places(rig, [1], [bone_of(rig, "hand.L")]) - target) < 0.002
    assert norm(places(rig, [1], feet) - before).max() < 0.002
    assert_playable(rig, path, 1)


@pytest.mark.parametrize("arguments", [{"loop": True}, {"key_tolerance": 0.003}, {"root_motion": "ROOT"}])
def test_the_output_settings_hold_on_a_robot(load, arguments):
    rig, path = load()
    walk(70, np.array([[0, 0], [0, -0.8], [0, -1.6]]), **arguments)
    assert track(rig, 1, 70).measures.slide < 4
    assert_playable(rig, path, 70)
    if "loop" in arguments:
        np.testing.assert_allclose(*exported()[[0, -1], 7:], atol=1e-4)


def test_coupled_hinges_move_together_and_a_slider_keeps_its_column(load):
    slider = (
        '<link name="jaw"/><joint name="bite" type="prismatic"><parent link="skull"/><child link="jaw"/>'
        '<limit lower="0.01" upper="0.02"/></joint>'
    )
    mimic = '<mimic joint="left_hip_yaw_joint" multiplier="-1"/><parent link="base"/><child link="right_hip_yaw"/>'
    load(urdf(extra=slider).replace('<parent link="base"/><child link="right_hip_yaw"/>', mimic))
    walk(60)
    rows, names = exported()[:60, 7:], [each.name for each in FULL]
    left, right = (rows[:, names.index(f"{side}_hip_yaw")] for side in ("left", "right"))
    assert np.ptp(left) > 0.05 and np.abs(left + right).max() < 1e-5 and (rows[:, -1] == 0.01).all()


def test_the_csv_is_the_same_after_renaming_and_scaling(load, scene):
    rig, _ = load()
    scene.frame_end = 2
    rig.pose.bones["left_shoulder_yaw"].rotation_euler.x = 3.8
    before = exported()
    assert before.shape == (2, 7 + len(FULL)) and before[0, 7 + 2] == pytest.approx(3.8, abs=1e-5)
    np.testing.assert_allclose(np.abs(before[0, 3:7]), [0, 0, 0.5**0.5, 0.5**0.5], atol=1e-6)
    rig.data.bones["left_knee"].name, rig.scale = 'a "knee"', (2, 2, 2)
    np.testing.assert_allclose(exported(), before, atol=1e-5)
    assert ops.map_rig() == {"FINISHED"} and bone_of(rig, "shin.L") == 'a "knee"'


def test_a_mesh_is_used_where_it_is_present(load, tmp_path):
    (tmp_path / "fin.obj").write_text("v 0 0 0\nv 0 0 1\nv -1 0 0\nf 1 2 3\n")
    rig, _ = load(urdf(visual='<mesh filename="fin.obj" scale="0.5 0.5 0.5"/>'))
    np.testing.assert_allclose(rig.children[0].dimensions, (0, 0.5, 0.5), atol=1e-6)


def test_what_fails_changes_nothing(load, rig, tmp_path):
    (path := tmp_path / "bad.urdf").write_text(urdf()[:-40])
    (csv := tmp_path / "old.csv").write_text("kept")
    before = data_blocks()
    with pytest.raises(RuntimeError, match='"bad.urdf" cannot be imported. Its XML is damaged'):
        ops.import_robot(filepath=str(path))
    with pytest.raises(RuntimeError, match="is not a robot"):
        ops.export_robot(filepath=str(csv))
    assert data_blocks() == before and bpy.context.object == rig
    pip, _ = load()
    with pytest.raises(RuntimeError, match="cannot be written"):
        ops.export_robot(filepath=str(tmp_path / "absent" / "new.csv"))
    pip.pose.bones["left_knee"].location.y = 0.05
    with pytest.raises(RuntimeError, match='"left_knee" is moved'):
        ops.export_robot(filepath=str(csv))
    pip.data[robot.PROPERTY] = '{"version": 2}'
    with pytest.raises(RuntimeError, match="newer Footfall"):
        ops.export_robot(filepath=str(csv))
    assert csv.read_text() == "kept"


def test_a_stored_robot_opens(scene, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "robot_v1.blend"))
    (path := tmp_path / "pip.urdf").write_text(urdf())
    walk(40)
    assert_playable(bpy.data.objects["Pip"], path, 40)


def test_the_command_writes_a_csv_for_each_clip(scene, tmp_path, walk_file):
    (path := tmp_path / "pip.urdf").write_text(urdf())
    assert main(["retarget", str(walk_file.parent), str(path), "--out", str(tmp_path / "out")]) == 0
    rows = np.loadtxt(tmp_path / "out" / "walk.csv", delimiter=",")
    assert rows.shape == (91, 7 + len(FULL)) and norm(rows[-1, :2] - rows[0, :2]) > 2


@pytest.mark.parametrize("name", ["g1_29dof_rev_1_0.xml", "g1_29dof_with_hand_rev_1_0.urdf"])
def test_the_g1_takes_a_captured_walk(scene, shared, name):
    ops.import_robot(filepath=str(path := shared / "robots" / "unitree_g1" / name))
    ops.retarget(filepath=str(shared / "clips" / "cmu_walk.bvh"))
    assert track(bpy.context.object, 1, 120).measures.good_walk
    assert_playable(bpy.context.object, path, 120)
