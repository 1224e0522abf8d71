"""The life model, on the model skeleton."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from footfall.inference import dispatch
from footfall.inference.life import residual, sampler
from footfall.inference.runtime import packs
from footfall.motion import quat
from footfall.motion.arrays import norm
from footfall.motion.body import HUMAN
from footfall.motion.errors import FootfallError
from footfall.motion.path import Path
from footfall.motion.request import Keys, Request, no_progress
from footfall.motion.skeleton import Clip
from footfall.motion.stances import Stance, crouch, pose, stand

HEAD, HAND, CHEST = (HUMAN.skeleton.index(name) for name in ("head", "hand.R", "chest"))
POINT = Stance(arms_forward=(0, 85), lean=4)
HOLD = {0: stand(), 240: stand()}
ACTING = {0: stand(), 20: stand(), 32: POINT, 60: POINT, 80: crouch(), 110: stand()}
WALK = {0: stand(), 90: stand(y=-3)}


def asked(stances, life=1.0, **more):
    frames = np.array(list(stances))
    keys = Keys.whole_poses(frames, pose(list(stances.values())))
    return Request(int(frames[-1]) + 1, keys, dials={"life": life}, **more)


def made(request, engine="DIRECT", library=None, notes=None):
    return dispatch.generate(request, dispatch.ENGINES[engine], library, no_progress, [] if notes is None else notes)


def apart(one, other):
    return norm(one.poses.positions - other.poses.positions)


def random_clip(random, frames=20):
    turns = quat.from_rotvec(random.normal(size=(frames, len(HUMAN.skeleton), 3)) * 0.5)
    return Clip(HUMAN.skeleton, turns, random.normal(size=(frames, 3)))


@pytest.mark.parametrize("seed", range(5))
def test_adding_a_residual_undoes_measuring_it(seed):
    random = np.random.default_rng(seed)
    base, other = random_clip(random), random_clip(random)
    again = residual.added(base, residual.between(base, other))
    assert quat.angle(again.rotations, other.rotations)[:, residual.JOINTS].max() < 1e-9
    assert np.allclose(again.root, other.root)


@pytest.mark.parametrize("seed", range(10))
def test_pinning_is_exact_smooth_and_local(seed):
    random, time = np.random.default_rng(seed), np.arange(120)
    frames = np.sort(random.choice(time[::6], random.integers(1, 6), replace=False))
    values = np.sin(time[:, None] / 9 + random.normal(size=3))
    pinned, far = residual.pinned(values, frames), np.abs(time[:, None] - frames).min(1) >= residual.PIN_REACH
    assert np.abs(pinned[frames]).max() < 1e-12 and np.allclose(pinned[far], values[far])
    assert np.abs(np.diff(pinned, 2, axis=0)).max() < 0.12


def test_noise_belongs_to_frames_and_not_to_ranges():
    assert np.array_equal(sampler.noise(3, -50, 200)[70:110], sampler.noise(3, 20, 40))
    assert not np.array_equal(sampler.noise(3, 0, 40), sampler.noise(4, 0, 40))


@pytest.mark.parametrize("seed", range(4))
def test_a_hold_sways_and_glances_on_planted_feet(seed):
    poses = made(asked(HOLD, seed=seed)).poses
    assert 0.015 < np.ptp(poses.positions[:, HEAD], axis=0).max() < 0.12
    assert np.degrees(quat.angle(poses.rotations[:, HEAD], poses.rotations[0, HEAD]).max()) > 2
    assert np.ptp(HUMAN.soles(poses), axis=0).max() < 0.002
    assert norm(np.diff(poses.positions, 3, axis=0)).mean() < 0.0005


def test_with_no_life_a_hold_is_frozen():
    assert np.ptp(made(asked(HOLD, 0.0)).poses.positions, axis=0).max() < 1e-5


@pytest.mark.parametrize("stances", [ACTING, WALK], ids=["acting", "walk"])
def test_two_seeds_differ_and_both_meet_the_keys(stances):
    request = asked(stances)
    first, second, again = (made(replace(request, seed=seed)) for seed in (0, 2, 0))
    assert apart(first, second)[:, HAND].max() > 0.03 and apart(first, again).max() == 0
    assert all(apart(each[request.keys.frames], request.keys.poses).max() < 1e-4 for each in (first, second))


def test_life_scales_and_can_change_from_frame_to_frame():
    calm = made(asked(HOLD, 0.0))
    sizes = [apart(made(asked(HOLD, life)), calm)[:, HEAD].mean() for life in (0.5, 1, 2)]
    assert 1.6 < sizes[1] / sizes[0] < 2.2 and 1.6 < sizes[2] / sizes[1] < 2.2
    late = apart(made(asked(HOLD, np.arange(241) > 120)), calm)
    assert late[:110].max() < 1e-4 and late[130:].max() > 0.01


def test_an_edit_changes_only_the_motion_near_it():
    long = {0: stand(), 100: stand(), 400: stand(), 420: POINT}
    moved = apart(made(asked(long)), made(asked({**long, 420: crouch()})))
    assert moved[:150].max() < 1e-5 and moved[-10:].max() > 0.1


def test_a_later_range_samples_what_the_whole_did():
    whole = made(asked({0: stand(), 101: stand(), 700: stand()}, first_frame=-7))
    part = made(asked({0: stand(), 599: stand()}, first_frame=94))
    assert apart(whole[101:], part)[260:].max() < 1e-4


def test_a_partial_key_is_met():
    request = asked({0: stand(), 50: POINT, 100: stand()})
    arm = list(HUMAN.arms[1].joints)
    request.keys.known[1] = np.isin(np.arange(len(HUMAN.skeleton) + 1), arm)
    lively, calm = made(request), made(request.without_dial("life"))
    assert quat.angle(lively.rotations[50], calm.rotations[50])[arm].max() < 1e-6
    assert apart(lively, calm)[50, HEAD] > 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_a_hand_that_rests_on_the_body_stays_there(seed):
    akimbo = Stance(arms_forward=(-35, -35), arms_out=(12, 12), elbows=(85, 85))
    poses = made(asked({0: stand(), 15: akimbo, 150: akimbo}, seed=seed)).poses[15:]
    on_chest = quat.rotate(quat.inv(poses.rotations[:, CHEST]), poses.positions[:, HAND] - poses.positions[:, CHEST])
    assert norm(on_chest - on_chest[0]).max() < 0.015


@pytest.mark.parametrize("seed", range(3))
def test_broad_life_bends_no_elbow_or_knee_backwards_and_leaves_the_feet(seed):
    request = asked({frame: replace(each, elbows=(3, 3)) for frame, each in WALK.items()}, 2.0, seed=seed)
    clip, calm = made(request), made(request.without_dial("life"))
    for limb in (*HUMAN.arms, *HUMAN.legs):
        bends = [quat.to_rotvec(each.rotations[:, limb.joints[1]]) @ limb.hinge for each in (clip, calm)]
        assert bends[0].min() > min(bends[1].min(), 0) - 0.03
    planted = np.asarray(calm.contacts) > 0.9
    assert norm(HUMAN.soles(clip.poses) - HUMAN.soles(calm.poses))[planted].max() < 0.01


@pytest.mark.parametrize("length", [2, 3, 6, 7])
def test_the_shortest_ranges_work(length):
    request = asked({0: stand(), length - 1: POINT}, first_frame=1)
    assert apart(made(request)[request.keys.frames], request.keys.poses).max() < 1e-4


@pytest.mark.parametrize("engine", ["BRICKS", "PFNN"])
def test_other_engines_get_life_along_a_path(engine):
    time = np.arange(150.0)
    request = Request(150, None, path=Path(np.outer(time / 30, [0, -1]), 0 * time, 0 * time), dials={"life": 1.0})
    moved = apart(made(request, engine), made(request.without_dial("life"), engine))
    assert 0.005 < moved[:, HAND].mean() < 0.15 and moved[:, 0].max() < 0.1


def test_a_pack_with_no_life_model_works_with_life_0_and_says_so(tmp_path):
    pack, notes = shutil.copytree(packs.SHIPPED / "direct", tmp_path / "mine"), []
    calm = made(asked(WALK, 0.0), library=pack, notes=notes)
    assert not notes
    assert apart(made(asked(WALK), library=pack, notes=notes), calm).max() == 0
    assert len(notes) == 1 and "no life model" in notes[0] and "Life 0" in notes[0]

    life = shutil.copytree(packs.SHIPPED / "life", pack / "life")
    assert dispatch.choose("AUTO", HUMAN, False, life) == "DIRECT"
    for library in (pack, life):
        assert apart(made(asked(WALK), library=library, notes=notes), made(asked(WALK))).max() == 0 and len(notes) == 1
    (life / "life.onnx").write_bytes(b"cut short")
    with pytest.raises(FootfallError, match=r"life\.onnx is damaged"):
        made(asked(WALK), library=pack)


@pytest.mark.parametrize(("frames", "life"), [(5, 0.0), (8, 1.0), (30, 1.0)])
def test_an_impact_is_hit_at_speed(frames, life):
    guard, cross = Stance(arms_forward=(30, 30), elbows=(120, 120)), Stance(arms_forward=(30, 85), elbows=(120, 8))
    request, hit = asked({0: guard, 12: guard, 12 + frames: cross, 50 + frames: guard}, life), 12 + frames
    arrivals = []
    for impacts in ([], [hit]):
        clip = made(replace(request, impacts=np.array(impacts, int)))
        speeds = norm(np.diff(clip.poses.positions[12 : hit + 1, HAND], axis=0))
        arrivals.append(speeds[-1] / speeds.max())
        assert apart(clip[request.keys.frames], request.keys.poses).max() < 1e-4
    assert arrivals[1] > 0.8 and arrivals[1] > arrivals[0]


def test_a_long_walk_between_two_poses_is_as_orderly_as_one_along_a_path():
    frames = np.arange(151)
    keys = Keys.whole_poses(frames[[0, -1]], pose([stand(), stand(y=-6)]))
    between = replace(Request.between(keys), dials={"life": np.ones(len(frames))})
    clip, pack = made(replace(between, dials={"life": 0.0 * frames})), sampler.pack_for(None)
    along = replace(between, path=Path(np.outer(frames, [0, -0.04]), 0.0 * frames, 0.0 * frames))
    np.testing.assert_allclose(*(sampler.sample(clip, each, pack).std() for each in (between, along)), rtol=0.15)
