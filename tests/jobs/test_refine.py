"""Footprints, updates, takes, soft keys and Fix Feet."""

import bpy
import numpy as np
import pytest
import rigs
from helpers import WALK, all_keys, assert_same_keys, data_blocks, heads, joints, key, walk

from footfall.benchmarks import courses
from footfall.benchmarks.measure import track
from footfall.benchmarks.workflow import footprint_miss
from footfall.keyframes import fcurves, records
from footfall.motion.arrays import norm
from footfall.motion.stances import Stance, crouch, stand
from footfall.operators import live
from footfall.samples import mannequin
from footfall.scene import footprints


def footprint(rig, frame, foot=0):
    own = [each for each in footprints.owned(rig, bpy.context.scene) if each.footfall.footprint.foot == foot]
    return min(own, key=lambda each: abs(each.footfall.footprint.start - frame))


def changed(before, after):
    """The first and last frames that differ."""
    return tuple(np.flatnonzero(norm(after - before).max(1) > 1e-4)[[0, -1]] + 1)


@pytest.mark.parametrize(
    "kind, shift",
    [("mannequin", (0.2, 0)), ("mannequin", (-0.1, -0.22)), ("rigify", (0.15, 0.15)), ("dog", (0.06, 0.05))],
)
def test_a_moved_footprint_is_met_by_the_whole_body(scene, kind, shift):
    rig = {
        "mannequin": lambda: mannequin.add(bpy.context),
        "rigify": rigs.rigify,
        "dog": lambda: rigs.build(rigs.dog()),
    }[kind]()
    walk(points=courses.s_curve(8) * track(rig, 1, 1).space.metre)
    before = track(rig, 1, 200)
    bpy.ops.footfall.edit_footprints()
    moved = footprint(rig, 90)
    moved.location += type(moved.location)((*shift, 0))
    moved.rotation_euler.z += 0.4
    bpy.ops.footfall.update()
    after = track(rig, 1, 200)
    assert np.less(footprint_miss(rig, moved), (0.01, 0.1)).all()
    assert after.measures.good_walk or (kind == "dog" and after.measures.slide < 4)
    assert norm(after.joints - before.joints)[:, 1].max() > 0.4 * norm(np.array(shift))
    first, last = changed(before.joints, after.joints)
    assert first > 20 and last < 180
    walk(seed=1)
    assert moved.footfall.footprint.pinned and footprint_miss(rig, moved)[0] < 0.01
    assert kind == "dog" or track(rig, 1, 200).measures.good_walk


def test_keys_follow_a_footprint_that_an_undo_took_back(rig):
    walk()
    before = joints(rig, 1, 200)
    bpy.ops.footfall.edit_footprints()
    own = (moved := footprint(rig, 90)).footfall.footprint
    laid = own.laid[:]
    for shift in (0.1, -0.05, 0.1, 0.05):
        moved.location.x += shift
        bpy.ops.footfall.update()
    moved.location, own.laid, own.pinned = laid[:3], laid, False
    bpy.ops.footfall.update()
    assert norm(joints(rig, 1, 200) - before)[:, 0].max() < 0.015 and not own.pinned
    assert footprint_miss(rig, moved)[0] < 0.001


def test_many_nudges_that_end_where_they_began_leave_the_body_on_its_way(rig):
    walk()
    before = joints(rig, 1, 200)
    bpy.ops.footfall.edit_footprints()
    moved = footprint(rig, 90)
    for shift in (0.05, 0.05, 0.1, -0.2) * 4:
        moved.location.x += shift
        bpy.ops.footfall.update()
    assert norm((joints(rig, 1, 200) - before)[:, 0, :2]).max() < 0.005


def test_a_footprint_moved_over_hills_stands_on_them(rig):
    walk(ground=courses.add_ground(courses.hills).name)
    bpy.ops.footfall.edit_footprints()
    (moved := footprint(rig, 120)).location.y -= 0.25
    bpy.ops.footfall.update()
    own = moved.footfall.footprint
    soles = track(rig, own.start + 4, own.start + 8).soles[:, :2]
    heel, ball = np.abs(soles[..., 2] - courses.hills(soles[..., 0], soles[..., 1])).T
    assert ball.max() < 0.003 and heel[:3].max() < 0.003  # the heel then starts to rise
    assert footprint_miss(rig, moved)[0] < 0.01


def test_a_footprint_is_retimed_or_deleted(rig):
    walk(260)
    bpy.ops.footfall.edit_footprints()
    own = (late := footprint(rig, 60)).footfall.footprint
    own.start, own.end = own.start + 4, own.end + 4
    bpy.ops.footfall.update()
    plants = records.shown(rig)[0].footprints
    assert any((each["foot"], each["start"], each["end"]) == (0, own.start, own.end) for each in plants)
    assert footprint_miss(rig, late)[0] < 0.01 and track(rig, 1, 260).measures.good_walk
    place = np.array((gone := footprint(rig, 170)).location)
    bpy.data.objects.remove(gone)
    bpy.ops.footfall.update()
    left = records.shown(rig)[0].footprints
    assert len(left) == len(plants) - 2 == len(footprints.owned(rig, bpy.context.scene))
    assert min(norm(each["place"] - place) for each in left if each["foot"] == 0) > 0.25
    assert track(rig, 1, 260).measures.good_walk
    bpy.ops.footfall.edit_footprints(show=False)
    assert footprints.owned(rig, bpy.context.scene) == [late]


@pytest.mark.parametrize(
    "frame, shift, message", [(1, 0.2, "holds a key pose"), (45, 2.0, "too far from the character")]
)
def test_a_footprint_that_cannot_be_met_is_named(rig, frame, shift, message):
    key(rig, WALK)
    bpy.ops.footfall.inbetween()
    before, blocks = all_keys(rig), data_blocks()
    bpy.ops.footfall.edit_footprints()
    (moved := footprint(rig, frame)).location.x += shift
    with pytest.raises(RuntimeError, match=f"{moved.name}.*{message}"):
        bpy.ops.footfall.update()
    assert_same_keys(all_keys(rig), before)
    moved.location.x -= shift
    bpy.ops.footfall.edit_footprints(show=False)
    assert data_blocks() == blocks


@pytest.mark.parametrize("engine", ["DIRECT", "BRICKS", "PFNN", "LEARNED_MATCHING"])
def test_either_foot_can_lead(rig, engine):
    for foot, lead in enumerate(("LEFT", "RIGHT")):
        walk(100, courses.straight(3.5), engine=engine, lead=lead)
        found = track(rig, 1, 100)
        gone = norm(found.soles - found.soles[0])[:, ::2] > 0.15
        assert gone.argmax(0).argmin() == foot and found.measures.slide <= 4


@pytest.mark.parametrize("tolerance", [0, 0.005])
def test_a_changed_key_pose_remakes_only_its_two_gaps(rig, tolerance):
    shot = {1 + 60 * number: stand(y=-1.6 * number) for number in range(12)}
    key(rig, shot)
    bpy.ops.footfall.inbetween(key_tolerance=tolerance)
    before = joints(rig, 1, 661)
    bpy.ops.footfall.update()
    assert not norm(joints(rig, 1, 661) - before).any()
    key(rig, {301: crouch(x=0.3, y=-8)})
    wanted = heads(rig, [301])
    bpy.ops.footfall.update()
    first, last = changed(before, joints(rig, 1, 661))
    assert 241 < first and last < 361 and norm(heads(rig, [301]) - wanted).max() < 1e-4
    assert track(rig, 230, 370).measures.slide <= 4 and len(records.shown(rig)) == 1
    bpy.ops.footfall.clear()
    assert {len(keys) for keys in all_keys(rig).values()} == {len(shot)}


def test_a_moved_proxy_or_curve_point_remakes_only_its_stretch(scene, rig):
    walk(700, np.column_stack([np.zeros(15), -2.0 * np.arange(15)]))
    before = joints(rig, 1, 700)
    bpy.data.objects["Course"].data.splines[0].points[4].co.x = 0.7
    scene.footfall.live = True
    live.refresh(scene)
    after = track(rig, 1, 700)
    first, last = changed(before, after.clip.poses.positions)
    assert 100 < first and last < 300 and after.joints[:, 0, 0].max() > 0.6 and after.measures.good_walk
    place = after.joints[499, 0] + [-0.35, -0.2, 0.3]
    bpy.ops.footfall.add_proxy(part="HAND_R", frame=500, location=place)
    live.refresh(scene)
    first, last = changed(after.clip.poses.positions, joints(rig, 1, 700))
    assert 380 < first and last < 620 and norm(heads(rig, [500], ["hand.R"])[0, 0, 0] - place) < 0.001
    next(each for each in scene.objects if each.footfall.proxy.rig).location.z = -1
    bpy.context.view_layer.update()
    live.refresh(scene)
    assert "under the ground" in live.problems[rig.name][1]


def test_takes_are_flipped_in_place_and_one_is_kept(scene, rig):
    key(rig, WALK)
    bpy.ops.footfall.inbetween()
    seen, blocks = [joints(rig, 1, 91)], data_blocks()
    for _ in range(2):
        bpy.ops.footfall.take()
        seen.append(joints(rig, 1, 91))
        assert norm(seen[-1] - seen[-2]).max() > 0.1 and track(rig, 1, 91).measures.slide <= 4
    for number in (1, 2):
        bpy.ops.footfall.take(number=number)
        assert norm(joints(rig, 1, 91) - seen[number - 1]).max() < 1e-4
    bpy.ops.footfall.keep_take()
    bpy.ops.footfall.inbetween()
    assert norm(joints(rig, 1, 91) - seen[1]).max() < 1e-4 and data_blocks() == blocks


def test_a_soft_key_guides_and_is_not_lost(rig):
    key(rig, WALK)
    bpy.ops.footfall.inbetween()
    natural = track(rig, 46, 46).joints[0]
    bpy.ops.footfall.clear()
    key(rig, {46: Stance(x=0.3, y=-1.5, arms_out=(100, 100))})
    guide, exact = track(rig, 46, 46).joints[0], heads(rig, [46])
    bpy.ops.footfall.soften_key(frame=46)
    original = all_keys(rig)
    for _ in range(2):
        bpy.ops.footfall.inbetween()
    misses = norm(track(rig, 46, 46).joints[0] - guide)[:6]
    assert 0.03 < misses.mean() < 0.5 * norm(natural - guide)[:6].mean() and track(rig, 1, 91).measures.slide <= 4
    bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), original)
    bpy.ops.footfall.inbetween()
    bpy.ops.footfall.soften_key(frame=46, soft=False)
    bpy.ops.footfall.update()
    assert norm(heads(rig, [46]) - exact).max() < 1e-4


def slippery(rig):
    """A walk whose hips go a quarter too far, as plain keys."""
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["hips"].use_local_location = False
    bpy.ops.object.mode_set(mode="OBJECT")
    walk(150, courses.straight(5))
    for (path, _), curve in fcurves.fcurves(rig).items():
        keys = fcurves.read(curve)
        keys["type"], keys["amplitude"] = 0, 0.8
        if path.endswith("location"):
            keys["co"][:, 1] += keys["co"][:, 1] * 0.25 * (np.ptp(keys["co"][:, 1]) > 1)
        fcurves.write(curve, keys)
    del rig.animation_data.action[records.PROPERTY]


def test_fix_feet_plants_any_animation(rig):
    slippery(rig)
    original = all_keys(rig)
    assert track(rig, 1, 150).measures.slide > 15
    for _ in range(2):
        bpy.ops.footfall.fix_feet()
    assert track(rig, 1, 150).measures.good_walk
    bpy.ops.footfall.edit_footprints()
    (moved := footprint(rig, 70)).location.x += 0.15
    bpy.ops.footfall.update()
    assert footprint_miss(rig, moved)[0] < 0.01
    bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), original)


def test_fix_feet_and_the_ragdoll_stack(rig):
    slippery(rig)
    layers = []
    for operator in (bpy.ops.footfall.fix_feet, bpy.ops.footfall.ragdoll, bpy.ops.footfall.fix_feet):
        layers.append(all_keys(rig))
        operator(frame_start=1, frame_end=90)
    assert len(records.shown(rig)) == 3
    for keys in reversed(layers):
        bpy.ops.footfall.clear()
        assert_same_keys(all_keys(rig), keys)
