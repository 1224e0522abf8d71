"""Which key poses off the floor make a jump, and the pace of a way up stairs."""

from dataclasses import replace

import numpy as np

from footfall import pipeline
from footfall.inference.poser.predict import predict
from footfall.motion.body import HUMAN
from footfall.motion.request import Keys, Request
from footfall.motion.stances import Stance, crouch, in_air, pose, stand
from footfall.planning import flights
from footfall.planning.plan import plan
from footfall.retarget.transfer import MODEL_FIGURE


def planned(shot, floor=0.0):
    request = Request.between(Keys.whole_poses(np.array(list(shot)), pose(list(shot.values()))))
    return flights.planned(HUMAN, replace(request, floors=(floor,))).flights


def test_two_low_poses_a_second_apart_are_not_one_leap():
    low, later = Stance(y=-0.5, rise=0.15), Stance(y=-1, rise=0.15)
    assert not planned({0: stand(), 30: low, 60: later, 90: stand(y=-1.5)})
    assert len(planned({0: stand(), 30: low, 42: later, 70: stand(y=-1.5)})) == 1


def test_a_pose_that_is_sunk_into_the_floor_does_not_put_the_others_in_the_air():
    assert not planned({0: stand(), 30: stand(y=-0.3), 60: Stance(y=-0.6, rise=-0.14)}, floor=-0.14)


def test_a_climb_is_no_chain_of_slow_flights():
    rungs = {30 * step: Stance(y=-0.1 * step, rise=0.35 * step, arms_forward=(150, 110)) for step in range(5)}
    request = Request.between(Keys.whole_poses(np.array(list(rungs)), pose(list(rungs.values()))))
    assert not pipeline.generate(MODEL_FIGURE, request).request.flights


def test_a_soft_pose_in_the_air_still_makes_its_jump():
    shot = {0: crouch(), 14: in_air(y=-0.5), 28: crouch(y=-1)}
    keys, tops = Keys.whole_poses(np.array(list(shot)), pose(list(shot.values()))), []
    for each in (keys, keys[np.array([0, 2])].beside(keys[1:2].as_guides())):
        result = pipeline.generate(MODEL_FIGURE, Request.between(each))
        assert len(result.request.flights) == 1
        tops.append(result.clip.root[:, 2].max())
    assert abs(tops[0] - tops[1]) < 0.12


def test_a_runner_brakes_gently_for_stairs():
    keys = Keys.whole_poses(np.array([0, 124]), pose([stand(), Stance(y=-7.7, rise=0.96)]))
    stairs = replace(Request.between(keys), ground=lambda at: 0.16 * np.clip((-at[..., 1] - 4.2) // 0.3, 0, 6))
    (walk,) = plan(MODEL_FIGURE, stairs, predict, []).walks
    assert np.abs(np.diff(walk.path.speeds[30:95])).max() * 30 < 2.5  # m/s²
