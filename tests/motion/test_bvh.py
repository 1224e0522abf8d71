import re

import bpy
import numpy as np
import pytest
from helpers import heads

from footfall.motion import bvh, quat
from footfall.motion.errors import FootfallError

CLEAN = """HIERARCHY
ROOT rig:Hüfte mitte
{
  OFFSET 0 9.5 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Left Leg
  {
    OFFSET 1.5 0 0
    CHANNELS 3 Yrotation Zrotation Xrotation
    End Site
    {
      OFFSET 0 -4.25 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.033333
0 9.5 0 0 0 0 0 0 0
1.5 9 0 90 0 0 10.5 20 -30
"""

SAVED_AS = {
    "utf-8 with a BOM": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 little-endian, no BOM": CLEAN.encode("utf-16-le"),
    "utf-16 big-endian, no BOM": CLEAN.encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "blank lines": ("\n" + CLEAN.replace("\n", " \n\n")).encode(),
    "no last line end": CLEAN.rstrip().encode(),
    "other case": re.sub(
        r"\b([A-Z]{4,}|[XYZ]\w+tion|End Site|Frames|Frame Time)", lambda m: m[0].swapcase(), CLEAN
    ).encode(),
    "decimal commas": CLEAN.replace(".", ",").encode(),
    "tabs": re.sub(r"(?<=[\dTS]) (?=[-\d])", "\t", CLEAN).encode(),
    "braces on the same line": re.sub(r"\n *\{", " {", CLEAN).encode(),
}


def test_a_small_file_is_read_as_written():
    motion = bvh.parse(CLEAN.encode())
    assert motion.clip.skeleton.names == ("rig:Hüfte mitte", "Left Leg")
    assert motion.fps == 30
    np.testing.assert_allclose(motion.clip.poses.positions[1], [[1.5, 9, 0], [1.5, 10.5, 0]], atol=1e-12)
    np.testing.assert_allclose(motion.tips[1], [0, -4.25, 0])


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_the_same(way):
    clean, other = bvh.parse(CLEAN.encode()), bvh.parse(SAVED_AS[way])
    assert other.clip.skeleton.names == clean.clip.skeleton.names and other.fps == clean.fps
    np.testing.assert_array_equal(other.clip.rotations, clean.clip.rotations)
    np.testing.assert_array_equal(other.clip.root, clean.clip.root)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("HIERARCHY", "HELLO", "line 1: a BVH file starts"),
        ("OFFSET 1.5 0 0", "OFFSET 1.5 0", "line 8: expected 3 numbers"),
        ("CHANNELS 3 Y", "CHANNELS 4 Y", "line 9: CHANNELS"),
        ("  }\n}", "  }", "line 15: a brace is not closed"),
        ("Frames: 2", "Frames: 3", "line 20: the file is cut off after 2 of its 3"),
        ("Frames: 2", "Frames: 1", "line 20: there are 2 frames"),
        ("Frames: 2", "Frames: 99999999999", "line 17: it has 99,999,999,999 frames, and the limit"),
        ("0.033333", "0", "line 18: a frame time"),
        (" 20 -30", " 20", "line 20: expected 9 numbers and found 8"),
        ("10.5", "nan", "line 20: 'nan' is not a finite"),
        ("10.5", "ten", "line 20: 'ten' is not a number"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(old, new, message):
    with pytest.raises(FootfallError, match=message):
        bvh.parse(CLEAN.replace(old, new).encode())


@pytest.mark.parametrize(("written", "fps"), [("0.0333", 30), ("0.033367", 29.97), ("0.008", 125), (".0083333", 120)])
def test_a_rounded_frame_time_means_the_usual_rate(written, fps):
    assert bvh.parse(CLEAN.replace("0.033333", written).encode()).fps == pytest.approx(fps, abs=1e-3)


def test_every_cut_and_random_damage_is_read_or_refused_with_a_line():
    data, random = CLEAN.encode(), np.random.default_rng(3)
    for length in range(len(data) - 4):
        with pytest.raises(FootfallError, match=r"line \d+"):
            bvh.parse(data[:length])
    for _ in range(300):
        damaged = bytearray(data)
        damaged[random.integers(len(data))] = random.choice(list(b"{} \n0x-.\x00"))
        try:
            assert np.isfinite(bvh.parse(bytes(damaged)).clip.poses.positions).all()
        except FootfallError as error:
            assert re.search(r"line \d+", str(error))


def test_writing_and_reading_again_keeps_the_motion(walk_file, tmp_path):
    motion = bvh.read(walk_file)
    bvh.write(motion, tmp_path / "again.bvh")
    again = bvh.read(tmp_path / "again.bvh")
    assert again.clip.skeleton.names == motion.clip.skeleton.names
    assert quat.angle(again.clip.rotations, motion.clip.rotations).max() < 1e-6


@pytest.mark.parametrize("name", ["second_life_backflip", "z_up_dab", "toeless_walk", "neuron_dance"])
def test_joints_are_where_blenders_importer_puts_them(scene, shared, name):
    path = shared / "clips" / f"{name}.bvh"
    clip = bvh.read(path).clip
    bpy.ops.import_anim.bvh(filepath=str(path), axis_up="Z", axis_forward="Y")
    theirs = heads(bpy.context.object, [1, 10, 20], clip.skeleton.names)[:, :, 0]
    np.testing.assert_allclose(clip[np.array([0, 9, 19])].poses.positions, theirs, atol=0.01)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Cuisseé_ñ", "latin-1"), ("Hüfte", "cp1252"), ("Бедро", "cp1251"), ("左ひざ", "shift_jis"), ("大腿", "gbk")],
)
def test_a_name_in_a_legacy_code_page_is_written_back_as_it_was(tmp_path, name, encoding):
    bvh.write(bvh.parse(CLEAN.replace("rig:Hüfte mitte", name).encode(encoding)), tmp_path / "again.bvh")
    assert f"ROOT {name}" in (tmp_path / "again.bvh").read_text(encoding).splitlines()
