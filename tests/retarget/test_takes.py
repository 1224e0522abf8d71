"""Files of many takes, authored clips, and actions of their own."""

import bpy
import numpy as np
import pytest
from helpers import WALK, all_keys, assert_same_keys, key, places, walk

from footfall.motion.stances import Stance, crouch, stand
from footfall.samples import mannequin

ops = bpy.ops.footfall
TAKES = {
    "Hang": {1: Stance(rise=0.8), 21: Stance(rise=0.8, arms_out=(60, 60))},
    "Step Back": {1: stand(y=0.4), 31: crouch(y=0.4)},
    "Bob": {1: stand(), 9: crouch(), 18: stand()},
}


@pytest.fixture
def library(rig, tmp_path):
    """A glTF file of TAKES, and then a fresh rig."""
    for name, shot in TAKES.items():
        key(rig, shot)
        action = rig.animation_data.action
        action.name, rig.animation_data.action = name, None
        rig.animation_data.nla_tracks.new().strips.new(name, 1, action)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "library.glb"))
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    return str(tmp_path / "library.glb"), mannequin.add(bpy.context)


def played(rig, name):
    action = rig.animation_data.action = bpy.data.actions[name]
    rig.animation_data.action_slot = action.slots[0]
    return places(rig, np.arange(action.frame_range[0], action.frame_range[1] + 1))


def test_every_take_keeps_its_name_length_place_height_and_closure(library):
    path, rig = library
    ops.retarget(filepath=path)
    assert {each.name for each in bpy.data.actions if each.use_fake_user} == set(TAKES)
    hang, back, bob = (played(rig, name) for name in TAKES)
    assert [len(each) for each in (hang, back, bob)] == [max(shot) for shot in TAKES.values()]
    assert np.abs(hang[:, 0, 2] - 1.725).max() < 0.02 and abs(back[0, 0, 1] - 0.4) < 0.01
    assert np.abs(bob[0] - bob[-1]).max() < 0.001


def test_a_pattern_chooses_takes_and_start_puts_them_where_the_rig_stands(library):
    path, rig = library
    ops.retarget(filepath=path, takes="Step*", origin="START")
    assert list(bpy.data.actions.keys()) == ["Step Back"] and abs(played(rig, "Step Back")[0, 0, 1]) < 0.01
    with pytest.raises(RuntimeError, match="no take that matches.*Bob"):
        ops.retarget(filepath=path, takes="Swim")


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
