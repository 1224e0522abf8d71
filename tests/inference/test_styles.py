"""Styles along paths and between keys, and styles from the animator's own actions."""

import bpy
import numpy as np
import pytest
from helpers import WALK, key

from footfall.benchmarks import courses, paths
from footfall.benchmarks.capture import styles
from footfall.benchmarks.measure import track
from footfall.inference import dispatch
from footfall.inference.styles import gait, player, sources
from footfall.motion.arrays import norm
from footfall.motion.path import Path
from footfall.motion.request import STYLES, Request, no_progress
from footfall.motion.skeleton import Clip
from footfall.motion.stances import Stance, pose
from footfall.properties.settings import STYLE_ITEMS
from footfall.samples import demo_scene

S_CURVE = paths.Course("S-curve", courses.s_curve(6), 0.9)


def jolts(found):
    return norm(np.diff(found.joints, 2, axis=0)).max(1)


@pytest.fixture(scope="module")
def capture(shared):
    return styles.captured(shared / "data")


def test_the_menu_lists_every_style():
    assert [item[0] for item in STYLE_ITEMS] == [*STYLES, "ACTION"]


@pytest.mark.parametrize("style", STYLES)
def test_a_style_is_nearest_its_own_capture(rig, capture, style):
    run, signature = styles.walked(rig, style)
    apart = styles.distances(signature, capture)
    assert min(apart, key=apart.get) == style
    assert run.measures.slide <= 8 and run.path_error < 10 and run.deepest < 2


@pytest.mark.parametrize("engine", ["AUTO", "BRICKS"])
def test_the_main_styles_show_their_marks(rig, engine):
    def walk(style, speed=0.9):
        run = paths.follow(rig, paths.Course("", courses.straight(6 * speed), speed), engine, style=style)
        assert run.measures.slide <= 8
        return run, run.track.joints[30:-30]

    joints = walk("ZOMBIE")[1]
    assert (joints[:, 0, 1] - joints[:, 4:6, 1].T).mean() > 0.35  # hands ahead of the hips
    assert walk("CROUCH")[1][:, 1, 2].max() < 1.3
    assert walk("SKIP", 1.6)[0].flight > 0.15
    run, joints = walk("CRAWL", 0.3)
    assert joints[:, 0, 2].max() < 0.4 and joints[..., 2].min() > -0.02
    still = norm(np.diff(walk("INJURED")[0].track.soles[30:-30], axis=0)).reshape(-1, 2, 2).min(-1) < 0.002
    assert still.mean(0).max() > 1.2 * still.mean(0).min()


def test_keyed_styles_change_without_a_pop(rig):
    curve = courses.add_curve(courses.s_curve(10))
    for frame, style in {1: "NEUTRAL", 80: "ZOMBIE", 160: "CROUCH", 240: "NEUTRAL"}.items():
        curve.footfall.style = style
        curve.keyframe_insert("footfall.style", frame=frame)
    bpy.ops.footfall.follow_path(curve=curve.name, frame_start=1, frame_end=320)
    found = track(rig, 1, 320)
    head, hands = found.joints[:, 1, 2], found.joints[:, 4, 2]
    assert hands[100:140].min() > hands[20:55].max() + 0.15 and head[185:215].max() < head[270:].min() - 0.15
    assert found.measures.slide <= 4 and jolts(found).max() < 0.08


def test_a_style_fills_a_long_gap_and_keeps_the_keys(rig):
    key(rig, {**WALK, 91: Stance(y=-2.2)})
    before = track(rig, 1, 91)
    bpy.ops.footfall.inbetween(style="CROUCH")
    after = track(rig, 1, 91)
    assert norm(after.joints - before.joints)[[0, -1]].max() < 1e-4
    assert after.joints[35:55, 1, 2].max() < 1.3 and after.measures.slide <= 8


def test_an_engine_without_styles_says_so(rig):
    with pytest.raises(RuntimeError, match="PFNN engine has no styles"):
        paths.follow(rig, S_CURVE, "PFNN", style="ZOMBIE")


def _action(rig, frames, poses):
    demo_scene.key_poses(rig, bpy.context.scene, frames, poses)
    action, rig.animation_data.action = rig.animation_data.action, None
    action.name = 'My "gait"'
    return action.name


def test_a_cycle_on_the_spot_becomes_a_style(rig):
    loop = sources.learned("MARCH", 0).clip
    name = _action(rig, list(range(0, 33, 2)), loop[np.arange(17) * 3 % 48])
    run = paths.follow(rig, S_CURVE, "AUTO", style_action=name)
    assert run.measures.lift > 35 and run.measures.slide <= 8


def test_a_single_pose_becomes_a_posture(rig):
    run = paths.follow(rig, S_CURVE, "AUTO", style_action=_action(rig, [1], pose([Stance(arms_out=(160, 160))])))
    assert run.track.joints[:, 4:6, 2].min() > 1.6 and run.measures.good_walk


def test_a_style_needs_a_fitting_action(rig):
    with pytest.raises(RuntimeError, match="there is no action"):
        paths.follow(rig, S_CURVE, "AUTO", style="ACTION")
    with pytest.raises(RuntimeError, match='"Empty" moves no bone'):
        paths.follow(rig, S_CURVE, "AUTO", style_action=bpy.data.actions.new("Empty").name)


@pytest.mark.parametrize("seed", range(4))
def test_the_strides_of_a_played_gait_are_found_again(seed):
    random = np.random.default_rng(seed)
    played, heading, time = (
        sources.learned(random.choice(["NEUTRAL", "CROUCH", "HAPPY"]), seed),
        random.uniform(-3, 3),
        np.arange(200),
    )
    path = Path(
        np.outer(time, [np.sin(heading), -np.cos(heading)]) * played.speed / 30, heading + 0.0 * time, 0.0 * time
    )
    clip = player.play([played], np.ones((200, 1)), path, 0.0)[0]
    found = gait.strides(Clip(clip.skeleton, clip.rotations, clip.root, clip.contacts))[0]
    assert found.period == pytest.approx(played.period, rel=0.08) and found.length == pytest.approx(
        played.length, rel=0.08
    )


def styled_walk(style, speed, amount=1.0):
    """The middle of a straight walk, as the engine gives it."""
    time = np.arange(120)
    path = Path(np.outer(time * speed / 30, [0, -1]), 0.0 * time, 0.0 * time)
    request = Request(120, None, np.full(120, style), path=path, dials={"style_amount": amount})
    return dispatch.generate(request, dispatch.ENGINES["DIRECT"], None, no_progress, [])[35:85]


@pytest.mark.parametrize("style", ["PROUD", "SAD", "ZOMBIE"])
def test_a_slow_style_does_not_lunge_at_an_ordinary_pace(style):
    assert np.ptp(styled_walk(style, 1.2).root[:, 2]) < 0.075


def test_the_amount_scales_a_style_from_neutral():
    walks = [styled_walk("ZOMBIE", 0.7, amount) for amount in (0, 0.5, 1, 1.5)]
    hands = [each.poses.positions[:, each.skeleton.index("hand.L"), 2].mean() for each in walks]
    assert (np.diff(hands) > 0.08).all()
    assert np.array_equal(walks[0].rotations, styled_walk("NEUTRAL", 0.7).rotations)


def test_a_crawl_is_not_exaggerated_into_the_floor():
    assert np.allclose(styled_walk("CRAWL", 0.3, 2).rotations, styled_walk("CRAWL", 0.3).rotations)
