"""Seeded properties of the rotation, IK and curve maths, checked against Blender's own where it has them."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Quaternion, Vector

from footfall.keyframes import fcurves
from footfall.motion import arrays, ik, measures, quat
from footfall.motion.arrays import X, norm, unit
from footfall.motion.body import HUMAN, mirror, mirrored_joints
from footfall.motion.request import model_times
from footfall.motion.skeleton import Clip
from footfall.motion.travel import path_timing

ORDERS = ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]


@pytest.fixture
def random():
    return np.random.default_rng(7)


def rotations(random, *shape):
    return unit(random.normal(size=(*shape, 4)))


def test_products_and_rotated_vectors_match_blender(random):
    a, b, v = rotations(random, 50), rotations(random, 50), random.normal(size=(50, 3))
    np.testing.assert_allclose(quat.mul(a, b), [Quaternion(p) @ Quaternion(q) for p, q in zip(a, b)], atol=1e-6)
    np.testing.assert_allclose(quat.rotate(a, v), [Quaternion(p) @ Vector(w) for p, w in zip(a, v)], atol=1e-5)


def test_conversions_round_trip_including_half_turns(random):
    q = np.concatenate([rotations(random, 500), np.eye(4), unit(np.array([[0.0, 1, -1, 0], [0, 1, 1, 1]]))])
    assert quat.angle(quat.from_matrix(quat.to_matrix(q) * [2, 3, 0.01]), q).max() < 1e-7
    assert quat.angle(quat.from_rotvec(quat.to_rotvec(q)), q).max() < 1e-7


@pytest.mark.parametrize("order", ORDERS)
def test_euler_angles_match_blender_and_survive_gimbal_lock(random, order):
    angles = random.uniform(-3, 3, (100, 3))
    angles[:10, "XYZ".index(order[1])] = np.pi / 2
    q = quat.from_euler(angles, order)
    assert quat.angle(q, unit(np.array([Euler(each, order).to_quaternion() for each in angles]))).max() < 1e-5
    assert quat.angle(quat.from_euler(quat.to_euler(q, order), order), q).max() < 1e-6


@pytest.mark.parametrize("order", ORDERS)
def test_euler_curves_follow_a_somersault_without_jumps(order):
    angles = np.linspace(0, [7.0, 7.0, 7.0], 200) * np.where(np.arange(3) == "XYZ".index(order[1]), 1, 0.05)
    np.testing.assert_allclose(quat.to_euler_curves(quat.from_euler(angles, order), order), angles, atol=1e-6)


def test_between_handles_equal_and_opposite_directions(random):
    a = unit(random.normal(size=(30, 3)))
    for b in (unit(random.normal(size=(30, 3))), a, -a):
        np.testing.assert_allclose(quat.rotate(quat.between(a, b), a), b, atol=1e-7)


def test_ik_reaches_from_a_straight_leg_and_bends_the_knee_forward(random):
    thigh, shin = np.array([0, 0, -0.43]), np.array([0, 0, -0.42])
    targets = unit(random.normal(size=(200, 3)) * 0.3 + [0, 0, -1]) * random.uniform(0.2, 0.85, (200, 1))
    upper, lower = ik.two_bone(thigh, shin, X, targets)
    np.testing.assert_allclose(quat.rotate(upper, thigh) + quat.rotate(lower, shin), targets, atol=1e-9)
    assert (quat.to_rotvec(quat.mul(quat.inv(upper), lower))[:, 0] >= 0).all()


def test_ik_points_at_a_target_out_of_reach():
    bone, target = np.array([0, 0, -0.4]), np.array([0, -3.0, -4.0])
    upper, lower = ik.two_bone(bone, bone, X, target)
    np.testing.assert_allclose(quat.rotate(upper, bone) + quat.rotate(lower, bone), unit(target) * 0.8, atol=1e-7)


def test_a_mirrored_clip_is_the_reflection_of_its_joints(random):
    clip = Clip(HUMAN.skeleton, rotations(random, 5, 22), random.normal(size=(5, 3)))
    np.testing.assert_allclose(
        mirror(clip).poses.positions, clip.poses.positions[:, mirrored_joints(clip.skeleton)] * [-1, 1, 1], atol=1e-9
    )


def test_spline_reproduces_a_parabola_between_inner_knots():
    knots, times = np.arange(10.0), np.linspace(1, 8, 50)
    np.testing.assert_allclose(arrays.spline(knots, knots**2, times), times**2, atol=1e-9)


@pytest.mark.parametrize("fps", [24, 29.97, 30, 60, 120])
def test_model_frames_rise_and_keep_sparse_keys(random, fps):
    frames = np.concatenate([np.arange(12.0), 20 + np.cumsum(random.integers(6, 40, 8))])
    seen, steps = model_times(frames, 30 / fps)
    assert (np.diff(steps) >= 1).all() and set(frames[12:]) <= set(seen)
    assert np.abs(np.diff(steps) - np.diff(seen) * 30 / fps).max() <= 0.5 + 1e-9


def test_measures_of_a_known_glide():
    time = np.arange(31.0)
    joints = np.zeros((31, 10, 3))
    joints[..., 2] = (time**3 / 6 * 0.002)[:, None]
    soles = np.zeros((31, 4, 3)) + [0, 0, 0.01]
    soles[..., 1] = time[:, None] / 30 * [0.5, 1, 1, 2]
    found = measures.measure(joints, soles)
    assert (found.slide, found.hover, found.jitter, found.lift) == pytest.approx((50, 1, 0.2, 900))


@pytest.mark.parametrize("interpolation", ["BEZIER", "LINEAR", "CONSTANT"])
def test_splitting_a_curve_keeps_its_shape(scene, random, interpolation):
    empty = bpy.data.objects.new("Empty", None)
    for frame in (0, 10, 25, 31):
        empty.location.x = random.normal()
        empty.keyframe_insert("location", index=0, frame=frame)
    curve = fcurves.fcurves(empty)["location", 0]
    for point in curve.keyframe_points:
        point.interpolation = interpolation
    before = np.array([curve.evaluate(frame) for frame in np.arange(0, 31, 0.5)])
    fcurves.write(curve, fcurves.split(fcurves.read(curve), 14)[0])
    assert len(curve.keyframe_points) == 5
    assert norm(before - [curve.evaluate(frame) for frame in np.arange(0, 31, 0.5)]) < 1e-3


@pytest.mark.parametrize("seed", range(5))
def test_timing_arrives_on_its_pins_and_never_lurches(seed):
    random = np.random.default_rng(seed)
    curve = np.cumsum(random.normal(size=(5, 2)) + [0, -2], 0)
    length, pin = path_timing.lengths_along(curve)[-1], int(random.integers(150, 250))
    distances = np.interp(np.arange(401), [0, pin, 400], [0, length / 2, length])
    points = path_timing.travel(curve, distances, np.array([pin]), [0, 400])
    wanted = arrays.interpolate(path_timing.lengths_along(curve), curve, distances[[0, pin, 400]])
    assert norm(points[[0, pin, 400]] - wanted).max() < 0.05
    speeds = norm(np.diff(points, axis=0)) * 30
    assert speeds[[0, -1]].max() < 0.35 and np.abs(np.diff(speeds)).max() * 30 < 5
