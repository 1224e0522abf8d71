"""Flight and balance in In-between and Polish, follow-through, loose chains, and the overlay's figures."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from helpers import WALK, all_keys, assert_same_keys, boxes, heads, key, keyed_bones, places

from footfall.benchmarks import physics
from footfall.benchmarks.measure import track
from footfall.keyframes import records
from footfall.motion import quat
from footfall.motion.arrays import Z, norm
from footfall.motion.body import HUMAN
from footfall.motion.path import level_ground
from footfall.motion.stances import Stance, crouch, in_air, stand
from footfall.motion.volume import DIRECTIONS, enclose
from footfall.motion.weight import balance, flight
from footfall.motion.weight.mass import masses
from footfall.panels import weight

ops = bpy.ops.footfall
FLOOR = level_ground(0.0)
FLOATY = {1: stand(), 15: crouch(), 40: in_air(y=-0.3), 65: crouch(y=-0.6), 80: stand(y=-0.6)}
LUNGE = {1: stand(), 20: stand(), 32: stand(y=-0.8), 60: stand(y=-0.8)}


def played(rig, last):
    body, poses = physics.figure_of(rig).body, track(rig, 1, last).clip.poses
    return body, poses, physics.longest_flight(body, poses)


def straightness(body, poses):
    leg = body.legs[0]
    return norm(poses.positions[:, leg.end] - poses.positions[:, leg.joints[0]]) / leg.length(poses)


def test_masses_come_from_the_volume(rig):
    body = physics.figure_of(rig).body
    found = masses(body)
    trunk = found.shares[np.isin(found.joints, body.joints_of("hips", "spine", "chest"))].sum()
    assert trunk == pytest.approx(0.43, abs=0.04) and found.shares.sum() == pytest.approx(1)
    head = body.joint("HEAD")
    cartoon = replace(body, skin=tuple(each.scaled(2) if each.joint == head else each for each in body.skin))
    assert (masses(cartoon).centre(body.rest_pose) - found.centre(body.rest_pose))[0, 2] > 0.15
    hair = replace(body, skin=(*body.skin, enclose("hair", head, DIRECTIONS, loose=True)))
    np.testing.assert_allclose(masses(hair).shares, found.shares)


def test_a_rigid_turn_has_the_momentum_that_its_inertia_gives():
    spin, rest = np.random.default_rng(0).normal(0, 0.01, 3), HUMAN.rest_pose[np.zeros(2, int)]
    poses = rest.turned(quat.from_rotvec(np.outer([-0.5, 0.5], spin))[:, None])
    np.testing.assert_allclose(masses(HUMAN).momentum(poses)[0], masses(HUMAN).inertia(rest)[0] @ spin, atol=1e-6)


@pytest.mark.parametrize("operator", ["inbetween", "polish"])
@pytest.mark.parametrize("name", ["jump", "flip", "drop"])
def test_a_flight_keeps_to_its_arc_and_its_momentum(rig, name, operator):
    physics.key(rig, shot := physics.shots(physics.figure_of(rig))[name])
    keyed = heads(rig, list(shot))
    getattr(ops, operator)()
    body, poses, (first, last) = played(rig, max(shot))
    found, legs = physics.errors(body, poses, first, last), straightness(body, poses)
    assert last - first > 10 and found.arc < 0.02 and found.spin < 0.1
    assert (name == "drop" or legs[first : first + 2].max() > 0.96) and legs[last - 1 : last + 1].max() > 0.95
    assert legs[last : last + 10].min() < 0.8  # the landing absorbs
    if operator == "inbetween":
        assert norm(heads(rig, list(shot)) - keyed).max() < 1e-4


def test_a_jump_onto_a_box_lands_on_it(rig):
    boxes("Ground", ((-1, -2, 0), (1, -0.5, 0.5)), ((-1, -0.5, -0.1), (1, 1, 0)))
    on_top = {40: replace(crouch(y=-0.9), rise=0.5), 60: replace(stand(y=-0.9), rise=0.5)}
    key(rig, {1: stand(), 15: crouch(), 30: in_air(y=-0.55, height=0.65)} | on_top)
    ops.inbetween(ground="Ground")
    body, poses, span = played(rig, 60)
    assert physics.errors(body, poses, *span).arc < 0.02
    heights = body.soles(poses)[span[1] - 2 :, ..., 2].min((1, 2)) - 0.5
    assert heights.min() > -0.005 and heights[-22:].max() < 0.01


def test_a_flight_follows_the_scenes_gravity(rig, scene):
    key(rig, FLOATY)
    scene.gravity.z = -3.7
    ops.inbetween()
    body, poses, (first, last) = played(rig, 80)
    assert flight.off_arc(masses(body).centre(poses)[first + 1 : last], 3.7 / 30**2) < 0.02 and last - first > 22


def test_keys_that_gravity_does_not_allow_are_met_and_told_the_frames_that_they_need(rig, capfd):
    key(rig, shot := {1: stand(), 15: crouch(), 21: in_air(height=1.0), 27: crouch(), 45: stand()})
    keyed = heads(rig, list(shot))
    ops.inbetween()
    assert norm(heads(rig, list(shot)) - keyed).max() < 1e-4
    needs = int(capfd.readouterr().out.partition("frames, and needs ")[2][:2])
    assert needs == pytest.approx(2 * np.sqrt(2 * 0.85 / physics.PULL), abs=3)


def test_a_body_that_sits_with_its_feet_up_is_not_thrown(rig):
    seated = Stance(sink=0.45, back=0.42, rise=0.35)
    key(rig, {1: stand(), 30: seated, 60: seated, 90: stand()})
    for operator in (ops.inbetween, ops.polish):
        operator()
        assert np.ptp(track(rig, 30, 60).joints[:, 0], axis=0).max() < 0.04


def test_polish_leans_a_body_into_a_start_and_a_stop(rig):
    key(rig, LUNGE)
    body, before = physics.figure_of(rig).body, track(rig, 1, 60)
    ops.polish(overlap=0)
    after = track(rig, 1, 60)
    worst = [
        balance.support(body, each.clip.poses, FLOOR, physics.PULL).excess(physics.PULL)[5:-5].max()
        for each in (before, after)
    ]
    ahead = (before.joints - after.joints)[:, 1, 1]
    assert worst[1] < 0.6 * worst[0] and ahead[18:23].max() > 0.08 and ahead[29:34].min() < -0.08
    assert norm(after.soles - before.soles).max() < 0.01


def test_overlap_follows_through_and_settles(rig):
    key(rig, {1: stand(), 20: stand(), 30: crouch(), 70: crouch()})
    before = track(rig, 1, 70)
    ops.polish(physics=0)
    after = track(rig, 1, 70)
    moved = norm(after.joints - before.joints)
    assert moved[30:36, 1].max() > 0.015 and moved[30:36, 4].max() > 0.025  # the head, and a hand
    assert moved[:18].max() < 0.003 and moved[60:].max() < 0.003 and norm(after.soles - before.soles).max() < 1e-4


def test_the_amounts_can_be_keyed_and_clear_brings_the_keys_back(rig, scene):
    key(rig, FLOATY | {frame + 100: each for frame, each in FLOATY.items() if frame > 1})
    keys, before = all_keys(rig), track(rig, 1, 180).joints
    for frame, amount in ((85, 0), (95, 1)):
        for name in ("physics", "overlap"):
            setattr(scene.footfall_polish, name, amount)
            scene.keyframe_insert(f"footfall_polish.{name}", frame=frame)
    for _ in range(2):
        ops.polish()
        moved = norm(track(rig, 1, 180).joints - before).max(1)
        assert moved[:80].max() < 1e-3 and 0.1 < moved[100:].max() < 0.9
    ops.clear()
    assert_same_keys(all_keys(rig), keys)


def test_polish_keeps_a_proxy_and_is_made_again_by_update(rig):
    key(rig, WALK)
    ops.add_proxy(part="HAND_R", frame=45, location=(target := (-0.35, -1.8, 1.1)))
    bpy.context.view_layer.objects.active = rig
    proxy = next(each for each in bpy.data.objects if each.footfall.proxy.rig)
    ops.inbetween()
    ops.polish()
    assert norm(places(rig, [45], ["hand.R"]) - target) < 0.002
    proxy.location.z += 0.1
    ops.update()
    assert norm(places(rig, [45], ["hand.R"]) - target - 0.1 * Z) < 0.002
    assert {each.kind for each in records.shown(rig)} == {"inbetween", "polish"}


def add_chain(rig, name, parent, points):
    bpy.ops.object.mode_set(mode="EDIT")
    for number, ends in enumerate(zip(points, points[1:])):
        bone = rig.data.edit_bones.new(f"{name}{number}")
        bone.head, bone.tail = ends
        bone.parent = rig.data.edit_bones[f"{name}{number - 1}" if number else parent]
    bpy.ops.object.mode_set(mode="OBJECT")
    return [f"{name}{number}" for number in range(len(points) - 1)]


def test_loose_chains_swing_settle_and_keep_out_of_the_body(rig):
    hair = add_chain(rig, "hair", "head", np.linspace((0, 0.11, 1.68), (0, 0.16, 1.18), 6))
    tail = add_chain(rig, "Bone", "hips", np.linspace((0, 0.12, 0.92), (0, 0.6, 0.7), 4))
    sword = add_chain(rig, "sword", "chest", np.linspace((0.1, 0.2, 1.5), (-0.2, 0.25, 0.9), 3))
    key(rig, LUNGE | {110: stand(y=-0.8)})
    before, body = heads(rig, range(1, 111), hair + tail), physics.figure_of(rig).body

    def deepest(**arguments):
        ops.polish(physics=0, **arguments)
        poses, tips = track(rig, 1, 110).clip.poses, heads(rig, range(1, 111), hair)[:, :, 1]
        depths = []
        for shape in body.volume:
            inside = quat.rotate(
                quat.inv(poses.rotations[:, shape.joint, None]), tips - poses.positions[:, shape.joint, None]
            )
            depths.append((shape.planes - inside @ DIRECTIONS.T).min(-1).max())
        return max(depths)

    assert deepest(avoid=False) > 0.02 and deepest() < 0
    moved = norm(heads(rig, range(1, 111), hair + tail) - before)[:, [len(hair) - 1, -1], 1]
    assert moved[20:50].max(0).min() > 0.05 and moved[:15].max() < 0.003 and moved[-10:].max() < 0.01
    assert {*hair, *tail} <= keyed_bones(rig) and not keyed_bones(rig) & set(sword)


def test_the_overlay_is_red_until_a_jump_is_polished(rig, scene):
    key(rig, FLOATY)
    scene.frame_set(40)
    found = weight.weigh(rig, scene)
    assert (
        found.impossible[found.frames == 40] and found.supports[0] is not None and found.supports[weight.REACH] is None
    )
    has, needs = (int(word) for word in found.labels[0][0].split()[::3])
    assert has > 40 and 15 < needs < 25
    assert all(len(ends) % 2 == 0 for ends, _ in weight.lines(found, 1))
    ops.polish()
    found = weight.weigh(rig, scene)
    assert not found.labels and not found.impossible[found.frames == 40]


def test_polish_leaves_capture_alone_and_mends_curves_through_its_keys(rig, accad):
    takes = [
        physics.on_capture(rig, accad / f"Male1_{name}.bvh") for name in ("B17_Walk2Hop2Walk", "C20_Run2Jump2Walk")
    ]
    for moved, flights in takes:
        assert moved < 0.02 and flights
        assert all(after.arc < before.arc / 2 and after.spin < before.spin / 2 for before, after in flights)


def test_overlap_leaves_legs_that_hang_from_the_spine(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    for side in "LR":
        rig.data.edit_bones[f"thigh.{side}"].parent = rig.data.edit_bones["spine"]
    bpy.ops.object.mode_set(mode="OBJECT")
    key(rig, LUNGE)
    before = track(rig, 1, 60)
    ops.polish(physics=0)
    after = track(rig, 1, 60)
    assert norm(after.soles - before.soles).max() < 1e-4 < 0.02 < norm(after.joints - before.joints).max()


def test_a_broad_jump_leaves_leaning_forwards_and_lands_behind_its_feet(rig):
    key(rig, {1: stand(), 20: crouch(), 36: in_air(y=-0.6), 52: crouch(y=-1.2), 75: stand(y=-1.2)})
    ops.inbetween()
    body, poses, (first, last) = played(rig, 75)
    hips = poses.positions[:, 0, 1]
    assert poses.positions[first, body.joint("HEAD"), 1] < hips[first]
    assert -np.diff(hips[first:last]).max() > 0.02 and hips[last:52].min() > hips[51] - 0.03  # no stall, no overshoot
