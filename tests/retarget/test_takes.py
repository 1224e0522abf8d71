"""Files of many takes, authored clips, and actions of their own."""

import bpy
import numpy as np
import pytest
from helpers import WALK, all_keys, assert_same_keys, key, key_clips, places, walk

from footfall.character.files import sources
from footfall.cli.main import main
from footfall.motion import bvh, quat
from footfall.motion.arrays import X
from footfall.motion.stances import Stance, crouch, pose, stand
from footfall.samples import mannequin
from footfall.training.data import corpus, manifests

ops = bpy.ops.footfall
TAKES = {
    "Hang": {1: Stance(rise=0.8), 21: Stance(rise=0.8, arms_out=(60, 60))},
    "Step Back": {1: stand(y=0.4), 31: crouch(y=0.4)},
    "Step On": {1: crouch(y=0.4), 12: Stance(y=0.4, arms_out=(-5, -5), elbows=(70, 70))},
    "Bob": {1: stand(), 9: crouch(), 18: stand()},
}


@pytest.fixture
def library(rig, tmp_path):
    """A glTF file of TAKES and of a take that only blinks, and then a fresh rig."""
    for name, shot in TAKES.items():
        key(rig, shot)
        action = rig.animation_data.action
        action.name, rig.animation_data.action = name, None
        rig.animation_data.nla_tracks.new().strips.new(name, 1, action)
    body = rig.children[0]
    body.shape_key_add()
    for frame, value in ((1, 0), (9, 1)):
        shape = body.data.shape_keys.key_blocks.get("Blink") or body.shape_key_add(name="Blink")
        shape.value = value
        shape.keyframe_insert("value", frame=frame)
    body.data.shape_keys.animation_data.action.name = "Blink"
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "library.glb"))
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    return str(tmp_path / "library.glb"), mannequin.add(bpy.context)


def played(rig, name):
    action = rig.animation_data.action = bpy.data.actions[name]
    rig.animation_data.action_slot = action.slots[0]
    return places(rig, np.arange(action.frame_range[0], action.frame_range[1] + 1))


def test_every_take_keeps_its_name_length_place_height_and_closure(library, capfd):
    path, rig = library
    ops.retarget(filepath=path)
    assert "Skipped Blink: It has no body motion" in capfd.readouterr().out
    assert {each.name for each in bpy.data.actions if each.use_fake_user} == set(TAKES)
    hang, back, on, bob = (played(rig, name) for name in TAKES)
    assert [len(each) for each in (hang, back, on, bob)] == [max(shot) for shot in TAKES.values()]
    assert np.abs(hang[:, 0, 2] - 1.725).max() < 0.02 and abs(back[0, 0, 1] - 0.4) < 0.01
    assert np.abs(bob[0] - bob[-1]).max() < 0.001 and np.abs(back[-1] - on[0]).max() < 0.001


def test_a_pattern_chooses_takes_and_start_puts_them_where_the_rig_stands(library):
    path, rig = library
    ops.retarget(filepath=path, takes="Step B*", origin="START")
    assert list(bpy.data.actions.keys()) == ["Step Back"] and abs(played(rig, "Step Back")[0, 0, 1]) < 0.01
    with pytest.raises(RuntimeError, match="no take that matches.*Bob"):
        ops.retarget(filepath=path, takes="Swim")


def test_a_second_run_leaves_the_first_ones_actions(library):
    path, rig = library
    ops.retarget(filepath=path, takes="Bob")
    first = all_keys(rig)
    ops.retarget(filepath=path, takes="Bob", root_motion="ROOT")
    assert rig.animation_data.action.name == "Bob.001"
    played(rig, "Bob")
    assert_same_keys(all_keys(rig), first)


def test_a_swim_is_not_drawn_down_to_the_floor(rig):
    prone = quat.from_axis_angle(X, 1.5), np.array([0, 0.9, 1.1])
    key_clips(rig, {1 + 10 * n: pose([Stance(feet_ahead=(0.2 * n, 0))]).moved(*prone) for n in range(3)})
    target = mannequin.add(bpy.context, "Target")
    ops.retarget(source=rig.name)
    assert np.abs(places(target, range(1, 22), ["hips"]) - places(rig, range(1, 22), ["hips"])).max() < 0.02


def test_a_lone_take_that_hangs_keeps_its_height(rig, tmp_path):
    key(rig, {1: Stance(rise=0.8, lean=60), 9: Stance(rise=0.6, y=-0.3), 17: Stance(rise=0.9, y=-0.5, sink=0.2)})
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "hang.fbx"), bake_anim_use_nla_strips=False)
    wanted = places(rig, [1, 9, 17], ["hips"])
    ops.retarget(filepath=str(tmp_path / "hang.fbx"))
    assert np.abs(places(rig, [1, 9, 17], ["hips"]) - wanted).max() < 0.02


def test_the_command_writes_every_take(library, tmp_path, capsys):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    command = ["retarget", library[0], str(tmp_path / "rig.blend"), "--out", str(tmp_path / "out"), "--format", "bvh"]
    assert main(command) == main(command) == 0 and "which is finished" in capsys.readouterr().out
    lengths = {each.stem: len(bvh.read(each).clip) for each in (tmp_path / "out/library takes").iterdir()}
    assert lengths == {name: max(shot) for name, shot in TAKES.items()}


def test_training_takes_every_take(library, tmp_path):
    samples = corpus.prepare(manifests.entries(tmp_path), importer=sources.from_file)
    assert {each.name.rpartition(": ")[2] for each in samples} == {"Hang", "Step Back"}  # the others are too short


def test_output_can_be_a_new_action(rig):
    key(rig, WALK)
    old, keys = rig.animation_data.action, all_keys(rig)
    ops.inbetween(output="ACTION", name="Stroll")
    assert rig.animation_data.action.name == "Stroll" and abs(places(rig, [91])[0, 0, 1] + 3) < 1e-4
    ops.clear()
    assert rig.animation_data.action == old
    assert_same_keys(all_keys(rig), keys)


def test_the_root_starts_and_stops_with_the_body(rig, scene):
    walk(110, np.array([(0, 0), (0, -2), (0, -4.0)]), root_motion="ROOT")
    track = []
    for frame in (1, 2, 109, 110):
        scene.frame_set(frame)
        track.append(rig.location.y)
    assert np.abs(np.diff(track)[::2]).max() < 0.003 and abs(track[-1] - track[0] + 4) < 0.05
