"""Work on motion that has been generated: footprints, updates, takes, pins and soft keys."""

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty

from ..jobs.job import Job, Outcome
from ..motion.errors import FootfallError
from .base import JobOperator, RigOperator


class FOOTFALL_OT_update(JobOperator):
    """Make again only the frames that a changed key pose, proxy, footprint or curve affects"""

    bl_idname = "footfall.update"
    bl_label = "Update"

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..jobs.update import update

        return update.update(rig, context.scene)


class FOOTFALL_OT_edit_footprints(RigOperator):
    """Lay the footprints out as objects to move, turn, retime, pin or delete. Pinned ones stay when you are done"""

    bl_idname = "footfall.edit_footprints"
    bl_label = "Edit Footprints"

    show: BoolProperty(name="Show", default=True, options={"SKIP_SAVE", "HIDDEN"})

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..keyframes import records
        from ..scene import footprints

        editable = [each for each in records.uppermost(records.shown(rig)) if each.kind != "ragdoll"]
        if self.show and not any(each.footprints for each in editable):
            raise FootfallError(f'"{rig.name}" has no footprints to edit. Generate motion, or press Fix Feet, first.')
        count = footprints.show(rig, context.scene, self.show)
        if context.view_layer.objects.active is None:
            context.view_layer.objects.active = rig
        what = f"Laid out {count}" if self.show else f"Kept {count} pinned"
        return Outcome(f"{what} footprint{'s' * (count != 1)}")


class FOOTFALL_OT_take(JobOperator):
    """Show another take of the generated motion, in its place"""

    bl_idname = "footfall.take"
    bl_label = "Take"

    number: IntProperty(name="Take", description="By default the next", min=1, options={"SKIP_SAVE", "HIDDEN"})

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..jobs.refining import takes

        given = self.properties.is_property_set("number")
        return takes.show(rig, context.scene, self.number if given else rig.footfall.take + 1)


class FOOTFALL_OT_keep_take(RigOperator):
    """Keep the take that is shown, so that generating again starts from it"""

    bl_idname = "footfall.keep_take"
    bl_label = "Keep"

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..jobs.refining import takes

        return takes.keep(rig, context.scene)


class FOOTFALL_OT_soften_key(RigOperator):
    """Make the key pose on this frame a guide, which the motion passes near, or make it exact again"""

    bl_idname = "footfall.soften_key"
    bl_label = "Soften Key"

    frame: FloatProperty(name="Frame", options={"SKIP_SAVE", "HIDDEN"})
    soft: BoolProperty(name="Soft", default=True, options={"SKIP_SAVE", "HIDDEN"})

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..jobs.refining import key_poses

        frame = self.frame if self.properties.is_property_set("frame") else context.scene.frame_float
        return key_poses.soften(rig, frame, self.soft)


class FOOTFALL_OT_pin_pose(RigOperator):
    """Make the generated pose on this frame a key pose of yours, so that generating again keeps it"""

    bl_idname = "footfall.pin_pose"
    bl_label = "Pin Pose"

    frame: FloatProperty(name="Frame", options={"SKIP_SAVE", "HIDDEN"})

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..jobs.refining import key_poses

        frame = self.frame if self.properties.is_property_set("frame") else context.scene.frame_float
        return key_poses.pin(rig, context.scene, frame)


class FOOTFALL_OT_jump_to_key_pose(RigOperator):
    """Go to the previous or the next key of your own, past the generated ones"""

    bl_idname = "footfall.jump_to_key_pose"
    bl_label = "Jump to Key Pose"
    bl_options = {"UNDO_GROUPED"}
    bl_undo_group = "Frame Change"

    next: BoolProperty(name="Next", default=True, options={"SKIP_SAVE"})

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..jobs.refining import key_poses

        return key_poses.jump(rig, context.scene, self.next)


CLASSES = (
    FOOTFALL_OT_jump_to_key_pose,
    FOOTFALL_OT_update,
    FOOTFALL_OT_edit_footprints,
    FOOTFALL_OT_take,
    FOOTFALL_OT_keep_take,
    FOOTFALL_OT_soften_key,
    FOOTFALL_OT_pin_pose,
)
