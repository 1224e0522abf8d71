"""The BRICKS engine, Suggest Timing and Drive."""

import bpy
import numpy as np
import pytest
from helpers import WALK, all_keys, assert_same_keys, heads, key

from footfall.benchmarks import courses, paths
from footfall.benchmarks.capture import captured
from footfall.benchmarks.measure import track
from footfall.jobs import drive
from footfall.keyframes import fcurves
from footfall.keyframes.recipe import Recipe
from footfall.motion.arrays import norm
from footfall.motion.stances import crouch, stand
from footfall.motion.travel import spring
from footfall.training.data import corpus, manifests


def test_two_seeds_give_two_good_takes_of_the_s_curve(rig):
    course = paths.Course("S-curve", courses.s_curve(12), 1.2)
    first, second, again = (paths.follow(rig, course, "BRICKS", seed=seed) for seed in (0, 1, 0))
    assert first.good and second.good
    assert norm(first.track.joints - second.track.joints).mean() > 0.03
    assert np.abs(first.track.joints - again.track.joints).max() < 1e-5


@pytest.mark.parametrize("seed", range(4))
def test_it_walks_between_two_stands(rig, seed):
    key(rig, WALK)
    bpy.ops.footfall.inbetween(engine="BRICKS", seed=seed)
    found = track(rig, 1, 91)
    assert found.measures.good_walk and found.soles[..., 2].min(1).max() < 0.04


@pytest.mark.parametrize(("speed", "seed"), [(0.8, 1), (1.2, 0), (1.2, 2), (1.0, 3)])
def test_a_plain_walk_sets_off_with_a_step_and_not_a_hop(rig, speed, seed):
    course = paths.Course("straight", courses.straight(5 * speed), speed)
    hips = paths.follow(rig, course, "BRICKS", seed=seed, life=0).track.joints[:, 0, 2]
    assert hips.max() < hips[0] + 0.01 and np.ptp(hips) < 0.08


def test_it_beats_bezier_on_a_walk_that_it_never_saw(rig, shared):
    (sample,) = corpus.prepare(
        [each for each in manifests.entries(shared / "data") if each.file == "Male1_B3_Walk.bvh"]
    )
    trial = captured.trial(rig, sample, 30, "", "BRICKS")
    assert trial.error < 0.5 * trial.bezier_error and trial.ours.good_walk


def key_frames(rig):
    return sorted({round(frame) for curve in fcurves.fcurves(rig).values() for frame in fcurves.frames_of(curve)})


def test_timing_follows_distance_and_moves_keys_only_on_request(rig, scene):
    needs = []
    for far in (1, 3, 5):
        rig.animation_data_clear()
        key(rig, {1: stand(), 11: stand(y=-far), 31: crouch(y=-far)})
        before, poses = all_keys(rig), heads(rig, [1, 11, 31])
        scene.frame_set(5)
        bpy.ops.footfall.suggest_timing()
        assert_same_keys(all_keys(rig), before)
        bpy.ops.footfall.inbetween()
        bpy.ops.footfall.suggest_timing(apply=True)
        frames = key_frames(rig)
        assert len(frames) == 3 and frames[2] - frames[1] == 20 and np.abs(heads(rig, frames) - poses).max() < 1e-5
        needs.append(frames[1] - 1)
        assert 0.4 < far / needs[-1] * 30 < 1.8
    assert needs == sorted(needs)


def test_timing_needs_two_poses(rig):
    key(rig, {1: stand()})
    with pytest.raises(RuntimeError, match="fewer than two key poses"):
        bpy.ops.footfall.suggest_timing()


def test_a_drive_is_shown_live_and_kept_as_a_path_and_keys(rig, scene):
    key(rig, {1: stand()})
    before, driver, live = all_keys(rig), drive.Driver(rig, scene, Recipe()), []
    for direction, style, frames in (((0, -1), "NEUTRAL", 70), ((1, 0), "CROUCH", 90)):
        for _ in range(frames):
            driver.advance(np.array(direction, float), False, style)
            bpy.context.view_layer.update()
            live.append([rig.pose.bones[name].head[:] for name in ("hips", "foot.L")])
    live = np.array(live)
    assert live[-1, 0, 0] > 1.5 and live[-1, 0, 2] < 0.8 and norm(np.diff(live, axis=0)).max() < 0.25
    driver.restore()
    assert_same_keys(all_keys(rig), before)
    drive.bake_drive(driver, Recipe())
    found = track(rig, 2, 161)
    assert rig.footfall.path.type == "CURVE" and found.measures.slide <= 8
    assert norm(found.joints[:, 0] - live[:, 0])[::20].max() < 0.25


@pytest.mark.parametrize("seed", range(5))
def test_a_spring_never_overshoots_and_keeps_up_with_an_even_pace(seed):
    random, time = np.random.default_rng(seed), np.arange(90.0)
    half_life, start, pace = random.uniform(0.05, 0.4), random.normal(), random.normal(size=2)
    offset, change = spring.settle(start, 0.0, half_life, time)
    assert (np.diff(np.abs(offset)) <= 0).all() and (offset * start > 0).all()
    assert np.allclose(np.gradient(offset)[1:-1], change[1:-1], atol=0.06 * abs(start))
    assert np.allclose(spring.follow(np.outer(time, pace), half_life), np.outer(time, pace))
