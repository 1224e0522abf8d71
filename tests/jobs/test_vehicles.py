"""A character on a moving parent moves as it would if the parent stood still."""

import bpy
import numpy as np
import pytest
from helpers import WALK, heads, key, walk

from footfall.benchmarks import courses
from footfall.benchmarks.measure import track
from footfall.motion.stances import stand
from footfall.samples import mannequin

FRAMES = range(1, 92, 6)


def boat(rig, moves=True):
    """A parent that travels, rises, turns and rolls."""
    parent = bpy.data.objects.new("Boat", None)
    bpy.context.scene.collection.objects.link(parent)
    for frame, place, turn in ((1, (0, 0, 0), (0.1, 0, 0)), (91, (3, -8, 2), (-0.1, 0.1, 1.5))) if moves else ():
        parent.location, parent.rotation_euler = place, turn
        parent.keyframe_insert("location", frame=frame)
        parent.keyframe_insert("rotation_euler", frame=frame)
    rig.parent = parent
    bpy.context.scene.frame_set(40)
    return parent


def on_deck(rig, parent):
    found = []
    for frame in FRAMES:
        points, back = heads(rig, [frame])[0], np.array(parent.matrix_world.inverted())
        found.append(points @ back[:3, :3].T + back[:3, 3])
    return np.array(found)


def with_proxy(rig, parent):
    bpy.ops.footfall.add_proxy(part="HAND_R", frame=46, location=(0, 0, 0))
    proxy = next(each for each in bpy.data.objects if each.footfall.proxy.rig == rig)
    proxy.parent, proxy.location = parent, (-0.35, -1.7, 1.2)
    bpy.ops.footfall.inbetween()


def along_curve(_rig, parent):
    courses.add_curve([(0, 0), (0.5, -1.5), (0, -3)]).parent = parent
    bpy.context.view_layer.update()
    walk(91)


def on_ground(_rig, parent):
    mesh = bpy.data.meshes.new("Deck")
    mesh.from_pydata([(-2, 2, 0), (-2, -5, 0), (2, -5, 0), (2, 2, 0)], [], [range(4)])
    bpy.context.scene.collection.objects.link(deck := bpy.data.objects.new("Deck", mesh))
    deck.parent = parent
    bpy.ops.footfall.inbetween(ground="Deck")


def with_root_motion(_rig, _parent):
    bpy.ops.footfall.inbetween(root_motion="ROOT")


def with_fixed_feet(_rig, _parent):
    bpy.ops.footfall.inbetween()
    bpy.ops.footfall.fix_feet()


@pytest.mark.parametrize("job", [with_proxy, along_curve, on_ground, with_root_motion, with_fixed_feet])
def test_a_walk_on_a_boat_is_the_walk_on_land(scene, job):
    results = []
    for moves in (False, True):
        bpy.data.batch_remove(list(bpy.data.objects))
        key(rig := mannequin.add(bpy.context), WALK)
        job(rig, parent := boat(rig, moves))
        results.append(on_deck(rig, parent))
    assert np.abs(results[1] - results[0]).max() < 0.01


def test_a_ragdoll_stays_on_a_lift(rig):
    key(rig, {1: stand(), 91: stand()})
    parent = boat(rig)
    bpy.ops.footfall.ragdoll(frame_start=1, frame_end=91)
    assert np.ptp(on_deck(rig, parent), axis=0).max() < 0.15


def test_a_parent_that_leaves_the_path_behind_is_no_vehicle(rig):
    parent = boat(rig, moves=False)
    for frame, x in ((1, 0), (91, 2)):
        parent.location.x = x
        parent.keyframe_insert("location", frame=frame)
    walk(91, [(0, 0), (0, -3)])
    found = track(rig, 1, 91)
    assert found.measures.slide <= 4 and np.abs(found.space.to_world(found.clip.root[-1])[:2] - (0, -3)).max() < 0.2


def test_footprints_ride_with_the_boat(rig):
    key(rig, WALK)
    boat(rig)
    bpy.ops.footfall.inbetween()
    bpy.ops.footfall.edit_footprints(show=True)
    for plant in (each for each in bpy.data.objects if each.footfall.footprint.rig):
        own = plant.footfall.footprint
        ankle = heads(rig, [round((own.start + own.end) / 2)], [f"foot.{'LR'[own.foot]}"])[0, 0, 0]
        assert np.linalg.norm(ankle - plant.matrix_world.translation) < 0.16
