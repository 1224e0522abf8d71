"""Make the objects that stand for proxies."""

import bpy
import numpy as np
from mathutils import Matrix, Quaternion

from ..character import armature, bone_map
from ..character.evaluator import Frames, stand_in
from ..character.space import MotionSpace, motion_space
from ..keyframes import fcurves
from ..motion import quat
from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..properties.settings import PART_ITEMS, VERSION
from . import proxies

SIZE = 0.06  # standard metres
LABELS = {name: label for name, label, _, _ in PART_ITEMS}


def space_on_frame(rig: bpy.types.Object, scene: bpy.types.Scene, frame: float) -> tuple[MotionSpace, Frames]:
    bone_map.require_two_legs(rig, "Proxies and smart objects are")
    with stand_in(rig, scene) as copy:
        sampled = copy.sample(np.array([frame]))
    return motion_space(bone_map.analyse(rig).figure, sampled, rig.name), sampled


def claim(obj: bpy.types.Object, rig: bpy.types.Object, scene: bpy.types.Scene, part: str, frame: int) -> None:
    own = obj.footfall.proxy
    own.version, own.rig, own.part, own.frame = VERSION, rig, part, frame
    obj.show_name = obj.show_in_front = obj.hide_render = True
    scene.collection.objects.link(obj)


def empty(name: str, shape: str, size: float) -> bpy.types.Object:
    obj = bpy.data.objects.new(name, None)
    obj.empty_display_type, obj.empty_display_size = shape, size
    return obj


def hang(obj: bpy.types.Object, prop: bpy.types.Object) -> None:
    """Parent it where it is now."""
    obj.parent, obj.matrix_parent_inverse, obj.footfall.proxy.prop = prop, prop.matrix_world.inverted_safe(), prop.name


def add(
    rig: bpy.types.Object, scene: bpy.types.Scene, part: str, frame: int, location: Array | None
) -> bpy.types.Object:
    """It starts as the part is on that frame, unless a `location` in the world is given."""
    if location is not None and not np.isfinite(location).all():
        raise FootfallError(f"The location of the proxy on frame {frame} is not a finite number. Correct it.")
    space, sampled = space_on_frame(rig, scene, frame)
    bones = space.figure.bone_poses(space.read(sampled))
    joint = space.figure.body.joint(part)
    here = space.to_world(bones.positions[0, joint] / space.figure.scale)
    if part == "BODY":
        obj = _ghost(rig, scene, sampled)
        obj.location = np.array(obj.location) + (0 if location is None else (location - here) * [1, 1, 0])
    else:
        obj = empty(f"{LABELS[part]} Proxy", "SPHERE", SIZE * space.metre)
        obj.location, obj.rotation_euler = (
            here if location is None else location,
            quat.to_euler(bones.rotations[0, joint], "XYZ"),
        )
    claim(obj, rig, scene, part, frame)
    return obj


def _ghost(rig: bpy.types.Object, scene: bpy.types.Scene, sampled: Frames) -> bpy.types.Object:
    """A copy of the rig in that pose, with a wireframe of its skin."""
    ghost = rig.copy()
    ghost.name, ghost.parent, ghost.footfall.path = f"{rig.name} Ghost", None, None
    ghost.matrix_parent_inverse, ghost.matrix_basis = Matrix(), Matrix(sampled.world[0].tolist())
    ghost.constraints.clear()
    if animation := ghost.animation_data:
        animation.action, animation.use_nla = None, False
    channels = sampled.rig.channels
    for name, rotation, location in zip(rig.data.bones.keys(), channels.rotations[0], channels.positions[0]):
        bone = ghost.pose.bones[name]
        bone.matrix_basis = Matrix.LocRotScale(location, Quaternion(rotation), bone.scale)
    for skin in armature.skinned_meshes(rig):
        copy = skin.copy()
        copy.animation_data_clear()
        copy.parent, copy.parent_type, copy.matrix_parent_inverse = ghost, "OBJECT", Matrix()
        copy.matrix_basis = rig.matrix_world.inverted_safe() @ skin.matrix_world
        copy.display_type, copy.hide_render, copy.hide_select = "WIRE", True, True
        for modifier in (each for each in copy.modifiers if each.type == "ARMATURE"):
            modifier.object = ghost
        scene.collection.objects.link(copy)
    return ghost


def remove(obj: bpy.types.Object) -> None:
    """With a socket's proxies, or a ghost's skin."""
    own = [each for each in obj.children if each.footfall.proxy.rig or (obj.type == "ARMATURE" and each.hide_select)]
    bpy.data.batch_remove([obj, *own])


def keep_here(obj: bpy.types.Object) -> None:
    """Forget a deleted prop."""
    obj.footfall.proxy.prop, obj.matrix_parent_inverse = "", Matrix()
    for constraint in [each for each in obj.constraints if each.type == "CHILD_OF" and each.target is None]:
        obj.constraints.remove(constraint)


def carry(obj: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Make the prop of a hand's proxy follow that hand afterwards, by a Child Of constraint with a keyed influence."""
    if obj.footfall.proxy.kind == "PICK_UP":  # generating the motion has keyed the prop already
        return
    hand = next((each for each in (*obj.children, obj) if each.footfall.proxy.part.startswith("HAND")), None)
    socket = hand and proxies.socket_of(hand)
    if hand is None or (prop := (socket or hand).parent) is None:
        raise FootfallError(f'"{obj.name}" is not a hand on a prop. Parent a hand\'s proxy to the prop first.')
    own = hand.footfall.proxy
    rig, part, frame = own.rig, own.part, own.frame + own.hold + (socket.footfall.proxy.frame if socket else 0)
    space, sampled = space_on_frame(rig, scene, frame)
    bone = space.figure.bones[(joint := space.figure.body.joint(part))]
    bone = bone if bone >= 0 else space.figure.bones[space.figure.skeleton.parents[joint]]
    pose = Matrix.LocRotScale(
        sampled.rig.poses.positions[0, bone],
        Quaternion(sampled.rig.poses.rotations[0, bone]),
        [sampled.rig.scales[0, bone]] * 3,
    )
    constraint = prop.constraints.get("Footfall Carry") or prop.constraints.new("CHILD_OF")
    constraint.name, constraint.target, constraint.subtarget = "Footfall Carry", rig, rig.data.bones[int(bone)].name
    constraint.inverse_matrix, constraint.set_inverse_pending = (
        (Matrix(sampled.world[0].tolist()) @ pose).inverted_safe(),
        False,
    )
    if old := fcurves.fcurves(prop).get((constraint.path_from_id("influence"), 0)):
        old.keyframe_points.clear()
    for influence, at in ((0.0, frame), (1.0, frame + 1)):
        constraint.influence = influence
        constraint.keyframe_insert("influence", frame=at)
