"""Auto Pose, proxies on curves, and dragged trails."""

import bpy
import numpy as np
import pytest
import rigs
from helpers import WALK, all_keys, assert_same_keys, key, places

from footfall.benchmarks import courses
from footfall.benchmarks.capture import posing
from footfall.benchmarks.skin import Skin
from footfall.character import bone_map
from footfall.character.space import as_shown
from footfall.jobs.auto_pose import PoseEdit
from footfall.jobs.refining.trails import TrailEdit
from footfall.motion.stances import Stance, stand
from footfall.motion.targets import joint_of

ops = bpy.ops.footfall


def shown(rig):
    """A function from a part to its place in the world, as the rig is posed now."""
    bpy.context.view_layer.update()
    space, frames = as_shown(rig, bone_map.analyse(rig).figure)
    spots = space.to_world(space.read(frames).poses.positions[0])
    return lambda part: spots[joint_of(space.figure.body, part)]


def send(**targets):
    return ops.auto_pose(targets=[{"name": name, "location": tuple(place)} for name, place in targets.items()])


def channels(rig):
    return np.array([np.array(bone.matrix_basis) for bone in rig.pose.bones])


@pytest.mark.parametrize("kind", ["mannequin", "IK", "FK"])
@pytest.mark.parametrize(
    "moves",
    [
        {"HAND_R": (0, -0.55, -0.75)},
        {"HAND_L": (0.1, -0.4, 0.7), "HAND_R": (0, -0.45, 0.2)},
        {"HIPS": (0, 0.12, -0.35)},
        {"FOOT_L": (0, -0.4, 0.35)},
        {"ELBOW_R": (-0.15, -0.1, 0.15)},
    ],
    ids=lambda each: "+".join(each),
)
def test_targets_are_met_on_planted_feet_and_nothing_is_keyed(rig, kind, moves):
    rig = rig if kind == "mannequin" else rigs.rigify(kind)
    key(rig, {1: stand()})
    before, keys = shown(rig), all_keys(rig)
    send(**{part: before(part) + move for part, move in moves.items()})
    after = shown(rig)
    for part, move in ({"FOOT_L": 0, "FOOT_R": 0} | moves).items():
        assert np.linalg.norm(after(part) - before(part) - move) < (
            0.001 if kind == "mannequin" or "ELBOW" not in part else 0.02
        )
    assert_same_keys(all_keys(rig), keys)


def test_the_body_follows_a_low_hand_and_stays_over_its_feet(rig):
    key(rig, {1: stand()})
    send(HAND_R=(-0.2, -0.55, 0.08))
    place = shown(rig)
    assert place("HEAD")[2] < 0.9 and place("HIPS")[1] > 0.05 and Skin(rig).points()[:, 2].min() > -0.02


def test_a_drag_keeps_the_rest_of_the_pose(rig):
    key(rig, {1: Stance(arms_out=(120, 10), elbows=(70, 12))})
    before, pose = shown(rig), channels(rig)
    send(HAND_R=before("HAND_R"))
    assert np.abs(channels(rig) - pose).max() < 2e-3
    send(HAND_R=before("HAND_R") + (0, -0.25, 0.2))
    assert np.linalg.norm(shown(rig)("HAND_L") - before("HAND_L")) < 0.15


def test_rotations_and_aims(rig):
    key(rig, {1: stand()})
    ops.auto_pose(
        rotations=[{"name": "HAND_L", "rotation": (0.3, 0.2, 1)}], aims=[{"name": "HEAD", "location": (3, -3, 1.6)}]
    )
    bpy.context.view_layer.update()
    head = rig.pose.bones["head"]
    assert np.allclose(rig.pose.bones["hand.L"].matrix.to_euler(), (0.3, 0.2, 1), atol=1e-3)
    assert (np.array(head.matrix.to_3x3() @ head.bone.matrix_local.to_3x3().inverted()) @ (0, -1, 0))[
        0
    ] == pytest.approx(0.707, abs=0.04)


def test_a_drag_is_continuous(rig, scene):
    key(rig, {1: stand()})
    assert (posing.jumps(PoseEdit(rig, scene).posing, 60) <= 0.03).mean() >= 0.95


def test_a_target_out_of_reach_is_approached_and_reported(rig, capfd):
    key(rig, {1: stand()})
    before = shown(rig)
    send(HAND_R=(-0.2, -3, 1))
    after = shown(rig)
    assert "cm from its target" in capfd.readouterr().out
    assert (
        after("HAND_R")[1] < -0.7
        and np.abs(after("FOOT_L") - before("FOOT_L")).max() < 1e-3
        and after("HIPS")[1] > -0.1
    )


@pytest.mark.parametrize(
    ("targets", "words"),
    [
        ({"HAND_L": (2, 0, 1), "HAND_R": (-2, 0, 1)}, "conflict"),
        ({"NOSE": (0, 0, 1)}, "no part called"),
        ({"HEAD": (0, float("nan"), 1)}, "finite"),
        ({}, "no targets"),
    ],
)
def test_bad_targets_leave_the_pose(rig, targets, words):
    pose = channels(rig)
    with pytest.raises(RuntimeError, match=words):
        send(**targets)
    assert np.array_equal(channels(rig), pose)


def test_an_animal_is_refused(scene):
    rigs.build(rigs.dog())
    with pytest.raises(RuntimeError, match="two legs"):
        send(HEAD=(0, -1, 1))


def test_a_hand_follows_a_curve(rig):
    key(rig, {1: stand(), 120: stand()})
    curve, angles = courses.add_curve(np.zeros((20, 2))), np.linspace(0, np.pi, 20)
    arc = np.column_stack([-0.2 - 0.25 * np.cos(angles), np.full(20, -0.35), 1.2 + 0.3 * np.sin(angles)])
    for point, place in zip(curve.data.splines[0].points, arc):
        point.co = (*place, 1)
    ops.add_proxy(part="HAND_R", frame=40, hold=40, curve=curve.name)
    ops.inbetween()
    wrist = places(rig, range(40, 81), ["hand.R"])[:, 0]
    assert np.abs(wrist[[0, -1]] - arc[[0, -1]]).max() < 0.001
    assert np.abs(np.hypot((wrist[:, 0] + 0.2) / 0.25, (wrist[:, 2] - 1.2) / 0.3) - 1).max() < 0.01


def test_a_dragged_trail_point_becomes_one_proxy_that_is_met(rig, scene):
    key(rig, WALK)
    ops.inbetween()
    start = places(rig, [45], ["hand.L"])[0, 0]
    for move in ((0.1, -0.1, 0.2), (0.1, -0.1, 0.3)):
        edit = TrailEdit(rig, scene, "HAND_L", 45, start)
        edit.move(start + move)
        bpy.context.view_layer.update()
        edit.update()
        assert np.linalg.norm(places(rig, [45], ["hand.L"])[0, 0] - start - move) < 0.001
    assert sum(each.footfall.proxy.rig == rig for each in scene.objects) == 1
