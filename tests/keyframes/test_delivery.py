"""Few keys, steps, parts, loops, root motion and NLA strips."""

import bpy
import numpy as np
import pytest
import rigs
from helpers import WALK, all_keys, assert_same_keys, data_blocks, heads, joints, key, key_count, walk

from footfall.benchmarks import courses
from footfall.benchmarks.measure import track
from footfall.benchmarks.workflow import seam_jitter
from footfall.keyframes import fcurves
from footfall.motion import hermite
from footfall.motion.arrays import norm
from footfall.motion.stances import Stance, crouch, stand
from footfall.samples import mannequin
from footfall.solver import loops

MAKERS = {
    "mannequin": lambda: mannequin.add(bpy.context),
    "rigify": rigs.rigify,
    "pole": lambda: rigs.rigify("POLE"),
    "dog": lambda: rigs.build(rigs.dog()),
}
SHOT = {1: stand(), 61: stand(y=-2), 85: crouch(y=-2), 110: stand(y=-2)}


@pytest.mark.parametrize("seed", range(5))
def test_a_cubic_is_fitted_exactly_by_any_of_its_samples(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.5, 1.5, 60))
    values = np.polynomial.polynomial.polyval(times / 60, random.normal(size=(4, 3, 2))).swapaxes(1, 2)
    kept = (random.random((3, 60)) < 0.15) | np.isin(np.arange(60), (0, 59))
    assert np.abs(hermite.fit(times, values, kept)[1] - values).max() < 2e-3


@pytest.mark.parametrize("kind", ["mannequin", "euler", "rigify", "pole", "dog"])
def test_a_centimetre_of_tolerance_leaves_a_third_of_the_keys(scene, kind):
    rig = MAKERS.get(kind, MAKERS["mannequin"])()
    for bone in rig.pose.bones if kind == "euler" else ():
        bone.rotation_mode = "XYZ"
    unit = track(rig, 1, 1).space.metre
    walk(points=courses.s_curve(8) * unit)
    dense, count = track(rig, 1, 200), key_count(rig)
    walk(key_tolerance=0.01)
    sparse = track(rig, 1, 200)
    assert norm(sparse.clip.poses.positions - dense.clip.poses.positions).max() < 0.01
    assert key_count(rig) <= count / (2 if kind == "dog" else 3) and sparse.measures.slide <= 6
    assert all((keys["interpolation"] == fcurves.BEZIER).all() for keys in all_keys(rig).values())


@pytest.mark.parametrize(
    "how", [{"key_tolerance": 0.01}, {"step": 2}, {"root_motion": "ROOT"}, {"root_motion": "IN_PLACE"}]
)
def test_key_poses_stay_and_clear_restores_them(rig, how):
    key(rig, SHOT)
    original, poses, blocks = all_keys(rig), heads(rig, SHOT), data_blocks()
    for seed in (0, 1):
        bpy.ops.footfall.inbetween(seed=seed, **how)
    if how.get("root_motion") != "IN_PLACE":
        assert norm(heads(rig, SHOT) - poses).max() < 1e-4
    bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), original)
    assert norm(heads(rig, SHOT) - poses).max() < 1e-5 and data_blocks() == blocks


def test_on_twos_holds_every_other_frame(rig):
    key(rig, WALK)
    bpy.ops.footfall.inbetween()
    smooth = joints(rig, 1, 90)
    bpy.ops.footfall.inbetween(step=2)
    assert norm(joints(rig, 1, 90) - np.repeat(smooth[::2], 2, 0)).max() < 1e-4


@pytest.mark.parametrize("kind", ["mannequin", "rigify"])
def test_legs_are_generated_under_the_animators_arms(scene, kind):
    rig = rigs.rigify("FK") if kind == "rigify" else MAKERS[kind]()
    key(rig, {1: Stance(arms_out=(10, 140)), 91: Stance(y=-3, arms_out=(80, 20))})
    for address, curve in fcurves.fcurves(rig).items():
        if "arm" in address[0] and "rotation" in address[0]:
            curve.keyframe_points.insert(40, curve.evaluate(20))
    before = all_keys(rig)
    bpy.ops.footfall.inbetween(parts={"LEGS", "SPINE", "HEAD"})
    after, arms = all_keys(rig), [each for each in before if any(name in each[0] for name in ("arm", "hand"))]
    assert_same_keys({each: after[each] for each in arms}, {each: before[each] for each in arms})
    assert track(rig, 1, 91).measures.good_walk


def test_arms_are_generated_again_over_the_same_legs(rig):
    walk()
    before = track(rig, 1, 200)
    walk(parts={"ARMS"}, style="ZOMBIE")
    after = track(rig, 1, 200)
    assert norm(after.soles - before.soles).max() < 1e-5 and norm(after.joints - before.joints).max() > 0.1
    bpy.ops.footfall.clear()
    assert not fcurves.fcurves(rig)


def assert_loops(rig, last):
    clip = (found := track(rig, 1, last)).clip
    assert loops.mismatch(clip[np.array([0, -1])], found.space.figure.body) < 0.001
    seam, middle = seam_jitter(found)
    assert seam <= middle
    return found


@pytest.mark.parametrize(
    "course, last, arguments",
    [
        (courses.straight(1.35), 34, {}),
        (courses.straight(5), 121, {}),
        (courses.straight(5), 121, {"engine": "PFNN"}),
        (courses.circle(), 231, {"key_tolerance": 0.005}),
    ],
)
def test_a_walk_loops(rig, course, last, arguments):
    walk(last, course, loop=True, **arguments)
    assert assert_loops(rig, last).measures.good_walk


def test_key_poses_and_clips_loop(rig, walk_file):
    key(rig, {1: stand(), 25: crouch(), 50: Stance(arms_out=(80, 80))})
    with pytest.raises(RuntimeError, match="key pose on frame 50 is another"):
        bpy.ops.footfall.inbetween(loop=True, frame_end=50)
    bpy.ops.footfall.inbetween(loop=True, frame_end=80)
    assert norm(np.diff(assert_loops(rig, 80).joints[[0, -1]], axis=0)).max() < 1e-3
    bpy.ops.footfall.retarget(filepath=str(walk_file), loop=True)
    assert assert_loops(rig, round(rig.animation_data.action.frame_range[1])).measures.slide <= 4


def test_an_in_place_loop_ends_on_its_first_values(rig):
    walk(67, courses.straight(2.7), loop=True, root_motion="IN_PLACE")
    places = heads(rig, range(1, 68))
    assert norm(places[0] - places[-1]).max() < 1e-4 and np.abs(places[:, 0, 0, :2]).max() < 0.1


@pytest.mark.parametrize("kind", ["mannequin", "rigify", "dog"])
def test_root_motion_is_the_same_motion_and_survives_gltf(scene, tmp_path, kind):
    rig = MAKERS[kind]()
    names = [bone.name for bone in rig.data.bones if bone.use_deform and "twist" not in bone.name]
    walk(90, courses.s_curve(3) * track(rig, 1, 1).space.metre)
    frames, scene.frame_end = range(1, 91, 7), 90
    wanted = heads(rig, frames, names)[:, :, 0]
    walk(90, root_motion="ROOT")
    assert norm(heads(rig, frames, names)[:, :, 0] - wanted).max() < 0.002
    root = rig.matrix_world @ rig.pose.bones["root"].head if "root" in rig.pose.bones else rig.matrix_world.translation
    assert norm(np.array(root)[:2] - wanted[-1, 0, :2]) < 0.4 and abs(root.z) < 1e-4
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "walk.glb"), export_def_bones=False)
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    assert norm(heads(rigs.imported(tmp_path / "walk.glb"), frames, names)[:, :, 0] - wanted).max() < 0.01


def test_an_nla_strip_over_the_untouched_action(rig):
    key(rig, SHOT)
    original, action, blocks, plain = all_keys(rig), rig.animation_data.action, data_blocks(), joints(rig, 1, 110)
    bpy.ops.footfall.inbetween()
    wanted = joints(rig, 1, 110)
    bpy.ops.footfall.clear()
    for seed in (3, 0):
        bpy.ops.footfall.inbetween(output="NLA", seed=seed)
    below, above = (each.strips[0] for each in rig.animation_data.nla_tracks)
    assert below.action == action and rig.animation_data.action is None
    assert norm(joints(rig, 1, 110) - wanted).max() < 1e-4
    above.influence = 0
    assert norm(joints(rig, 1, 110) - plain).max() < 1e-4
    bpy.ops.footfall.inbetween()
    assert not rig.animation_data.nla_tracks and norm(joints(rig, 1, 110) - wanted).max() < 1e-4
    bpy.ops.footfall.clear()
    bpy.ops.footfall.inbetween(output="NLA")
    bpy.ops.footfall.fix_feet(output="NLA")
    assert len(rig.animation_data.nla_tracks) == 3
    bpy.ops.footfall.clear()
    bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), original)
    assert data_blocks() == blocks and not rig.animation_data.nla_tracks
