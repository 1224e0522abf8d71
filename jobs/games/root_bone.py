"""The Add Root Bone job."""

import bpy
import numpy as np

from ...character import bone_map
from ...character.character import read_character
from ...character.evaluator import stand_in
from ...motion.arrays import Y, norm
from ...motion.errors import FootfallError
from ...retarget.controls.rebase import root_bone
from ..job import Outcome

NAME = "root"
LENGTH = 0.4  # standard metres
NEAR_ORIGIN = 0.25  # the same; a rig that stands this near its origin has its root there


def add(obj: bpy.types.Object, context: bpy.types.Context) -> Outcome:
    """The bone has the armature's own axes, so the channels of the bones under it keep their meaning."""
    if not obj.data.is_editable or obj.data.override_library:
        raise FootfallError(f'The bones of "{obj.name}" are linked from a library. Add the root bone in that file.')
    if not obj.visible_get():
        raise FootfallError(f'"{obj.name}" is hidden, so its bones cannot be edited. Show it first.')
    mapped = bone_map.analyse(obj)
    with stand_in(obj, context.scene) as evaluator:
        character = read_character(evaluator, mapped, context.scene.frame_current)[0]
    if (root := root_bone(character.rig, character.controls)) is not None:
        raise FootfallError(f'"{obj.name}" already has a root bone, "{mapped.bones.names[root]}".')
    figure = mapped.figure
    head = figure.ground if norm(figure.ground) > NEAR_ORIGIN * figure.scale else np.zeros(3)
    mode, active = obj.mode, context.view_layer.objects.active
    context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        tops = [each for each in obj.data.edit_bones if each.parent is None]
        bone = obj.data.edit_bones.new(NAME)
        bone.head, bone.tail, bone.use_deform = head, head + Y * LENGTH * figure.scale, False
        for each in tops:
            each.use_connect, each.parent = False, bone
        name = bone.name
    finally:
        bpy.ops.object.mode_set(mode=mode)
        context.view_layer.objects.active = active
    bone_map.store(obj, bone_map.analyse(obj, roles=mapped.mapping.roles, is_animal=mapped.mapping.is_animal))
    return Outcome(f'Added the bone "{name}". Choose Root under Root Motion to put the travel on it')
