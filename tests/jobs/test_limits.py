"""What is too large is refused before it is read, spoiled files never crash a reader, and nothing leaks."""

import gc
import math
import os
import re
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from damage import damaged_bytes, damaged_json
from helpers import data_blocks, key

from footfall.benchmarks import courses
from footfall.character.files import bone_map_file, sources
from footfall.inference.matching import library
from footfall.keyframes import records
from footfall.motion import bvh
from footfall.motion.errors import FootfallError
from footfall.motion.stances import stand
from footfall.planning.reaching import smart_objects
from footfall.retarget import source
from footfall.retarget.mapping import humanoid

STORED = Path(__file__).parents[1] / "stored"
ops = bpy.ops.footfall


def hollow(path, size):
    """A file of zeros that takes no room on the disk. No reader could make sense of it."""
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.truncate(path, size)
    return str(path)


def header(walk_file, frames):
    return re.sub(r"Frames: .*", f"Frames: {frames}\nFrame Time: 0.033333\n", walk_file.read_text(), flags=re.S)


def test_a_file_that_is_too_large_is_refused_by_its_size(rig, tmp_path):
    for operator, name, limit, message in (
        (ops.retarget, "take.bvh", bvh.MAX_BYTES, "over 500 MB"),
        (ops.retarget, "take.fbx", sources.MAX_BYTES, "over 1 GB"),
        (ops.load_mapping, "map.json", bone_map_file.MAX_BYTES, "over 1 MB"),
        (ops.load_smart_object, "object.json", smart_objects.MAX_BYTES, "over 1 MB"),
    ):
        with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
            operator(filepath=hollow(tmp_path / name, limit + 1))


@pytest.mark.parametrize(("frames", "message"), [(910_000, "limit for this skeleton is 909,090"), (700_000, "6 hours")])
def test_a_take_that_is_too_long_is_refused_by_its_header(walk_file, frames, message):
    with pytest.raises(FootfallError, match=message):
        bvh.parse(header(walk_file, frames).encode())


def test_too_many_joints_or_bones_are_refused(scene):
    with pytest.raises(FootfallError, match="more than 2,000 joints"):
        bvh.parse(b"HIERARCHY\nROOT a\n{\n" + b"JOINT b\n{\n" * bvh.MAX_JOINTS)
    bpy.ops.object.armature_add(enter_editmode=True)
    for number in range(humanoid.MAX_BONES):
        bpy.context.object.data.edit_bones.new(str(number)).tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    with pytest.raises(RuntimeError, match="5001 bones, and the limit is 5000"):
        ops.map_rig()


def test_too_many_keys_are_refused_before_any_is_made(rig):
    key(rig, {1: stand(), 1_000_000: stand(y=-3)})
    with pytest.raises(RuntimeError, match="over 20,000,000 keys"):
        ops.inbetween()
    assert records.PROPERTY not in rig.animation_data.action


def test_a_library_that_is_too_large_is_refused_before_its_frames_are_read(rig, walk_file, tmp_path):
    for name in "abcde":
        hollow(tmp_path / "heavy" / f"{name}.bvh", library.MAX_BYTES // 5 + 1)
        (tmp_path / "long").mkdir(exist_ok=True)
        (tmp_path / "long" / f"{name}.bvh").write_text(header(walk_file, 140_000))
    curve = courses.add_curve(courses.straight(2))
    for folder, message in (("heavy", "over 2 GB"), ("long", "over 6 hours")):
        with pytest.raises(RuntimeError, match=message):
            ops.follow_path(curve=curve.name, frame_end=60, library=str(tmp_path / folder))


def test_a_spoiled_bvh_is_refused_or_gives_a_sound_clip(walk_file, tmp_path):
    motion = bvh.read(walk_file)
    bvh.write(bvh.Bvh(motion.clip[30:33], 30.0, motion.tips), tmp_path / "short.bvh")
    outcomes = []
    for data in damaged_bytes((tmp_path / "short.bvh").read_bytes(), 500):
        try:
            take = source.from_bvh(bvh.parse(data))
            clip = source.study(take).clip(take)
            outcomes.append(np.isfinite(clip.poses.positions).all())
        except FootfallError:
            pass
    assert all(outcomes) and 20 < len(outcomes) < 400


def test_a_spoiled_bone_map_is_refused_whole_or_loads(rig, tmp_path):
    def state():
        return (
            [(role.name, role.bone) for role in rig.footfall.roles],
            rig.footfall.arm_spacing,
            rig.footfall.hip_height,
        )

    sound, refused = (STORED / "bone_map_v1.json").read_bytes(), 0
    for data in (*damaged_bytes(sound, 200), *damaged_json(sound)):
        (tmp_path / "map.json").write_bytes(data)
        before = state()
        try:
            bone_map_file.load(rig, tmp_path / "map.json")
            assert all(map(math.isfinite, state()[1:]))
        except FootfallError as error:
            refused += bool(str(error).encode())  # Blender must be able to show it
            assert state() == before
    assert refused > 200


def test_a_spoiled_smart_object_is_refused_whole_or_loads(rig, tmp_path):
    bpy.ops.mesh.primitive_cube_add(size=0.5, location=(0, -1, 0.6))
    bpy.context.view_layer.objects.active = rig
    sound, refused, before = (STORED / "smart_object_v1.json").read_bytes(), 0, set(bpy.data.objects)
    for data in (*damaged_bytes(sound, 200), *damaged_json(sound)):
        (tmp_path / "object.json").write_bytes(data)
        try:
            ops.load_smart_object(filepath=str(tmp_path / "object.json"), prop="Cube", frame=40)
            added = set(bpy.data.objects) - before
            assert added and all(np.isfinite(each.matrix_basis).all() for each in added)
            bpy.data.batch_remove(added)
        except RuntimeError as error:
            assert "object.json" in str(error) and "Traceback" not in str(error), data
            assert set(bpy.data.objects) == before
            refused += 1
    assert refused > 200


@pytest.mark.skipif(sys.platform != "linux", reason="reads its own size in /proc")
def test_a_hundred_runs_in_a_row_leak_neither_memory_nor_data_blocks(rig, walk_file):
    key(rig, {1: stand(), 31: stand(y=-0.8)})
    curve, action = courses.add_curve(courses.straight(0.8)), rig.animation_data.action

    def five_runs(seed):
        ops.inbetween(seed=seed)
        ops.inbetween(seed=seed, engine="BRICKS")
        ops.follow_path(curve=curve.name, frame_start=1, frame_end=31, engine="PFNN", seed=seed)
        ops.ragdoll(frame_start=1, frame_end=12, seed=seed)
        ops.retarget(filepath=str(walk_file))
        ops.clear()
        assert rig.animation_data.action == action

    def held():
        gc.collect()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        record = records.load(action)
        return np.array([resident, sys.getallocatedblocks(), len(record.bakes) + len(record.notes)])

    for seed in range(3):  # loads the models
        five_runs(seed)
    blocks, before = data_blocks(), held()
    for seed in range(3, 23):
        five_runs(seed)
    assert data_blocks() == blocks
    assert (held() - before < [10e6, 1000, 1]).all()
