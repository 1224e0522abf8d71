"""The top of the Footfall tab: the character in hand, a panel for each job, and the output of all of them."""

import bpy

from ..keyframes import nla
from ..operators import warm_up
from ..operators.base import active_rig, why_disabled
from ..operators.paths import owner_of
from ..retarget.mapping.humanoid import REQUIRED
from .layout import Folded, Panel, big_button, note


def rig_problem(rig: bpy.types.Object) -> str:
    """What the animator must see to in the rig's bone map, if anything."""
    roles = rig.footfall.roles
    if lacking := [role.name for role in roles if role.name in REQUIRED and not role.bone]:
        return f"Pick a bone for {lacking[0]} under Setup, Mapping"
    return "Check the red bones under Setup, Mapping" if any(role.doubt for role in roles) else ""


class FOOTFALL_PT_main(Panel):
    bl_label = "Character"
    page = "tutorial"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.layout, active_rig(context)
        warm_up.start()
        if rig is not None:
            row = layout.row(align=True)
            row.label(text=rig.name, icon="ARMATURE_DATA", translate=False)
            row.operator("footfall.jump_to_key_pose", text="", icon="PREV_KEYFRAME").next = False
            row.operator("footfall.jump_to_key_pose", text="", icon="NEXT_KEYFRAME").next = True
            row.separator()
            row.operator("footfall.clear", icon="X")
            if problem := rig_problem(rig):
                note(layout.box(), context, problem, "ERROR")
        if owner_of(context):
            layout.operator("footfall.leave_path", icon="LOOP_BACK")
        elif reason := why_disabled(context):
            note(box := layout.box(), context, reason, "INFO")
            if not any(each.type == "ARMATURE" for each in context.scene.objects):
                box.operator("footfall.add_demo").shot = "ROOM"
                box.operator("footfall.add_demo", text="Add Key Pose Demo").shot = "POSES"


class FOOTFALL_PT_animate(Panel):
    bl_label = "Animate"
    page = "inbetweening"
    bl_order = 1

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.layout, active_rig(context)
        row = layout.row(align=True)
        row.prop(context.scene.footfall, "show_handles", toggle=True, icon="POSE_HLT")
        row.operator("footfall.unpin_handles", text="", icon="UNPINNED")
        big_button(layout, "footfall.inbetween", "IPO_BEZIER")
        layout.separator(factor=0.5)
        row = layout.row(align=True)
        if rig is not None:
            row.prop(rig.footfall, "path", text="", placeholder="Path")
        row.operator("footfall.add_path", text="" if rig else "Add Path", icon="ADD")
        row.operator("footfall.draw_path", text="", icon="GREASEPENCIL")
        big_button(layout, "footfall.follow_path", "CON_FOLLOWPATH")


class FOOTFALL_PT_retarget(Panel):
    bl_label = "Retarget"
    page = "retargeting"
    bl_order = 2

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.scene.footfall, "source", text="", placeholder="From a file, or this armature")
        from_file = context.scene.footfall.source is None
        operator = "footfall.retarget" + "_files" * from_file
        big_button(self.layout, operator, "ARMATURE_DATA", text="Retarget" + "..." * from_file)


class FOOTFALL_PT_physics(Panel):
    bl_label = "Physics"
    bl_order = 3

    def draw(self, _context: bpy.types.Context) -> None:
        row = self.layout.row(align=True)
        big_button(row, "footfall.polish", "FORCE_HARMONIC")
        big_button(row, "footfall.ragdoll", "PHYSICS")


class FOOTFALL_PT_output(Folded):
    bl_label = "Output"
    page = "output"
    bl_order = 4

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, rig = self.layout, context.scene.footfall, active_rig(context)
        layout.row(align=True).prop(settings, "parts")
        layout.use_property_split, layout.use_property_decorate = True, False
        switches = ("root_turn", "root_height") * (settings.root_motion != "HIPS")
        for name in ("output", "key_tolerance", "step", "root_motion", *switches, "loop"):
            layout.prop(settings, name)
        for strip in nla.own_strips(rig)[-1:] if rig else ():
            layout.prop(strip, "influence", slider=True)


class FOOTFALL_PT_setup(Folded):
    bl_label = "Setup"
    bl_order = 5

    def draw(self, _context: bpy.types.Context) -> None:
        """It only holds other panels."""


CLASSES = (
    FOOTFALL_PT_main,
    FOOTFALL_PT_animate,
    FOOTFALL_PT_retarget,
    FOOTFALL_PT_physics,
    FOOTFALL_PT_output,
    FOOTFALL_PT_setup,
)
