"""Follow Path, and the buttons that make and time a path."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..jobs.job import Job, Outcome
from ..motion.errors import FootfallError
from ..properties.settings import FACING_ITEMS
from .arguments import OPTIONAL, GeneratorArguments, RangeArguments, generator_recipe, scene_range
from .base import JobOperator, RigOperator


class FOOTFALL_OT_follow_path(GeneratorArguments, JobOperator):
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
        from ..jobs import follow_path

        others = [
            each for each in context.selected_objects if each.type == "ARMATURE" and each != rig and each.footfall.path
        ]
        actions = self.setting(context, "action_filter") if self.setting(context, "use_actions") else None
        (start, end), given = scene_range(self, context), self.properties.is_property_set
        shared, cast = replace(generator_recipe(self, context), start=start, end=end, actions=actions), []
        for obj in [rig] if self.curve else [rig, *others]:
            own = obj.footfall
            recipe = replace(
                shared,
                curve=self.curve or (own.path.name if own.path else ""),
                facing=self.facing if given("facing") else "TRACK" if self.look_at else own.facing,
                look_at=self.look_at or (own.look_at.name if own.look_at else ""),
                standing_ends=self.standing_ends
                if given("standing_ends")
                else own.standing_ends and not shared.delivery.loop,
            )
            cast.append((obj, recipe))
        return follow_path.follow_path(cast, context.scene)


class FOOTFALL_OT_add_path(RigOperator):
    """Add a curve that leads away from the character, and make it the character's path"""

    bl_idname = "footfall.add_path"
    bl_label = "Add Path"

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..scene.following import path_objects

        return Outcome(f'Added "{path_objects.add(rig, context.scene, empty=False).name}"')


class FOOTFALL_OT_draw_path(RigOperator):
    """Draw the character's path in one stroke, seen from above"""

    bl_idname = "footfall.draw_path"
    bl_label = "Draw Path"

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..scene.following import path_objects

        activate(context, path_objects.add(rig, context.scene, empty=True))
        bpy.ops.object.mode_set(mode="EDIT")
        if context.area is not None and context.area.type == "VIEW_3D":
            bpy.ops.wm.tool_set_by_id(name="builtin.draw")
            context.space_data.region_3d.view_rotation = (1, 0, 0, 0)
        return Outcome("Draw the path in one stroke, then press Back to Character")


class FOOTFALL_OT_key_style(RigOperator):
    """Key the Style that is chosen under Performance on the path, from this frame on"""

    bl_idname = "footfall.key_style"
    bl_label = "Key Style Here"

    remove: BoolProperty(name="Remove", description="Take every style off the path", options={"SKIP_SAVE", "HIDDEN"})

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..scene.following import styles

        if (path := rig.footfall.path) is None or not path.is_editable:
            raise FootfallError(f'"{rig.name}" has no path that can be keyed. Add one.')
        if self.remove:
            styles.remove(path)
            return Outcome(f'"{path.name}" has no style of its own now')
        path.footfall.style = context.scene.footfall.style
        path.keyframe_insert("footfall.style")
        return Outcome(f"Keyed the style on frame {context.scene.frame_current}")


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


class FOOTFALL_OT_be_here(RigOperator, RangeArguments):
    """Key the timing, so that on this frame the character is at the point of its path nearest the 3D cursor"""

    bl_idname = "footfall.be_here"
    bl_label = "Be Here on This Frame"

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        import numpy as np

        from ..scene.following import path_objects

        scene = context.scene
        share = path_objects.be_here(
            rig.footfall.path, np.array(scene.cursor.location), scene.frame_current, *scene_range(self, context)
        )
        return Outcome(f"Keyed {share:.0f}% of the path on frame {scene.frame_current}")


CLASSES = (
    FOOTFALL_OT_key_style,
    FOOTFALL_OT_follow_path,
    FOOTFALL_OT_add_path,
    FOOTFALL_OT_draw_path,
    FOOTFALL_OT_leave_path,
    FOOTFALL_OT_be_here,
)
