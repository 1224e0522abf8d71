"""What DIRECT's network gets wrong does not reach the motion."""

from dataclasses import replace

import numpy as np

from footfall import pipeline
from footfall.inference.windowed.corrections import polish
from footfall.motion import quat
from footfall.motion.arrays import X, Z, norm
from footfall.motion.body import HUMAN
from footfall.motion.request import Keys, Request
from footfall.motion.stances import Stance, pose, stand
from footfall.planning import gaps
from footfall.retarget.transfer import MODEL_FIGURE


def generated(shot):
    request = Request.between(Keys.whole_poses(np.array(list(shot)), pose(list(shot.values()))))
    return pipeline.generate(MODEL_FIGURE, replace(request, dials=request.dials | {"life": 0.0})).clip


def polished(clip):
    keys = Keys.whole_poses(ends := np.array([0, len(clip) - 1]), clip[ends])
    return polish(replace(clip, contacts=np.ones((len(clip), 2, 2))), keys, gaps.find(keys), None)


def test_an_arm_flows_through_a_key_pose():
    clip = generated({0: Stance(arms_out=(10, 10)), 20: Stance(arms_out=(50, 30)), 40: Stance(arms_out=(60, 90))})
    bends = norm(np.diff(clip.poses.positions[:, [arm.end for arm in HUMAN.arms]], 2, axis=0)).max(1)
    assert bends[19] < 1.5 * bends[[17, 18, 20, 21]].max()


def test_a_joint_that_flips_over_is_taken_the_short_way():
    clip = pose([stand(y=-0.01 * frame) for frame in range(31)])
    elbow, calm = HUMAN.arms[0].joints[1], clip.rotations.copy()
    flip = quat.from_axis_angle(X, 2 * np.pi * np.clip((np.arange(31) - 13) / 4, 0, 1))
    clip.rotations[:, elbow] = quat.mul(flip, clip.rotations[:, elbow])
    assert quat.angle(polished(clip).rotations, calm).max() < 1e-4


def test_the_feet_of_a_lying_body_are_planted_only_on_their_toes():
    upright = pose([stand(y=-0.01 * frame) for frame in range(11)])
    for pitch, is_planted in ((0, True), (1.4, True), (-1.4, False)):  # standing, a press-up, and on the back
        assert polished(upright.moved(quat.from_axis_angle(X, np.array(pitch)), 0.1 * Z)).contacts.all() == is_planted


def test_a_short_way_is_stepped_and_not_glided():
    feet = generated({0: Stance(lean=15), 25: Stance(lean=15, feet_ahead=(0.13, 0))}).contacts.max(-1) > 0.5
    assert (~feet[:, 0]).sum() >= 4 and feet[:, 1].all()
