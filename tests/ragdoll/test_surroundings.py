"""The ragdoll among the set and other characters."""

import bpy
import numpy as np
from helpers import key

from footfall.benchmarks import courses
from footfall.benchmarks import ragdoll_scenes as scenes
from footfall.benchmarks.measure import track
from footfall.benchmarks.ragdoll_scenes import Set, simulate
from footfall.motion.arrays import norm
from footfall.motion.stances import stand
from footfall.samples import mannequin, room

HIPS = 0


def walking(rig, seconds=12):
    scene = Set(rig, 6)
    scene.walk(courses.straight(6))
    scene.last = scene.frame(seconds)
    return scene


def into_the_set(scene, obj):
    scene.collection.objects.unlink(obj)
    bpy.context.scene.collection.objects.link(obj)


def test_a_wall_of_the_set_stops_it_unless_avoid_is_off(rig):
    scene = scenes.wall(rig)
    into_the_set(scene, bpy.data.objects["Wall"])
    found = simulate(scene)
    assert found.events == ["blocked"] and found.baked.joints[..., 1].min() > -3.0
    bpy.ops.footfall.clear()
    assert not simulate(scene, avoid=False).events


def test_it_walks_round_a_pillar_and_arrives(rig):
    scene = walking(rig)
    into_the_set(scene, scene.box("Pillar", (0, -3, 1), (0.7, 0.7, 2)))
    found = simulate(scene)
    hips = found.baked.joints[:, HIPS]
    assert found.events == ["blocked"] and found.errors[-1] < 0.05 and found.measures.slide <= 4
    assert np.abs(hips[:, :2] - (0, -3)).max(1).min() > 0.45


def test_the_start_cube_and_a_floor_plane_change_nothing(rig):
    scene = walking(rig, 6)
    into_the_set(scene, scene.box("Cube", (0, 0, 0), (2, 2, 2)))
    bpy.ops.mesh.primitive_plane_add(size=40)
    bpy.context.view_layer.objects.active = rig
    found = simulate(scene)
    assert not found.events and found.errors.max() < 10 and found.sunk < 1


def test_it_bumps_into_a_selected_character_and_goes_round(rig):
    scene = walking(rig)
    key(other := mannequin.add(bpy.context), {1: stand()})
    other.location = (0, -3, 0)
    bpy.context.view_layer.objects.active = rig
    other.select_set(False)
    assert not simulate(scene).events
    bpy.ops.footfall.clear()
    other.select_set(True)
    theirs = track(other, 1, 1).joints
    found = simulate(scene)
    assert found.arguments["events"][0]["collider"] == other.name and found.errors[-1] < 0.05
    assert norm(found.baked.joints[:, HIPS, :2] - (0, -3)).min() > 0.18  # belly to back, they are 0.2 apart
    assert np.array_equal(track(other, 1, 1).joints, theirs)


def test_a_character_that_it_starts_in_is_passed_through(rig):
    scene = walking(rig, 6)
    mannequin.add(bpy.context).select_set(True)
    bpy.context.view_layer.objects.active = rig
    assert simulate(scene).errors.max() < 10


def test_the_seed_varies_the_get_up(rig):
    scene, heads = scenes.heavy_crate(rig), []
    for seed in range(4):
        found = simulate(scene, seed=seed)
        assert found.events == ["fell", "rose"]
        heads.append(found.baked.joints[: found.arguments["events"][0]["frame"] + 120, 1, 2])
        bpy.ops.footfall.clear()
    assert np.ptp(heads, axis=0).max() > 0.15


def test_it_sits_on_a_chair_that_it_brushes_on_the_way(scene):
    scene.render.fps = 24
    rig = room.demo(bpy.context)
    bpy.ops.footfall.inbetween()
    seated = 1 + round(24 * (room.SECONDS["SIT"] + 0.8))
    source = track(rig, seated, seated).clip.root[0]
    bpy.ops.footfall.ragdoll(frame_start=1, frame_end=seated + 30)
    assert source[2] < 0.7 and norm(track(rig, seated, seated).clip.root[0] - source) < 0.15
