"""Routes round the set and other characters, stairs, gazes, and clips as beats."""

import bpy
import numpy as np
import pytest
from helpers import boxes, key, key_count, places, walk

from footfall.benchmarks import rooms
from footfall.benchmarks.measure import track
from footfall.benchmarks.skin import Skin
from footfall.keyframes import records
from footfall.motion.stances import Stance, stand
from footfall.samples import mannequin

ops = bpy.ops.footfall


def hips(rig, last):
    return places(rig, range(1, last + 1), ["hips"])[:, 0]


def wall(gap_at=1.5, gap=0.85):
    return boxes("Wall", ((-12, -2.1, 0), (gap_at - gap / 2, -2, 2.4)), ((gap_at + gap / 2, -2.1, 0), (12, -2, 2.4)))


def test_a_walk_goes_through_the_doorway_facing_its_way(rig, scene):
    key(rig, {1: stand(), 190: stand(y=-4)})
    found, scene.frame_end = wall(), 190
    ops.inbetween()
    assert rooms.deepest_in_shot(rig, [found])[0] < 0.01
    walked = track(rig, 1, 190)
    assert walked.measures.slide < 4 and walked.measures.jitter < 0.9
    steps, headings = (
        np.diff(walked.clip.root[::10, :2], axis=0),
        walked.space.figure.body.heading(walked.clip.poses)[5::10],
    )
    ahead = steps[:, 0] * np.sin(headings[: len(steps)]) - steps[:, 1] * np.cos(headings[: len(steps)])
    assert ahead.sum() > 0.9 * np.linalg.norm(steps, axis=1).sum()


@pytest.mark.parametrize("way", ["avoid", "hidden", "animated", "collection", "dome"])
def test_what_is_not_in_the_set_is_walked_through(rig, way):
    key(rig, {1: stand(), 120: stand(y=-4)})
    found = boxes("Cube", ((-1, -1, -1), (1, 1, 1))) if way == "dome" else wall()
    found.hide_set(way == "hidden")
    if way == "animated":
        found.keyframe_insert("location", frame=1)
    ops.inbetween(avoid=way != "avoid", obstacles=bpy.data.collections.new("Set").name if way == "collection" else "")
    assert np.abs(hips(rig, 120)[:, 0]).max() < 0.3


@pytest.mark.parametrize(
    ("gap", "last", "words"), [(0.2, 200, 'no way past "Wall"'), (0.9, 45, 'round "Wall". Give it \\d+ frames')]
)
def test_no_way_or_no_time_names_the_obstacle(rig, gap, last, words):
    key(rig, {1: stand(), last: stand(y=-3.2)})
    wall(gap_at=2.5, gap=gap)
    before = key_count(rig)
    with pytest.raises(RuntimeError, match=words):
        ops.inbetween()
    assert key_count(rig) == before


def test_a_drawn_path_is_obeyed_with_a_warning(rig, capfd):
    wall()
    walk(120, np.array([(0, 0), (0, -2), (0, -4.0)]))
    assert np.abs(hips(rig, 120)[:, 0]).max() < 0.15 and 'goes through "Wall"' in capfd.readouterr().out


def test_a_selected_character_is_walked_round(rig):
    other = mannequin.add(bpy.context, "Other")
    key(other, {1: stand(y=-5, heading=180), 160: stand(heading=180)})
    ops.inbetween()
    key(rig, {1: stand(), 160: stand(y=-5)})
    bpy.context.view_layer.objects.active = rig
    ops.inbetween()
    assert np.linalg.norm(hips(rig, 160) - hips(other, 160), axis=1).min() > 0.5


@pytest.mark.parametrize(
    ("rise", "last", "job", "treads"),
    [
        (0.17, 260, "keys", 10),
        (-0.17, 260, "keys", 10),
        (0.18, 200, "path", 10),
        (-0.18, 200, "path", 10),
        (0.17, 80, "path", 5),
    ],
)
def test_stairs_are_taken_tread_by_tread_with_no_toe_in_a_step(rig, scene, rise, last, job, treads):
    edges = np.array([-1, *(1.2 + 0.28 * np.arange(10)), 7])
    steps = [((-1, -far, -3), (1, -near, rise * number)) for number, (near, far) in enumerate(zip(edges, edges[1:]))]
    boxes("Ground", *steps)
    if job == "path":
        walk(last, np.array([(0, 0), (0, -2), (0, -5.2)]), ground="Ground")
    else:
        key(rig, {1: stand(), last: Stance(y=-5.2, rise=10 * rise)})
        ops.inbetween(ground="Ground")
    used = {round(each["place"][2] / rise) for each in records.shown(rig)[0].footprints} - {0}
    assert treads <= len(used) <= treads + 1
    skin, deepest = Skin(rig), 0.0
    for frame in range(1, last, 2):
        scene.frame_set(frame)
        points = skin.points()
        past = np.maximum(edges[:-1] + points[:, 1:2], -points[:, 1:2] - edges[1:]).clip(0)
        deepest = max(deepest, np.hypot(past, (points[:, 2:] - rise * np.arange(11)).clip(max=0)).min(1).max())
    assert deepest < 0.02


def facing(rig, name, frame):
    bpy.context.scene.frame_set(frame)
    bone = rig.pose.bones[name]
    return np.array(bone.matrix.to_3x3() @ bone.bone.matrix_local.to_3x3().inverted()) @ (0, -1, 0), np.array(bone.head)


def test_a_gaze_is_shared_by_eyes_head_and_chest_and_leaves_the_walk(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    for side, x in (("L", 0.03), ("R", -0.03)):
        eye, head = rig.data.edit_bones.new(f"eye.{side}"), rig.data.edit_bones["head"]
        eye.head, eye.tail, eye.parent = (x, -0.07, head.head.z + 0.08), (x, -0.1, head.head.z + 0.08), head
    bpy.ops.object.mode_set(mode="OBJECT")
    way = np.array([(0, 0), (0, -2), (0, -5.0)])
    walk(140, way)
    feet = places(rig, range(1, 141), ["hips", "foot.L", "foot.R"])
    target = boxes("Bird", ((-0.1,) * 3, (0.1,) * 3), place=(4, -4, 2.5))
    ops.add_gaze(target="Bird", frame_start=50, frame_end=90)
    walk(140, way)
    assert np.abs(places(rig, range(1, 141), ["hips", "foot.L", "foot.R"]) - feet).max() < 1e-3
    angles = []
    for name in ("eye.L", "head", "chest", "hips"):
        ahead, place = facing(rig, name, 70)
        angles.append(
            np.degrees(
                np.arccos(
                    ahead @ (np.subtract(target.location, place)) / np.linalg.norm(np.subtract(target.location, place))
                )
            )
        )
    assert angles == sorted(angles) and angles[0] < 4 and angles[1] < 15
    assert abs(facing(rig, "head", 125)[0][0]) < 0.4


def test_a_clip_is_reached_played_and_left(rig):
    key(rig, {1: stand(), 16: Stance(arms_out=(10, 140), elbows=(12, 35)), 31: stand()})
    clip, played = rig.animation_data.action, places(rig, range(1, 32))
    clip.name, clip.use_fake_user, rig.animation_data.action = "Wave", True, None
    key(rig, {1: stand(), 220: stand(x=2, y=-4)})
    ops.add_action(action="Wave", frame=100, location=(0, -2.5, 0))
    ops.inbetween()
    assert np.abs(places(rig, range(100, 131)) - played - (0, -2.5, 0)).max() < 0.002
    seams = [np.linalg.norm(np.diff(places(rig, range(at - 5, at + 6)), 2, axis=0), axis=-1).max() for at in (100, 130)]
    assert max(seams) < 0.03 and track(rig, 1, 220).measures.slide < 4
