"""How the ragdoll moves, through the operator and the shipped model."""

import json

import bpy
import numpy as np
import pytest
import rigs
from helpers import heads, key

from footfall.benchmarks import courses, ragdoll
from footfall.benchmarks import ragdoll_scenes as scenes
from footfall.benchmarks.ragdoll_scenes import Set, simulate
from footfall.benchmarks.skin import Skin
from footfall.inference.runtime import packs
from footfall.motion import quat
from footfall.motion.arrays import Y, norm
from footfall.motion.body import mirror
from footfall.motion.stances import Stance, crouch, stand
from footfall.ragdoll import getup, policy, reference
from footfall.samples import demo_scene, mannequin

HIPS, HEAD, WRISTS = 0, 1, slice(4, 6)
IMPACT = 20  # cm a frame: the speed that is lost on landing from standing height


def assert_walks_with_its_source(found):
    assert not found.events and found.errors.max() < 10
    assert found.measures.good_walk and found.sunk < 3
    assert found.errors[[0, -1]].max() < 0.05


def assert_falls_and_walks_again(found):
    assert found.events == ["fell", "rose"]
    joints = found.baked.joints
    assert joints[:, HEAD, 2].min() < 0.35 and joints[-60:, HIPS, 2].min() > 0.8 * joints[0, HIPS, 2]
    assert joints[-60, HIPS, 1] - joints[-1, HIPS, 1] > 1.2 and abs(joints[-1, HIPS, 0]) < 0.25
    assert found.jolts.max() < IMPACT and found.rising_jolt < 7 and found.sunk < 3
    assert norm(np.diff(joints[:, HIPS], axis=0)).max() < 0.15  # it is never carried back


def test_a_walk_is_simulated_and_stays_with_its_source(rig):
    found = simulate(scenes.walk(rig))
    assert_walks_with_its_source(found)
    assert found.errors.mean() > 0.3
    assert 0 < found.arguments["assist_used"]["mean"] < 0.15


@pytest.mark.parametrize("number", range(3))
def test_with_no_assist_it_balances_through_turns_and_stops(rig, number):
    found = simulate(ragdoll.unseen_walk(rig, 500 + number, "DIRECT"), assist=0)
    assert not found.events and found.errors.mean() < 10
    assert not any(found.arguments["assist_used"].values())


def test_the_policy_survives_pushes_that_fell_plain_tracking():
    for source in ragdoll.push_sources().values():
        for angle in (0.5, 2.6, 4.7):
            assert ragdoll.survives(source[:130], 35, angle, 30, balance=True)
            assert not ragdoll.survives(source[:130], 35, angle, 30, balance=False)


@pytest.mark.parametrize("build", [scenes.shove, scenes.light_crate])
def test_a_shove_moves_it_and_it_recovers(rig, build):
    found = simulate(build(rig))
    assert not found.events
    assert found.errors[:55].max() < 6 and found.errors[70:130].max() > 10 and found.errors[-60:].max() < 6
    assert found.measures.slide <= 4 and found.sunk < 3


def test_a_wall_stops_it_and_it_stands_there(rig):
    found = simulate(scenes.wall(rig))
    joints = found.baked.joints
    assert found.events == ["blocked"] and found.arguments["events"][0]["collider"] == "Wall"
    assert joints[..., 1].min() > -3.0 and joints[-1, HIPS, 1] < -2.3 and joints[:, HIPS, 2].min() > 0.8
    assert norm(np.diff(joints[-45:], axis=0)).max() < 0.002


def test_it_walks_on_when_a_door_opens(rig):
    scene = scenes.wall(rig)
    scene.move(bpy.data.objects["Wall"], {3.5: (0, -3.1, 1.25), 4: (0, -3.1, 3.5)})
    found = simulate(scene)
    assert found.events == ["blocked"]
    assert found.baked.joints[100, HIPS, 1] > -3 and found.baked.joints[-1, HIPS, 1] < -4.5


def test_it_climbs_stairs_and_comes_down(rig):
    found = simulate(scenes.stairs(rig))
    assert not found.events and found.errors.mean() < 10 and found.sunk < 3
    assert np.ptp(found.baked.joints[:, HIPS, 2]) > 1.2 and found.measures.jitter < 0.9


def test_a_level_walk_is_taken_up_steps_that_are_in_its_way(rig):
    scene = Set(rig, 7)
    scene.walk(courses.straight(5.5))
    for step in range(5):
        scene.box("Step", (0, -5 - 0.32 * step, 0.075 + 0.15 * step), (2, 7, 0.15))
    found = simulate(scene)
    assert not found.events
    np.testing.assert_allclose(found.baked.joints[-1, HIPS] - found.source.joints[-1, HIPS], (0, 0, 0.75), atol=0.15)


def test_with_no_strength_it_collapses_and_lies_still(rig):
    found = simulate(scenes.walk(rig), strength=0)
    joints = found.baked.joints
    assert joints[90:, :2, 2].max() < 0.3 and joints[..., 2].min() > 0 and found.sunk < 3
    assert norm(np.diff(joints[-60:], axis=0)).max() < 0.001 and norm(joints[-1, HIPS, :2]) < 1.2
    assert not any(found.arguments["assist_used"].values())


def test_keyed_strength_drops_it_and_lets_it_rise(rig):
    key(rig, {1: stand()})
    for frame, strength in ((20, 1), (24, 0), (110, 0), (114, 1)):
        rig.footfall_ragdoll.strength = strength
        rig.keyframe_insert("footfall_ragdoll.strength", frame=frame)
    found = simulate(Set(rig, 12))
    head = found.baked.joints[:, HEAD, 2]
    assert found.events[-1] == "rose" and len(found.events) == 2
    assert head[:19].min() > 1.4 and head[80:108].max() < 0.35 and found.errors[-1] < 0.05


@pytest.mark.parametrize("velocity", [(-2, 7), (5, -6)])
def test_a_hard_hit_fells_it_and_it_gets_up_and_returns_to_its_path(rig, velocity):
    scene = scenes.heavy_crate(rig, velocity)
    assert_falls_and_walks_again(found := simulate(scene))
    assert found.arguments["assist_used"]["get_up"] < 0.1
    bpy.context.scene.frame_set(scene.last)
    assert abs(bpy.data.objects["Crate"].matrix_world.translation.z - 0.2) < 0.02


@pytest.mark.parametrize("hit", [3.3, 4.3])
def test_a_runner_is_felled_on_or_beyond_the_stairs_and_still_arrives(rig, hit):
    found = simulate(scenes.chase(rig, hit), ground="Ground")
    assert found.events == ["fell", "rose"] and found.sunk < 3
    assert found.arguments["events"][0]["frame"] > 30 * hit and found.errors[: round(30 * hit) - 5].mean() < 10
    assert found.soles[..., 2].min(1)[-150:].max() < 0.3 and found.errors[-1] < 15


def test_a_range_that_ends_in_mid_stride_blends_into_the_source(rig):
    scene = scenes.walk(rig)
    scene.last = 130
    found = simulate(scene)
    assert found.errors[-1] < 0.05 < found.errors[-20] and found.jolts[-20:].max() < 7


def test_hand_keyed_poses_that_glide_are_held_by_the_assist(rig):
    wave = Stance(y=-0.6, heading=60, arms_out=(10, 140), elbows=(12, 35))
    key(rig, {1: stand(), 30: crouch(), 55: stand(), 100: wave, 130: wave})
    found = simulate(Set(rig, 4.5))
    assert not found.events and found.errors.mean() < 8 and found.sunk < 3


def test_it_follows_a_jump(scene):
    rig = demo_scene.add(bpy.context)
    bpy.ops.footfall.inbetween()
    found = simulate(Set(rig, 7))
    assert not found.events and found.errors.mean() < 8
    assert found.baked.soles[..., 2].min(1).max() > 0.25 and found.errors[-1] < 0.05


def test_size_place_and_frame_rate_do_not_matter(scene):
    scene.render.fps = 24
    rig = mannequin.add(bpy.context)
    rig.scale, rig.location = (25, 25, 25), (100, -40, 7)
    bpy.context.view_layer.update()
    assert_falls_and_walks_again(simulate(scenes.heavy_crate(rig)))


@pytest.mark.parametrize("mode", ["IK", "FK"])
def test_rigify_falls_through_its_controls(scene, mode):
    rig = rigs.rigify(mode)
    shot = Set(rig, 3)
    shot.walk(courses.straight(3))
    deforming = [bone.name for bone in rig.data.bones if bone.use_deform]
    before = heads(rig, [1, shot.last], deforming)
    assert_walks_with_its_source(simulate(shot))
    assert norm(heads(rig, [1, shot.last], deforming) - before).max() < 1e-3
    bpy.ops.footfall.clear()
    found = simulate(shot, strength=0)
    assert found.baked.joints[-1, :2, 2].max() < 0.35 and found.sunk < 3 and found.jolts.max() < IMPACT


@pytest.mark.parametrize(("file", "strays"), [("unreal_bot", 10), ("kaykit_rogue", 13)])  # cm: the cartoon is top-heavy
def test_other_peoples_rigs_fall_and_get_up(scene, shared, file, strays):
    rig = rigs.imported(shared / "rigs" / json.loads((shared / "rigs/rigs.json").read_text())["rigs"][file]["file"])
    rigs.drop_animation(rig)
    found = simulate(scenes.heavy_crate(rig))
    assert found.events == ["fell", "rose"] and found.errors[:55].max() < strays and found.sunk < 3
    assert found.baked.joints[:, WRISTS, 2].min() > -0.03


def test_a_body_gets_up_from_the_side_that_it_lies_on():
    pack = packs.SHIPPED / "ragdoll"
    for way in getup.ways(pack):
        fallen = way[2:3].moved(quat.yaw(2.0), np.array([3.0, 1.0, 0.0]))
        clip = getup.matched(pack, fallen, np.random.default_rng(0))
        assert norm(clip.poses.positions[0] - fallen.poses.positions[0]).mean() < getup.ALIKE
        assert quat.rotate(clip.rotations[0, 0], -Y) @ quat.rotate(fallen.rotations[0, 0], -Y) > 0.7
        assert clip.poses.positions[-1, 5, 2] > 0.6
        turns = reference.fit(clip)[1].rotations
        assert quat.angle(turns[1:], turns[:-1]).max() < 0.6
    bellies = [quat.rotate(way.rotations[0, 0], -Y)[2] for way in getup.ways(pack)]
    assert min(bellies) < -0.8 and max(bellies) > 0.8


def test_the_policy_sees_a_mirrored_walk_as_the_same():
    seen, walk = [], ragdoll.push_sources()["Walking"]
    for clip in (walk, mirror(walk)):
        motion = reference.of_clip(clip)
        now, places = motion[53:90], reference.fit(clip)[1].positions[53:90]
        state = policy.State(now.positions, now.velocities, places, now.rotations, now.centre, now.velocity)
        seen.append(policy.observe(state, motion[50:87], np.zeros((37, policy.ACTIONS)), lambda at: 0.1 * at[..., 1]))
    np.testing.assert_allclose(*seen, atol=1e-3)


@pytest.mark.parametrize(("file", "deepest"), [("biped_rocketbox", 3), ("cesium_man", 3), ("godot_robot", 8)])
def test_a_limp_body_comes_to_rest_on_its_own_skin(scene, shared, file, deepest):
    rigs.drop_animation(rig := rigs.imported(next((shared / "rigs").glob(f"{file}.*"))))
    key(rig, {1: stand()})
    found = simulate(Set(rig, 3), strength=0)
    scene.frame_set(90)
    assert found.events == ["limp"] and -deepest < 100 * Skin(rig).points()[:, 2].min() < 1
