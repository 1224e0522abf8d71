import os
import shutil

import bpy
import pytest
from helpers import WALK, key

from footfall.benchmarks.measure import track
from footfall.cli.files import replacing
from footfall.cli.main import main
from footfall.keyframes import records
from footfall.motion import bvh
from footfall.motion.arrays import norm

pytestmark = pytest.mark.usefixtures("scene")


def test_the_demo_button_adds_keys_and_generates_nothing():
    bpy.ops.footfall.add_demo()
    assert records.PROPERTY not in bpy.context.object.animation_data.action
    assert bpy.ops.footfall.inbetween() == {"FINISHED"}


def test_bvh_in_and_out_keeps_the_skeleton_and_the_keys(walk_file, tmp_path):
    assert main(["inbetween", str(walk_file), str(tmp_path / "out.bvh"), "--every", "30"]) == 0
    before, after = bvh.read(walk_file).clip, bvh.read(tmp_path / "out.bvh").clip
    moved = norm(after.poses.positions - before.poses.positions)
    assert after.skeleton.names == before.skeleton.names
    assert moved[::30].max() < 1e-4 and 1e-3 < moved.mean() < 0.08


def test_bvh_to_blend_and_blend_to_bvh(rig, walk_file, tmp_path):
    key(rig, WALK)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "keys.blend"))
    assert main(["inbetween", str(tmp_path / "keys.blend"), "--out", str(tmp_path / "walk.bvh")]) == 0
    assert len(bvh.read(tmp_path / "walk.bvh").clip) == 91
    assert main(["inbetween", str(tmp_path / "walk.bvh"), str(tmp_path / "walk.blend"), "--keys", "0", "90"]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "walk.blend"))
    assert track(bpy.context.object, 1, 91).measures.lift > 9


def test_retarget_goes_past_a_bad_file_and_lists_it(rig, walk_file, tmp_path, capsys):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    (clips := tmp_path / "clips").mkdir()
    (clips / "a.bvh").write_bytes(walk_file.read_bytes()[:9000])
    shutil.copy(walk_file, clips / "b.bvh")
    assert main(["retarget", str(clips), str(tmp_path / "rig.blend"), "--out", str(tmp_path / "out")]) == 1
    assert "1 of 2 clips failed:\n  a.bvh" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["b.blend"]
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out/b.blend"))
    assert track(bpy.context.object, 1, 91).measures.good_walk


def test_a_farm_splits_a_folder_and_skips_what_is_finished(walk_file, tmp_path, capsys):
    (clips := tmp_path / "clips").mkdir()
    for name in "abc":
        shutil.copy(walk_file, clips / f"{name}.bvh")

    def written(*arguments):
        assert main([*map(str, arguments), "--out", str(tmp_path / arguments[0])]) == 0
        return "".join(line[-5] for line in capsys.readouterr().out.splitlines() if line.startswith("Wrote"))

    for job in (("inbetween", clips), ("retarget", clips, walk_file, "--format", "bvh")):
        assert [written(*job, "--part", part) for part in ("1/2", "1/2", "1/1")] == ["ac", "", "b"]
        os.utime(tmp_path / job[0] / "c.bvh", (0, 0))  # now older than its input
        assert (written(*job), written(*job, "--force", "--part", "2/3")) == ("c", "b")
        assert [len(bvh.read(path).clip) for path in (tmp_path / job[0]).glob("*.bvh")] == [91] * 3


def test_a_write_that_fails_half_way_leaves_the_earlier_output(tmp_path):
    (output := tmp_path / "out.bvh").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(output) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_missing_input_is_one_line_and_no_output(tmp_path, capsys):
    assert main(["inbetween", str(tmp_path / "absent.bvh"), str(tmp_path / "out.bvh")]) == 1
    assert capsys.readouterr().err.count("\n") == 1 and not list(tmp_path.iterdir())


def test_bench_prints_the_measures(capsys):
    assert main(["bench", "--only", "handmade"]) == 0
    assert "| walk 3 m in 90 frames | " in capsys.readouterr().out
