"""Engines on ground that is not level."""

from dataclasses import replace

import numpy as np
import pytest

from footfall.inference import dispatch
from footfall.motion import measures, quat
from footfall.motion.arrays import Z
from footfall.motion.path import traced
from footfall.motion.request import Keys, Request, no_progress
from footfall.training.data import augment, corpus, manifests


@pytest.mark.parametrize("name", ["DIRECT", "BRICKS"])
def test_seeing_the_ground_brings_a_climb_nearer_the_capture(shared, name):
    entries = [each for each in manifests.entries(shared / "data") if each.file == "01_02_a.bvh"]
    clip = corpus.prepare(entries)[0].clip[90:211]
    ground, turn = augment.fitted_ground(clip), quat.yaw(-quat.heading(clip.rotations[0, 0]))
    clip = clip.moved(turn, -quat.rotate(turn, clip.root[0] * [1, 1, 0]) - ground[0] * Z)
    frames, path = np.arange(0, 121, 30), replace(traced(clip, 10.0), heights=ground - ground[0])
    request, seeing = Request(len(clip), Keys.whole_poses(frames, clip[frames]), path=path), dispatch.ENGINES[name]
    errors = []
    for engine in (seeing, replace(seeing, honours=seeing.honours - {"ground"})):
        made = dispatch.generate(request, engine, None, no_progress, [])
        assert np.abs(made.root - clip.root)[frames].max() < 0.01
        errors.append(measures.pose_error(made.poses.positions, clip.poses.positions))
    assert np.ptp(ground) > 0.3 and errors[0] < errors[1]
