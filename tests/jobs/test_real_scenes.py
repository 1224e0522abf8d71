"""Every operator gives the same motion, and leaves the scene as it found it, in scenes as people really keep them."""

import addon_utils
import bpy
import numpy as np
import pytest
from helpers import WALK, all_keys, assert_same_keys, data_blocks, key

from footfall.benchmarks import courses
from footfall.benchmarks.measure import track
from footfall.keyframes import bake, fcurves, nla
from footfall.motion.arrays import norm
from footfall.samples import mannequin

JOBS = ("inbetween", "follow_path", "retarget", "fix_feet", "ragdoll")
IMPORTERS = ("io_anim_bvh", "io_scene_fbx", "io_scene_gltf2")
_clean = {}


@pytest.fixture(autouse=True)
def _importers_come_back():
    yield
    for name in IMPORTERS:
        addon_utils.enable(name)


def each_key(rig, change):
    for address, curve in fcurves.fcurves(rig).items():
        change(address[0], keys := fcurves.read(curve))
        fcurves.write(curve, keys)


def shift(rig, frames, scale=1.0):
    def move(_, keys):
        for name in ("co", "handle_left", "handle_right"):
            keys[name][:, 0] = (keys[name][:, 0] - 1) * scale + 1 + frames

    each_key(rig, move)


def pushed(rig, start=1):
    animation = rig.animation_data
    strip = animation.nla_tracks.new().strips.new("Mine", start, animation.action)
    animation.action = None
    return strip


def busy(rig):
    other = courses.add_curve(courses.straight(), "Other")
    other.select_set(True)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    bpy.context.scene.frame_set(17, subframe=0.5)
    bpy.data.actions.new("Spare").use_fake_user = True
    for name in IMPORTERS:
        addon_utils.disable(name)


def tweaked(rig):
    shift(rig, 500)
    nla.tweak(rig, pushed(rig))


def tracks_below(rig):
    action = rig.animation_data.action
    rig.animation_data.action = action.copy()
    each_key(rig, lambda path, keys: keys["co"].__imul__((1, -1 if "location" in path else 1)))
    pushed(rig)
    rig.animation_data.action = action


def shared(rig):
    twin = rig.copy()
    bpy.context.scene.collection.objects.link(twin)
    twin.select_set(False)


def blocked(rig):
    def block(path, keys):
        keys["interpolation"] = fcurves.CONSTANT
        for name in ("co", "handle_left", "handle_right") if "quaternion" in path else ():
            keys[name][1, 1] *= -1

    each_key(rig, block)


def locked(rig):
    rig.pose.bones["head"].keyframe_insert("scale", frame=40)
    for (path, _), curve in fcurves.fcurves(rig).items():
        curve.lock, curve.mute = True, path.endswith("scale")
    for bone in rig.pose.bones:
        bone.lock_scale, bone.lock_location = [True] * 3, [bone.parent is not None] * 3


def far_and_scaled(rig):
    rig.location, rig.scale = (900, -700, 30), [100] * 3
    bpy.context.scene.unit_settings.scale_length = 0.01
    for frame in (1, 91):
        rig.keyframe_insert("location", frame=frame)


def named(rig):
    rig.name, rig.animation_data.action.name = 'Zoë "the" \\rig', "l'été"
    for bone in rig.data.bones:
        bone.name = f'{bone.name} "é"]'


def early(rig):
    shift(rig, -200)


def rate(fps, base):
    def change(rig):
        bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = fps, base
        shift(rig, 0, fps / 30)

    return change


def overridden(rig, folder):
    bpy.data.libraries.write(str(folder / "library.blend"), {rig, *rig.children})
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    with bpy.data.libraries.load(str(folder / "library.blend"), link=True) as (inside, linked):
        linked.objects = inside.objects
    scene, original = bpy.context.scene, next(each for each in linked.objects if each.type == "ARMATURE")
    for each in linked.objects:
        scene.collection.objects.link(each)  # Blender 5.3 overrides only what is in the scene
    local = original.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
    for each in (
        one
        for one in linked.objects
        if one.name in scene.collection.objects.keys() and one in scene.collection.objects[:]
    ):
        scene.collection.objects.unlink(each)
    bpy.context.view_layer.objects.active = local


SCENES = {
    each.__name__: each
    for each in (busy, tweaked, tracks_below, shared, blocked, locked, far_and_scaled, named, early, overridden)
}
SCENES |= {"24": rate(24, 1), "29.97": rate(30, 1.001), "60": rate(60, 1), "XYZ": None, "AXIS_ANGLE": None}


def state(rig):
    scene, animation = bpy.context.scene, rig.animation_data
    return (
        rig.mode,
        scene.frame_current_final,
        bpy.context.selected_objects,
        animation.use_tweak_mode,
        [bone.rotation_mode for bone in rig.pose.bones],
        [(curve.lock, curve.mute) for curve in fcurves.fcurves(rig).values() if curve.lock][:1],
        [addon_utils.check(name)[1] for name in ("io_anim_bvh", "io_scene_fbx")],
    )


def run(job, name, walk_file, folder):
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps, rig = 30, mannequin.add(bpy.context)
    scene.footfall.life = 0  # its noise is tied to the scene's frames
    for bone in rig.pose.bones if name in ("XYZ", "AXIS_ANGLE") else ():
        bone.rotation_mode = name
    key(rig, WALK)
    if change := SCENES.get(name):
        change(rig, folder) if name == "overridden" else change(rig)
    rig = bpy.context.view_layer.objects.active
    bpy.context.view_layer.update()
    first = -199 if name == "early" else 1
    last, space = first + 3 * scene.render.fps, track(rig, first, first).space
    courses.add_curve(space.to_world(np.array([[0, 0, 0], [0.4, -1.5, 0], [0, -3, 0]]))[:, :2])
    twins = [(each, all_keys(each)) for each in scene.objects if each.type == "ARMATURE" and each != rig]
    before, keys, blocks = state(rig), all_keys(rig), data_blocks()
    if job in ("inbetween", "fix_feet", "ragdoll"):
        bpy.ops.footfall.inbetween()
    if job == "retarget":
        bpy.ops.footfall.retarget(filepath=str(walk_file))
        first, last = 1, last + 1 - first
    elif job != "inbetween":
        getattr(bpy.ops.footfall, job)(
            frame_start=first, frame_end=last, **{"curve": "Course"} if job == "follow_path" else {}
        )
    assert state(rig)[: 5 if job == "retarget" else None] == before[: 5 if job == "retarget" else None]
    found = track(rig, first, last + 0.1)
    for twin, own in twins:
        assert_same_keys(all_keys(twin), own)
    for _ in range(1 + (job in ("fix_feet", "ragdoll"))):
        bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), keys)
    assert state(rig) == before and (name in ("shared", "overridden") or data_blocks() == blocks)
    return found.joints - space.from_world(np.array(rig.matrix_world.translation)) * [1, 1, 0]


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("job", JOBS)
def test_the_same_motion_in_any_scene(scene, walk_file, tmp_path, job, name):
    if job not in _clean:
        _clean[job] = run(job, "", walk_file, tmp_path)
    misses = norm(run(job, name, walk_file, tmp_path) - _clean[job])
    resampled = name in ("24", "29.97", "60")
    assert misses.mean() < (0.03 if job == "ragdoll" else 0.005 if resampled else 0.001)


def test_an_override_keeps_its_map_and_path(rig, tmp_path):
    overridden(rig, tmp_path)
    bpy.ops.footfall.add_path()
    bpy.ops.footfall.follow_path(frame_start=1, frame_end=150)
    bpy.context.object.footfall_ragdoll.assist = 0.25
    bpy.context.object.override_library.operations_update()  # as each undo step does
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    rig = bpy.context.view_layer.objects.active
    assert rig.footfall.path and rig.footfall.roles["hips"].bone == "hips" and track(rig, 1, 150).measures.good_walk
    assert rig.footfall_ragdoll.assist == 0.25


def test_a_muted_curve_is_left_as_it_is(rig):
    key(rig, WALK)
    muted = [curve for (path, _), curve in fcurves.fcurves(rig).items() if '"head"' in path]
    muted[0].mute = True
    bpy.ops.footfall.inbetween()
    assert muted[0].mute and {len(curve.keyframe_points) for curve in muted} == {2}
    assert track(rig, 1, 91).measures.good_walk


@pytest.mark.parametrize("output", ["KEYS", "NLA"])
def test_a_run_that_fails_late_leaves_nothing(rig, monkeypatch, output):
    key(rig, WALK)
    bpy.ops.footfall.inbetween(output=output)
    keys, blocks = all_keys(rig), data_blocks()
    monkeypatch.setattr(bake, "splice", lambda *_: 1 / 0)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        bpy.ops.footfall.inbetween(output=output, seed=1)
    assert_same_keys(all_keys(rig), keys)
    assert data_blocks() == blocks
