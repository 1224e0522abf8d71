"""Planted feet between key poses."""

from dataclasses import replace

import numpy as np

from footfall.motion.arrays import norm
from footfall.motion.body import HUMAN
from footfall.motion.request import Keys, Request
from footfall.motion.stances import Stance, pose
from footfall.solver.solve import solve


def left_ankle(distance, lifted=()):
    """Where the ankle goes when it is asked to glide evenly between two keys."""
    clip = pose([Stance(sink=0.08, feet_ahead=(ahead, 0)) for ahead in np.linspace(0, distance, 41)])
    contacts, ends = np.ones((41, 2, 2)), np.array([0, 40])
    contacts[list(lifted), 0] = 0
    solved = solve(replace(clip, contacts=contacts), HUMAN, Request(41, Keys.whole_poses(ends, clip[ends]))).clip
    return solved.poses.positions[:, HUMAN.legs[0].end]


def test_a_planted_foot_shifts_once_and_does_not_creep():
    steps = norm(np.diff(left_ankle(0.03), axis=0))
    assert (steps > 1e-4).sum() <= 7 and steps.max() < 0.007 and abs(steps.sum() - 0.03) < 1e-3


def test_a_foot_that_lands_just_after_a_key_does_not_jump():
    assert norm(np.diff(left_ankle(0.2, lifted=[0]), axis=0)).max() < 0.025


def test_a_foot_that_has_far_to_go_is_lifted():
    assert np.ptp(left_ankle(0.2)[:, 2]) > 0.02 and np.ptp(left_ankle(0.05)[:, 2]) < 0.001
