"""The solver's derivatives against finite differences, and its linear algebra against a dense solve."""

from dataclasses import replace

import numpy as np
import pytest

from footfall.motion import footprints, quat
from footfall.motion.arrays import dot, unit
from footfall.motion.body import HUMAN
from footfall.motion.constraints import Proxy
from footfall.motion.request import Request
from footfall.motion.skeleton import Poses
from footfall.motion.stances import Stance, pose
from footfall.motion.weight import balance
from footfall.motion.weight.mass import masses
from footfall.solver import solve
from footfall.solver.dynamics import terms
from footfall.solver.kinematics import Corrected
from footfall.solver.numerics import banded, spline
from footfall.solver.residuals import ARMS, GROUPS

NUDGE = 1e-6


def problem(random, **fields):
    """A squat on bent legs with the arms across the body, and a random correction to it."""
    stances = [
        Stance(sink=sink, lean=70, arms_out=(-12, -12), arms_forward=(20, 20), elbows=(3, 150), heading=20 * number)
        for number, sink in enumerate(np.linspace(0.1, 0.6, 8))
    ]
    clip = replace(pose(stances), contacts=np.ones((8, 2, 2)))
    request = Request(len(clip), None, **fields)
    reference, request = solve.reference_for(clip, HUMAN, request, footprints.find(clip, HUMAN, [0.0]))
    return reference, request, random.normal(0, 0.02, (len(clip), reference.unknowns.count))


@pytest.mark.parametrize("seed", range(3))
def test_a_point_on_any_joint_moves_as_its_jacobian_says(seed):
    random = np.random.default_rng(seed)
    reference, _, values = problem(random)
    frames, joints = random.integers(8, size=60), random.permutation(60) % len(HUMAN.skeleton)
    joints = np.where(np.isin(joints, [leg.toe for leg in HUMAN.legs]), joints - 1, joints)  # toes bend by a rule
    local, directions = random.normal(0, 0.1, (60, 3)), unit(random.normal(size=(60, 3)))

    def points(values):
        poses = Corrected(reference, values).poses
        return poses.positions[frames, joints] + quat.rotate(poses.rotations[frames, joints], local)

    columns = np.arange(values.shape[1])
    nudged = [dot(points(values + NUDGE * (columns == each)) - points(values), directions) for each in columns]
    slopes = Corrected(reference, values).jacobian(frames, joints, points(values), directions, columns)
    np.testing.assert_allclose(slopes, np.transpose(nudged) / NUDGE, atol=5e-3)


@pytest.mark.parametrize(
    "term", [each for each in solve.TERMS if each.__name__ in ("Limits", "Targets", "AboveGround")]
)
def test_a_terms_rows_change_as_their_jacobian_says(term):
    random, times = np.random.default_rng(0), np.array([2.0, 5.0])
    proxies = [
        Proxy(part, part, times, times, np.array([place] * 2), None, 0.0)
        for part, place in (("HEAD", (0, -0.3, 1.0)), ("HAND_L", (0.4, -0.4, 0.6)))
    ]
    reference, request, values = problem(random, proxies=proxies, floors=(0.05,))
    own, columns, checked = term(reference, request), np.arange(values.shape[1]), 0
    for group in GROUPS:
        arm = reference.unknowns.arm(ARMS.index(group)) if group in ARMS else columns
        direction = random.normal(size=values.shape) * np.isin(columns, arm)
        poses = (Corrected(reference, each) for each in (values, values + NUDGE * direction))
        for rows, moved in zip(*(own.residuals(each, group) for each in poses)):
            if len(rows.frames) and rows.problem != "over the ground":
                predicted = (rows.jacobian(columns) * direction[rows.frames]).sum(1)
                np.testing.assert_allclose((moved.values - rows.values) / NUDGE, predicted, atol=0.03)
                checked += len(predicted)
    assert checked > 5


@pytest.mark.parametrize("count", [1, 2, 3, 17, 64, 101])
def test_the_banded_solve_is_the_dense_one(count):
    random, size = np.random.default_rng(count), 4
    rows = np.zeros((count, size, count + 2, size))
    for row in range(count):
        rows[row, :, row : row + 3] = random.normal(size=(size, 3, size))
    flat = rows[:, :, :count].reshape(count * size, -1)
    dense = np.pad(flat.T @ flat + np.eye(count * size), (0, 2 * size)).reshape(count + 2, size, count + 2, size)
    bands = np.array([[dense[row, :, row + gap] for row in range(count)] for gap in range(3)])
    right = random.normal(size=(count, size))
    wanted = np.linalg.solve(dense[:count, :, :count].reshape(count * size, -1), right.ravel())
    np.testing.assert_allclose(banded.solve_pentadiagonal(bands, right).ravel(), wanted, atol=1e-8)


@pytest.mark.parametrize("frames", [1, 4, 50])
def test_equal_control_points_give_a_constant_correction(frames):
    np.testing.assert_allclose(spline.evaluate(np.full((spline.point_count(frames), 2), 0.3), frames), 0.3)


@pytest.mark.parametrize("name", ["accelerating", "spinning", "standing", "reaching"])
def test_the_rows_of_flight_and_balance_change_as_their_slopes_say(name):
    random, pull, frames = np.random.default_rng(0), 0.011, np.arange(1, 11)
    time, weights = np.linspace(0, 1, 12), masses(HUMAN)
    clip = pose([Stance(x=0.3 * t * t, sink=0.4 * t, lean=50 * t, heading=40 * t, arms_out=(90 * t, 10)) for t in time])
    centres, ankles = weights.centre(clip.poses), clip.poses.positions[:, [leg.end for leg in HUMAN.legs]]
    support = balance.support(HUMAN, clip.poses, lambda points: 0 * points[..., 2], pull)

    def rows(values):
        shifts, turns = values[:, terms.SHIFT], quat.from_rotvec(values[:, None, terms.TURN])
        places = (centres + shifts)[:, None] + quat.rotate(turns, clip.poses.positions - centres[:, None])
        poses, hips = (
            Poses(quat.mul(turns, clip.poses.rotations), places),
            places[:, [leg.joints[0] for leg in HUMAN.legs]],
        )
        arguments = {
            "accelerating": (weights.centre(poses), np.zeros(3), terms.SHIFT),
            "spinning": (weights, poses),
            "standing": (support, pull, shifts),
            "reaching": (hips, ankles, centres + shifts, np.ones((12, 2))),
        }
        return getattr(terms, name)(frames, *arguments[name])

    direction = random.normal(size=(12, len(terms.AXES)))
    here, moved = rows(0 * direction), rows(NUDGE * direction)
    predicted = np.einsum("nkfu,nfu->nk", here.slopes, direction[frames[:, None] + [-1, 0, 1]])
    np.testing.assert_allclose((moved.values - here.values) / NUDGE, predicted, atol=0.02 * np.abs(predicted).max())
