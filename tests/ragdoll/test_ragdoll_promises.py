"""What the ragdoll keeps, restores and refuses."""

import bpy
import numpy as np
import pytest
from helpers import WALK, all_keys, assert_same_keys, data_blocks, heads, key

from footfall.benchmarks import courses
from footfall.benchmarks.ragdoll_scenes import Set
from footfall.keyframes import fcurves, records, stamps
from footfall.motion.arrays import norm
from footfall.motion.stances import crouch, stand
from footfall.panels import ragdoll as panel
from footfall.scene import convex
from footfall.scene.physics import colliders

POSES = {1: stand(), 25: crouch(), 60: stand(), 100: crouch()}


def run(start=1, end=60, **arguments):
    assert bpy.ops.footfall.ragdoll(frame_start=start, frame_end=end, **arguments) == {"FINISHED"}


def places(obj, frames):
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found.append(np.array(obj.matrix_world))
    return np.array(found)


@pytest.fixture
def space(rig):
    key(rig, POSES)
    return Set(rig, 2)


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "AXIS_ANGLE"])
@pytest.mark.parametrize("strength", [0, 1])
def test_frames_outside_the_range_keep_their_pose_and_clear_restores_every_key(rig, mode, strength):
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    key(rig, POSES)
    outside = [1, 5.5, 9, 10, 71, 71.5, 85, 100, 110]
    keys, poses, blocks = all_keys(rig), heads(rig, outside), data_blocks()
    run(10, 70, strength=strength)
    assert norm(heads(rig, outside) - poses).max() < 1e-3
    between = heads(rig, np.arange(10, 70, 0.5))
    assert norm(between[1:-1:2] - (between[:-2:2] + between[2::2]) / 2).max() < 0.04
    bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), keys)
    assert not rig.animation_data.action.keys() and data_blocks() == blocks


def test_a_second_run_starts_from_the_source_and_gives_the_same_bake(space):
    space.throw(0.6, 40, (0, 7))
    crate = bpy.data.objects["Crate"]
    run(end=200, colliders="Colliders")
    first, flight = all_keys(space.rig), all_keys(crate)
    run(20, 50, strength=0)
    assert not all_keys(crate)
    for _ in range(2):
        bpy.context.scene.frame_set(77)
        run(end=200, colliders="Colliders")
        assert_same_keys(all_keys(space.rig), first)
        assert_same_keys(all_keys(crate), flight)


def test_bakes_stack_and_survive_saving_renaming_and_moving_in_time(rig, tmp_path):
    key(rig, WALK)
    own = all_keys(rig)
    bpy.ops.footfall.inbetween()
    generated = all_keys(rig)
    run(1, 91, strength=0)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    rig = bpy.context.view_layer.objects.active
    rig.animation_data.action = rig.animation_data.action.copy()
    bone = rig.data.bones[2]
    name, bone.name = bone.name, "renamed"

    def shift(frames):
        for curve in fcurves.fcurves(rig).values():
            keys = fcurves.read(curve)
            for part in ("co", "handle_left", "handle_right"):
                keys[part][:, 0] += frames
            if frames < 0:
                stamps.seal(keys)  # to be compared with keys that were never moved
            fcurves.write(curve, keys)

    shift(16)
    bpy.ops.footfall.clear()
    shift(-16)
    bone.name = name
    assert_same_keys(all_keys(rig), generated)
    bpy.ops.footfall.clear()
    assert_same_keys(all_keys(rig), own)


def test_generating_again_takes_the_ragdoll_off_first(rig):
    key(rig, WALK)
    bpy.ops.footfall.inbetween()
    generated = all_keys(rig)
    run(20, 70, strength=0)
    bpy.ops.footfall.inbetween()
    assert_same_keys(all_keys(rig), generated)
    assert [bake.kind for bake in records.load(rig.animation_data.action).bakes] == ["inbetween"]


def test_clearing_part_of_it_and_an_edited_key(space):
    rig, keys = space.rig, all_keys(space.rig)
    run(1, 100, strength=0)
    bpy.ops.footfall.clear(frame_start=1, frame_end=40)
    address = next(each for each in keys if each[0].endswith("location"))
    assert all_keys(rig)[address]["co"][:3, 0].tolist() == [1, 25, 41]
    fcurves.fcurves(rig)[address].keyframe_points[6].co.y += 0.5
    bpy.ops.footfall.clear()
    assert all_keys(rig)[address]["co"][:, 0].tolist() == [1, 25, 45, 60, 100]


def test_a_rig_with_no_animation_can_be_dropped_and_cleared(rig):
    blocks = data_blocks()
    run(strength=0)
    run(strength=0)
    assert heads(rig, [60])[..., 2].max() < 0.6
    bpy.ops.footfall.clear()
    assert data_blocks() == blocks and heads(rig, [60])[..., 2].max() > 1.5


def test_an_active_rigid_body_is_thrown_by_its_keys_and_given_back(space):
    crate = space.box("Crate", (3, 3, 1), (0.3, 0.4, 0.5))
    crate.parent = bpy.data.objects.new("Parent", None)
    crate.parent.rotation_euler, crate.parent.scale = (0, 0, np.pi), (2, 2, 2)
    bpy.context.scene.collection.objects.link(crate.parent)
    space.move(crate, {0: (3, 3, 1), 1 / 3: (3.5, 3, 1)})
    with bpy.context.temp_override(object=crate, active_object=crate):
        bpy.ops.rigidbody.object_add()
    for frame, animated in ((1, True), (11, False)):
        crate.rigid_body.kinematic = animated
        crate.keyframe_insert("rigid_body.kinematic", frame=frame)
    keys, before = all_keys(crate), places(crate, [1, 6])
    for _ in range(2):
        run(colliders="Colliders")
        after = places(crate, [1, 6, 21])
        np.testing.assert_allclose(after[:2], before, atol=1e-4)
        np.testing.assert_allclose(after[2, :3, 3], (-8, -6, 2 - 9.81 / 18), atol=0.04)
    crate.name = "Renamed"
    bpy.ops.footfall.clear()
    assert crate.rigid_body.type == "ACTIVE"
    assert_same_keys(all_keys(crate), keys)


def test_names_are_data(space):
    name = '"/><geom size="9"/> & é\\'
    space.rig.name = space.rig.data.bones[1].name = space.collection.name = name
    crate = space.throw(0.5, 70, (0, 9))
    crate.name = name + "<"
    run(colliders=name)
    assert records.load(space.rig.animation_data.action).bakes[0].arguments["events"][0]["collider"] == crate.name


def flat(space):
    space.box("Sheet", (0, -2, 1), (2, 0, 2))


def dense(space):
    mesh, count = space.box("Dense", (0, -2, 1), (1, 1, 1)).data, 1_000_000
    mesh.loops.add(3 * count)
    mesh.loops.foreach_set("vertex_index", np.r_[[0, 1, 3, 2] * 6, np.tile([0, 1, 2], count)].astype(np.int32))
    mesh.polygons.add(count)
    mesh.polygons.foreach_set("loop_start", np.r_[np.arange(6) * 4, 24 + np.arange(count) * 3].astype(np.int32))


def crushing(space):
    space.move(space.box("Press", (0, 0, 0), (6, 6, 1)), {0: (0, 0, 3), 1: (0, 0, 0.3)})


def cyclic(space):
    next(iter(fcurves.fcurves(space.rig).values())).modifiers.new("CYCLES")


@pytest.mark.parametrize(
    "spoil, arguments, message",
    [
        (lambda space: space.box("Block", (0, 0, 1), (3, 3, 3)), {}, 'inside the collider "Block" on frame 1'),
        (lambda space: space.box("Post", (0.1, 0, 0.4), (0.3, 0.3, 0.2)), {}, 'inside the collider "Post" on frame 1'),
        (flat, {}, '"Sheet" has no volume on frame 1'),
        (dense, {}, '"Dense" has 1,000,012 triangles on frame 1'),
        (crushing, {}, r'diverged on frame \d+, at "Press"'),
        (lambda space: space.throw(1, 5, (0, 500)), {}, '"Crate" is thrown too fast'),
        (cyclic, {}, "has a modifier"),
        (lambda space: None, {"colliders": "Nothing"}, 'no collection called "Nothing"'),
        (lambda space: None, {"end": 2}, "too short"),
        (lambda space: None, {"end": 30_000}, "over 10 minutes"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(space, spoil, arguments, message):
    spoil(space)
    keys, blocks = [all_keys(each) for each in bpy.data.objects], data_blocks()
    with pytest.raises(RuntimeError, match=message):
        run(**{"colliders": "Colliders"} | arguments)
    for each, before in zip(bpy.data.objects, keys):
        assert_same_keys(all_keys(each), before)
    assert data_blocks() == blocks and not space.rig.animation_data.action.keys()


def test_a_collider_keyed_out_of_the_world_leaves_no_log_file(space, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    space.move(space.box("Block", (2, 0, 1), (1, 1, 1)), {0: (2, 0, 1), 1: (1e12, 0, 1)})
    run(colliders="Colliders")
    assert not any(tmp_path.iterdir())


def test_concave_meshes_are_cut_into_few_solids_that_fit(space):
    steps = courses.add_ground(courses.stairs)
    bpy.ops.mesh.primitive_torus_add()
    ring = bpy.context.object
    meshes = colliders.meshes([steps, ring], [])
    pieces, _, lost = convex.solids(meshes[steps])
    assert len(pieces) < 60 and not lost
    assert abs(max(each[:, 2].max() for each in pieces) - 1.28) < 0.002
    corners = np.concatenate(convex.solids(meshes[ring])[0])
    assert norm(corners[:, :2]).min() > 0.74  # the hole stays open


def test_the_overlay_outlines_the_body_and_the_colliders(space):
    space.box("Block", (2, 0, 0.5), (1, 1, 1))
    settings = bpy.context.scene.footfall_ragdoll
    settings.colliders = space.collection
    bpy.context.scene.frame_set(25)
    assert not panel.shapes(bpy.context)
    settings.show_shapes = True
    panel.refresh()
    (body, _), (block, _) = panel.shapes(bpy.context)
    assert abs(body[:, 2].min()) < 0.02 and 1.1 < body[:, 2].max() < 1.45
    assert len(block) == 24
    np.testing.assert_allclose(np.abs(block - (2, 0, 0.5)), 0.5, atol=1e-3)
