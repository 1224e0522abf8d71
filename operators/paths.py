"""Follow Path, and the buttons that make and time a path."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from ..motion.errors import FootfallError
from ..scene.jobs import Job, Outcome
from ..scene.settings import FACING_ITEMS
from .base import JobOperator, RigOperator
from .generate import OPTIONAL, GeneratorArguments, chosen_ground, engine_options, frame_range


def path_range(operator: RigOperator, context: bpy.types.Context) -> tuple[int, int]:
    """The scene's own range, at an end that nothing else limits."""
    start, end = frame_range(operator, context)
    return int(context.scene.frame_start if start == -float("inf") else start), int(
        context.scene.frame_end if end == float("inf") else end
    )


def named(name: str, what: str) -> bpy.types.Object:
    if name not in bpy.data.objects:
        raise FootfallError(f'There is no object called "{name}". Choose {what}.')
    return bpy.data.objects[name]


class FOOTFALL_OT_follow_path(JobOperator, GeneratorArguments):
    """Walk or run each selected character along its path, and bake that as keys"""

    bl_idname = "footfall.follow_path"
    bl_label = "Follow Path"

    curve: StringProperty(name="Path", description="The name of a curve, or of an animated object", options=OPTIONAL)
    facing: EnumProperty(name="Facing", items=FACING_ITEMS, options=OPTIONAL)
    look_at: StringProperty(name="Look At", description="The name of the object to face", options=OPTIONAL)
    standing_ends: BoolProperty(name="Start and Stop", options=OPTIONAL)
    use_actions: BoolProperty(name="Use Actions", options=OPTIONAL)
    action_filter: StringProperty(name="Containing", options=OPTIONAL)

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..scene import follow, route, styles

        others = [
            each for each in context.selected_objects if each.type == "ARMATURE" and each != rig and each.footfall.path
        ]
        actions = self.setting(context, "action_filter") if self.setting(context, "use_actions") else None
        cast, span = [], path_range(self, context)
        given = self.properties.is_property_set("style") or self.style_action
        for obj in [rig] if self.curve else [rig, *others]:
            guide = named(self.curve, "a curve or an animated object") if self.curve else obj.footfall.path
            if guide is None or guide == obj:
                raise FootfallError(
                    f'"{obj.name}" has no path. Press Add Path, or choose a curve or an animated object.'
                )
            facing, standing = (
                getattr(self if self.properties.is_property_set(name) else obj.footfall, name)
                for name in ("facing", "standing_ends")
            )
            look_at = named(self.look_at, "the object to face") if self.look_at else obj.footfall.look_at
            facing = "TRACK" if self.look_at and not self.properties.is_property_set("facing") else facing
            cast.append(
                follow.Orders(
                    obj,
                    route.Route(guide, facing, look_at, standing),
                    actions,
                    None if given else styles.keyed(guide, *span),
                )
            )
        options = engine_options(
            self, context, {name for each in cast if each.styles is not None for name in each.styles}
        )
        return follow.follow_path(cast, context.scene, *span, chosen_ground(self, context), options)


class FOOTFALL_OT_add_path(RigOperator):
    """Add a curve that leads away from the character, and make it the character's path"""

    bl_idname = "footfall.add_path"
    bl_label = "Add Path"

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..scene import paths

        return Outcome(f'Added "{paths.add(rig, context.scene, empty=False).name}"')


class FOOTFALL_OT_draw_path(RigOperator):
    """Draw the character's path in one stroke, seen from above"""

    bl_idname = "footfall.draw_path"
    bl_label = "Draw Path"

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..scene import paths

        activate(context, paths.add(rig, context.scene, empty=True))
        bpy.ops.object.mode_set(mode="EDIT")
        if context.area is not None and context.area.type == "VIEW_3D":
            bpy.ops.wm.tool_set_by_id(name="builtin.draw")
            context.space_data.region_3d.view_rotation = (1, 0, 0, 0)
        return Outcome("Draw the path in one stroke, then press Back to Character")


def owner_of(context: bpy.types.Context) -> bpy.types.Object | None:
    """The character whose path is the active object."""
    path = context.active_object
    return path and next(
        (each for each in context.view_layer.objects if each.type == "ARMATURE" and each.footfall.path == path), None
    )


def activate(context: bpy.types.Context, obj: bpy.types.Object) -> None:
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in context.selected_objects:
        other.select_set(False)
    obj.select_set(True)
    context.view_layer.objects.active = obj


class FOOTFALL_OT_leave_path(bpy.types.Operator):
    """Finish with the path, and select its character again"""

    bl_idname = "footfall.leave_path"
    bl_label = "Back to Character"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("The active object is no character's path")
        return owner_of(context) is not None

    def execute(self, context: bpy.types.Context) -> set[Any]:
        activate(context, owner_of(context))
        return {"FINISHED"}


class FOOTFALL_OT_be_here(RigOperator):
    """Key the timing, so that on this frame the character is at the point of its path nearest the 3D cursor"""

    bl_idname = "footfall.be_here"
    bl_label = "Be Here on This Frame"

    frame_start: IntProperty(options=OPTIONAL)
    frame_end: IntProperty(options=OPTIONAL)

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        import numpy as np

        from ..scene import paths

        scene = context.scene
        share = paths.be_here(
            rig.footfall.path, np.array(scene.cursor.location), scene.frame_current, *path_range(self, context)
        )
        return Outcome(f"Keyed {share:.0f}% of the path on frame {scene.frame_current}")


CLASSES = (
    FOOTFALL_OT_follow_path,
    FOOTFALL_OT_add_path,
    FOOTFALL_OT_draw_path,
    FOOTFALL_OT_leave_path,
    FOOTFALL_OT_be_here,
)
