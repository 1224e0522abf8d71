"""Other people's rigs and clips."""

import json

import bpy
import numpy as np
import pytest
import rigs
from helpers import assert_follows, assert_walks_through_keys, data_blocks, heads, keyed_bones, walk

from footfall.benchmarks import courses
from footfall.benchmarks.capture import captured
from footfall.benchmarks.measure import track
from footfall.keyframes import fcurves
from footfall.motion.arrays import norm

BIPEDS = (
    "mixamo_penguin godette unreal_bot mannequiny biped_rocketbox rigify_def_mannequin metarig_male makehuman_yuna "
    "second_life_male cesium_man godot_robot kaykit_rogue knight"
).split()
# Seconds, and whether the figure is upright throughout.
CLIPS = {
    "cmu_walk.bvh": (4.36, True),
    "makehuman_zombie_walk.bvh": (None, True),
    "neuron_dance.bvh": (None, False),
    "rokoko_dance.bvh": (None, True),
    "second_life_backflip.bvh": (1.2, False),
    "second_life_walk.bvh": (0.87, True),
    "toeless_walk.bvh": (None, True),
    "z_up_dab.bvh": (None, True),
    "daz_names_jump.fbx": (None, True),
    "rigged_figure.glb": (None, True),
}


def load(shared, name):
    about = json.loads((shared / "rigs/rigs.json").read_text())["rigs"][name]
    return rigs.imported(shared / "rigs" / about["file"]), about


@pytest.mark.parametrize("scrambled", [False, True])
@pytest.mark.parametrize("name", BIPEDS)
def test_a_biped_maps_takes_a_captured_walk_and_inbetweens(scene, shared, accad, name, scrambled):
    rig, about = load(shared, name)
    names = {bone.name: bone.name for bone in rig.data.bones}
    if scrambled:
        rigs.drop_animation(rig)
        names = rigs.scramble(rig, 5)
    bpy.ops.footfall.retarget(filepath=str(accad / "Male1_B3_Walk.bvh"), avoid=False)
    assert {role: rig.footfall.roles[role].bone for role in about["roles"]} == {
        role: names.get(bone, "") for role, bone in about["roles"].items()
    }
    assert_follows(rig, accad / "Male1_B3_Walk.bvh")
    space = track(rig, 1, 5).space
    assert space.to_world(np.zeros(3))[2] == pytest.approx(about["floor"], abs=0.01 * space.metre)
    rigs.drop_animation(rig)
    assert_walks_through_keys(rig)


@pytest.mark.parametrize("name", CLIPS)
def test_every_clip_retargets_upright_and_on_the_floor(scene, rig, shared, name):
    scene.render.fps, before = 24, data_blocks()
    bpy.ops.footfall.retarget(filepath=str(shared / "clips" / name))
    action, (seconds, upright) = rig.animation_data.action, CLIPS[name]
    assert data_blocks() == sorted([*before, ("Action", name.partition(".")[0])])
    assert (scene.render.fps, action.frame_range[0], bpy.context.object) == (24, 1, rig)
    assert seconds is None or (action.frame_range[1] - 1) / 24 == pytest.approx(seconds, abs=0.05)
    result = track(rig, *action.frame_range)
    assert abs(np.percentile(result.soles[..., 2].min(1), 10)) < 0.03
    trunk = (result.joints[:, 1] - result.joints[:, 0])[:, 2]
    assert trunk.min() > 0.35 if upright else trunk.max() > 0.35


def test_an_imported_characters_own_action_is_a_source(scene, shared):
    source, _ = load(shared, "cesium_man")
    rig = rigs.build(rigs.plain())
    bpy.ops.footfall.retarget(source=source.name)
    result = track(rig, *rig.animation_data.action.frame_range)
    assert result.measures.lift > 9 and result.measures.hover < 5


@pytest.mark.parametrize("spacing", captured.SPACINGS)
def test_an_unseen_performers_walks_beat_bezier(rig, shared, spacing):
    trials = [
        captured.trial(rig, sample, spacing, "") for sample in captured.held_out(shared / "data", "test", 4)["walk"]
    ]
    assert sum(each.error for each in trials) <= 0.55 * sum(each.bezier_error for each in trials)
    assert all(each.ours.good_walk for each in trials)


def test_a_bvh_that_blender_imported_is_a_source_whatever_its_rest_pose(scene, accad):
    bpy.ops.import_anim.bvh(filepath=str(accad / "Male1_B3_Walk.bvh"))
    source = bpy.context.object
    rig = rigs.build(rigs.plain())
    bpy.ops.footfall.retarget(source=source.name)
    assert_follows(rig, accad / "Male1_B3_Walk.bvh")


@pytest.mark.parametrize("name", ["accad", "cmu_walk.bvh", "toeless_walk.bvh"])
def test_a_bvh_that_blender_imported_can_be_inbetweened(scene, shared, accad, name):
    bpy.ops.import_anim.bvh(
        filepath=str(accad / "Male1_B3_Walk.bvh" if name == "accad" else shared / "clips" / name), update_scene_fps=True
    )
    rig, step = bpy.context.object, round(scene.render.fps / scene.render.fps_base / 2)
    last = 2 + (int(rig.animation_data.action.frame_range[1]) - 2) // step * step
    truth = heads(rig, range(2, last))[:, :, 0]
    for curve in fcurves.fcurves(rig).values():
        keys = fcurves.read(curve)
        keys["interpolation"] = fcurves.BEZIER
        fcurves.write(curve, keys[1::step])
    bezier = heads(rig, range(2, last))[:, :, 0]
    bpy.ops.footfall.inbetween()
    assert norm(heads(rig, range(2, last))[:, :, 0] - truth).mean() < 0.6 * norm(bezier - truth).mean()
    assert track(rig, 2, last).measures.slide <= 4


@pytest.mark.parametrize("name", ["biped_rocketbox", "horse"])
def test_legs_that_hang_from_a_kept_spine_stay_planted(scene, shared, name):
    rig = load(shared, name)[0]
    rigs.drop_animation(rig)
    scene.render.fps = 30
    walk(120, courses.s_curve(5) * track(rig, 1, 1).space.metre, parts={"LEGS"})
    assert rig.footfall.roles["chest"].bone not in keyed_bones(rig)
    measures = track(rig, 1, 120).measures
    assert measures.slide <= 4 and measures.hover <= 2


def test_the_key_tolerance_holds_for_fingers(scene, shared):
    rig = load(shared, "biped_rocketbox")[0]
    rigs.drop_animation(rig)
    scene.render.fps = 30
    walk(120)
    dense = heads(rig, range(1, 121))
    walk(120, key_tolerance=0.01)
    assert norm(heads(rig, range(1, 121)) - dense)[:, :, 0].max() < 0.01
