import shutil

import bpy
import numpy as np
import pytest
import rigs
from helpers import all_keys, assert_same_keys, data_blocks, heads, key

from footfall.benchmarks import courses, paths, posed_shots
from footfall.benchmarks.measure import track
from footfall.inference import dispatch
from footfall.inference.runtime import packs
from footfall.keyframes import fcurves, records
from footfall.motion import quat
from footfall.motion.arrays import norm
from footfall.motion.stances import crouch, stand
from footfall.motion.travel import path_timing
from footfall.panels import overlay
from footfall.properties import settings
from footfall.samples import mannequin
from footfall.scene.following import libraries
from footfall.scene.following import paths as route

S_CURVE = paths.LEVEL[4]
ENGINES = list(dispatch.ENGINES)


def follow(curve, last, **arguments):
    assert bpy.ops.footfall.follow_path(curve=curve.name, frame_start=1, frame_end=last, **arguments) == {"FINISHED"}
    return track(bpy.context.object, 1, last)


def headings(result):
    return np.degrees(quat.heading(result.clip.poses.rotations[:, 0]))


def test_the_menu_keeps_the_numbers_that_saved_files_hold():
    by_number = {item[3]: item[0] for item in settings.ENGINE_ITEMS}
    assert len(by_number) == 1 + len(ENGINES)
    assert [by_number[each] for each in range(7)] == "AUTO DIRECT MATCHING LEARNED_MATCHING PFNN BRICKS MANN".split()


@pytest.mark.parametrize("course", [*paths.LEVEL[::3], *paths.UNEVEN], ids=lambda each: f"{each.name} {each.speed}")
@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_walks_and_runs_well(rig, engine, course):
    run = paths.follow(rig, course, engine)
    jogs = engine == "BRICKS" and course.speed == 1.8 and run.measures.slide <= 35 and run.measures.jitter <= 3.5
    assert run.good or jogs, (run.measures, run.path_error, run.end_error)
    assert run.deepest < (4 if course.name == "stairs" else 1)


def test_matching_turns_a_brisk_corner_well_and_another_seed_turns_it_otherwise(rig):
    corner = next(each for each in paths.LEVEL if (each.name, each.speed) == ("corner", 1.8))
    first = paths.follow(rig, corner, "MATCHING")
    bpy.ops.footfall.clear()
    second = paths.follow(rig, corner, "MATCHING", seed=1)
    assert first.good and second.good
    assert norm(first.track.joints - second.track.joints).max() > 0.1


@pytest.mark.parametrize("seed", [2, 4])
def test_the_hips_come_down_for_a_foot_that_skips_a_tread(rig, seed):
    assert paths.follow(rig, paths.UNEVEN[1], "BRICKS", seed=seed).deepest < 1


@pytest.mark.parametrize("course", paths.LEVEL, ids=lambda each: f"{each.name} {each.speed}")
def test_auto_is_good_on_every_course(rig, course):
    run = paths.follow(rig, course, "AUTO")
    assert run.good, (run.measures, run.path_error, run.end_error)


@pytest.mark.parametrize("engine", ENGINES)
def test_rigify(scene, engine):
    assert paths.follow(rigs.rigify(), S_CURVE, engine).good


@pytest.mark.parametrize("engine", ENGINES)
def test_a_cartoon_at_24_frames_a_second(scene, shared, engine):
    rig = rigs.imported(shared / "rigs/godette.vrm")
    scene.render.fps = 24
    run = paths.follow(rig, S_CURVE, engine)
    assert run.good, run.measures


@pytest.mark.parametrize("kind", ["bezier_curve", "bezier_circle", "nurbs_path", "nurbs_circle"])
def test_any_spline_under_any_transform(scene, kind):
    getattr(bpy.ops.curve, f"primitive_{kind}_add")(location=(3, 1, 5), rotation=(0.2, 0, 1))
    curve = bpy.context.object
    curve.scale, curve.data.bevel_depth = (2, -1.6, 1), 0.1
    mannequin.add(bpy.context)
    points = route.curve_points(curve)[:, :2]
    result = follow(curve, int(path_timing.lengths_along(points)[-1] * 30))
    assert result.measures.good_walk
    assert norm(result.joints[[0, -1], 0, :2] - points[[0, -1]]).max() < 0.2
    if kind.startswith("bezier"):
        assert norm(points[0] - (curve.matrix_world @ curve.data.splines[0].bezier_points[0].co)[:2]) < 1e-5


def test_a_stop_is_a_real_stand(rig):
    result = paths.follow(rig, paths.LEVEL[7], "AUTO").track
    waiting = result.soles[168:188]
    assert norm(waiting - waiting[0]).max() < 0.03 and waiting[..., 2].min(1).max() < 0.01


def waiting_walk(percent_crept=0):
    """Six metres, with ten seconds at rest half way: from frame 150 to 450."""
    curve = courses.add_curve(courses.straight(6))
    courses.key_timing(curve, {1: 0, 150: 50, 450: 50 + percent_crept, 600: 100})
    return curve


@pytest.mark.parametrize("engine", ["DIRECT", "BRICKS"])
@pytest.mark.parametrize("percent_crept", [0, 10])
def test_a_long_wait_is_spent_upright(rig, engine, percent_crept):
    result = follow(waiting_walk(percent_crept), 600, engine=engine)
    hips = result.clip.root[:, 2]
    assert hips[170:430].min() > hips[0] - 0.05 and result.measures.slide < 4


@pytest.mark.parametrize("frames", [40, 100, 220])
def test_a_turn_on_the_spot_is_stepped_upright_at_any_pace(scene, rig, frames):
    guide = bpy.data.objects.new("Guide", None)
    scene.collection.objects.link(guide)
    for frame, ahead, turn in ((1, 0, 0), (120, -3.5, 0), (120 + frames, -3.5, 1.6)):
        guide.location.y, guide.rotation_euler.z = ahead, turn
        guide.keyframe_insert("location", frame=frame)
        guide.keyframe_insert("rotation_euler", frame=frame)
    hips = follow(guide, 130 + frames).clip.root[:, 2]
    assert hips[120:].min() > hips[0] - 0.06 and posed_shots.steps(track(rig, 120, 130 + frames)) >= 2


def test_a_long_wait_breathes_on_planted_feet(rig):
    result = follow(waiting_walk(), 600)
    head = result.clip.poses.positions[180:420, result.clip.skeleton.index("head")]
    assert 0.005 < norm(np.ptp(head, axis=0)) < 0.15 and np.ptp(result.soles[180:420], axis=0).max() < 0.003


def test_a_wait_between_two_keyed_poses_is_the_animators(rig):
    key(rig, {200: crouch(y=-3), 400: crouch(y=-3)})
    result = follow(waiting_walk(), 600)
    hips = result.clip.root[:, 2]
    assert np.abs(hips[200:400] - hips[199]).max() < 0.05 and hips[199] < hips[0] - 0.15
    assert (
        np.abs(headings(result)).max() < 25
    )  # the crouch's hips are behind the wait, which is no reason to turn round


def test_be_here_on_this_frame(scene, rig):
    rig.footfall.path = curve = courses.add_curve(courses.straight(8))
    scene.frame_end, scene.cursor.location = 240, (0.5, -2, 0)
    scene.frame_set(130)
    bpy.ops.footfall.be_here()
    bpy.ops.footfall.follow_path()
    hips = track(rig, 1, 240).joints[:, 0, :2]
    assert curve.footfall.progress == pytest.approx(25, abs=0.5)
    assert norm(hips[[129, -1]] - [[0, -2], [0, -8]]).max() < 0.15 and norm(hips[131] - hips[129]) > 0.03


@pytest.mark.parametrize(("facing", "degrees"), [("BACKWARD", 180), ("LEFT", 90), ("RIGHT", -90)])
def test_facing_backward_and_sideways(rig, facing, degrees):
    result = follow(courses.add_curve(courses.straight(4)), 180, facing=facing)
    assert np.abs(np.degrees(quat.wrap(np.radians(headings(result) - degrees)))).mean() < 25
    assert result.measures.slide <= 4 and posed_shots.steps(result) >= 6


def test_facing_an_object(scene, rig):
    target = bpy.data.objects.new("Target", None)
    target.location = (3, -3, 1)
    scene.collection.objects.link(target)
    result = follow(courses.add_curve(courses.straight(6)), 260, look_at="Target")
    assert headings(result)[[5, 130, 255]] == pytest.approx([45, 90, 135], abs=25)


def test_an_animated_object_gives_velocity_and_heading(scene, rig):
    guide = bpy.data.objects.new("Guide", None)
    scene.collection.objects.link(guide)
    for frame, ahead, turn in ((1, 0, 0), (120, -3.5, 0), (190, -3.5, 2.0)):
        guide.location.y, guide.rotation_euler.z = ahead, turn
        guide.keyframe_insert("location", frame=frame)
        guide.keyframe_insert("rotation_euler", frame=frame)
    result = follow(guide, 200)
    assert result.joints[-1, 0, 1] == pytest.approx(-3.5, abs=0.15) and headings(result)[-1] == pytest.approx(
        115, abs=20
    )
    assert result.measures.slide <= 4 and posed_shots.steps(track(rig, 125, 200)) >= 2


def test_moving_ends(rig):
    result = follow(courses.add_curve(courses.straight(6)), 150, standing_ends=False)
    assert norm(np.diff(result.joints[:, 0, :2], axis=0)).min() * 30 > 0.8 and result.measures.good_walk


@pytest.mark.parametrize("engine", ENGINES)
def test_key_poses_inside_the_range_are_met(rig, engine):
    key(rig, {1: stand(), 130: crouch(x=0.2, y=-3)})
    before = heads(rig, [1, 130])
    result = follow(courses.add_curve(courses.straight(7)), 260, engine=engine)
    assert norm(heads(rig, [1, 130]) - before).max() < 1e-4
    assert result.measures.slide <= 4 and result.joints[-1, 0, 1] == pytest.approx(-7, abs=0.2)
    assert norm(np.diff(result.joints[:, 0], 2, axis=0)).max() < 0.025


def test_a_second_path_joins_the_first_and_clear_removes_both(rig):
    before = data_blocks()
    follow(first := courses.add_curve(courses.straight(5)), 120, standing_ends=False)
    walked = heads(rig, range(1, 121))
    second = courses.add_curve(np.array([[0, -5], [0, -7], [3, -9]]), "Second")
    bpy.ops.footfall.follow_path(curve=second.name, frame_start=120, frame_end=260)
    assert norm(heads(rig, range(1, 121)) - walked).max() < 1e-4
    result = track(rig, 1, 260)
    assert result.measures.good_walk and norm(np.diff(result.joints[110:130, 0], 2, axis=0)).max() < 0.015
    bpy.ops.footfall.clear()
    bpy.data.batch_remove([first.data, second.data])
    assert data_blocks() == before and rig.pose.bones["hips"].location.length == 0


def test_a_second_run_repeats_the_first(rig):
    curve = courses.add_curve(courses.corner(2))
    follow(curve, 120)
    first = all_keys(rig)
    follow(curve, 120, seed=1)
    follow(curve, 120)
    assert_same_keys(all_keys(rig), first)


def test_a_collection_of_ground_and_a_bridge_overhead(scene, rig):
    level = bpy.data.collections.new("Level")
    scene.collection.children.link(level)
    for name, height in (("Hills", courses.hills), ("Bridge", lambda x, y: 3 + 0 * x)):
        level.objects.link(courses.add_ground(height, name))
    result = follow(courses.add_curve(courses.straight(8)), 220, ground="Level")
    over = result.soles[..., 2] - courses.hills(result.soles[..., 0], result.soles[..., 1])
    assert np.median(np.abs(over.min(1))) < 0.005
    assert (over.reshape(-1, 2, 2).max(-1) < 0.005).any(1).mean() > 0.4  # heel and ball both: tilted to the slope


def test_inbetween_follows_the_ground(rig):
    def hill(x, y):
        return 0.3 * np.sin(np.pi * np.clip(-y / 4, 0, 1)) ** 2 + 0 * x

    key(rig, {1: stand(), 120: stand(y=-4)})
    bpy.ops.footfall.inbetween(ground=courses.add_ground(hill).name)
    soles = track(rig, 1, 120).soles
    assert np.abs((soles[..., 2] - hill(soles[..., 0], soles[..., 1])).min(1)).mean() < 0.005


def test_selected_characters_each_follow_their_own_path_or_none_does(scene, rig):
    other = mannequin.add(bpy.context)
    other.location.x = 3
    bpy.ops.footfall.add_path()
    rig.footfall.path = courses.add_curve(courses.straight(500))
    rig.select_set(True)
    with pytest.raises(RuntimeError, match="no one can run"):
        bpy.ops.footfall.follow_path()
    assert not bpy.data.actions
    rig.footfall.path = courses.add_curve(courses.straight(6))
    bpy.ops.footfall.follow_path()
    assert heads(rig, [250], ["hips"])[0, 0, 0, :2] == pytest.approx([0, -6], abs=0.2)
    assert heads(other, [250], ["hips"])[0, 0, 0, :2] == pytest.approx([4.2, -7], abs=0.2)


def test_the_overlay_shows_gaits_times_and_footprints(rig):
    result = follow(courses.add_curve(courses.straight(20)), 181)
    drawing = overlay.drawing(rig, 30)
    assert [text for text, _ in drawing.labels] == ["1", "31", "61", "91", "121", "151", "181"]
    assert {tuple(each) for each in overlay.GAIT_COLOURS[1:]} <= {tuple(each) for each in drawing.colours}
    for each in records.load(rig.animation_data.action).bakes[0].footprints:
        middle = result.soles[round((each["start"] + each["end"]) / 2) - 1].reshape(2, 2, 3)[each["foot"]].mean(0)
        assert norm(middle - each["place"]) < 0.08


def test_matching_a_folder_skips_bad_files_and_is_cached(rig, accad, tmp_path):
    folder = shutil.copytree(accad, tmp_path / "library")
    (folder / "broken.bvh").write_text("HIERARCHY")
    run = paths.follow(rig, S_CURVE, "AUTO", library=str(folder))
    assert records.load(rig.animation_data.action).bakes[0].arguments["engine"] == "MATCHING"
    assert run.good, run.measures
    caches = {path: path.stat().st_mtime_ns for path in libraries.cache_folder().iterdir()}
    paths.follow(rig, S_CURVE, "MATCHING", library=str(folder))
    assert {path: path.stat().st_mtime_ns for path in libraries.cache_folder().iterdir()} == caches


def test_matching_the_files_own_actions(rig):
    follow(courses.add_curve(courses.s_curve(14)), 360, engine="PFNN")
    rig.animation_data.action.use_fake_user, rig.animation_data.action = True, None
    rig.pose.bones["hips"].location = (0, 0, 0)
    assert follow(courses.add_curve(courses.straight(6)), 160, use_actions=True).measures.good_walk


def test_a_pack_as_the_library_chooses_its_engine(rig):
    follow(courses.add_curve(courses.straight(3)), 90, library=str(packs.SHIPPED / "learned_matching"))
    assert records.load(rig.animation_data.action).bakes[0].arguments["engine"] == "LEARNED_MATCHING"


def test_bad_input_is_named_and_changes_nothing(scene, rig, tmp_path):
    good, far, empty, point, two = (
        courses.add_curve(points) for points in (courses.straight(4), courses.straight(60), *[np.zeros((2, 2))] * 3)
    )
    empty.data.splines.clear()
    two.data.splines.new("POLY")
    island = courses.add_ground(courses.hills)
    island.location.y = 11
    (tmp_path / "broken.bvh").write_text("HIERARCHY")
    before = data_blocks()
    for arguments, message in [
        ({"curve": ""}, "has no path"),
        ({"curve": "Nothing"}, 'no object called "Nothing"'),
        ({"curve": empty.name}, "is empty"),
        ({"curve": point.name}, "has no length"),
        ({"curve": two.name}, "has 2 splines"),
        ({"curve": island.name}, "is not a curve, and does not move"),
        ({"curve": far.name}, "no one can run that. Give it 36[01] frames"),
        ({"ground": island.name}, r"no ground .* above or below it on frame \d+"),
        ({"ground": good.name}, "has no faces"),
        ({"ground": "Nothing"}, "no object or collection"),
        ({"library": str(tmp_path)}, "no usable clip.*broken.bvh, line 1"),
        ({"library": str(tmp_path / "absent")}, "is not a folder"),
        ({"facing": "TRACK"}, "Choose the object to look at"),
        ({"frame_end": 2}, "too short"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.footfall.follow_path(**{"curve": good.name, "frame_start": 1, "frame_end": 120} | arguments)
    assert data_blocks() == before and not fcurves.fcurves(rig)


def test_a_key_pose_far_from_the_path_is_named(rig):
    key(rig, {40: stand(x=6)})
    with pytest.raises(RuntimeError, match="key pose on frame 40"):
        follow(courses.add_curve(courses.straight(4)), 120)


def test_a_path_engine_cannot_inbetween(rig):
    key(rig, {1: stand(), 30: crouch()})
    with pytest.raises(RuntimeError, match="PFNN engine cannot in-between"):
        bpy.ops.footfall.inbetween(engine="PFNN")


def test_clear_keeps_an_action_that_the_animator_made(rig):
    rig.animation_data_create().action = bpy.data.actions.new("Mine")
    follow(courses.add_curve(courses.straight(2)), 60)
    bpy.ops.footfall.clear()
    assert rig.animation_data.action.name == "Mine" and not fcurves.fcurves(rig)
