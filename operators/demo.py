"""Add the demo scene."""

from typing import Any

import bpy


class FOOTFALL_OT_add_demo(bpy.types.Operator):
    """Add a mannequin with a few key poses, ready for In-between"""

    bl_idname = "footfall.add_demo"
    bl_label = "Add Demo Scene"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if context.mode not in ("OBJECT", "POSE"):
            cls.poll_message_set("Switch to Object Mode first")
        return context.mode in ("OBJECT", "POSE")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        from ..samples import demo_scene

        demo_scene.add(context)
        self.report({"INFO"}, "Added the mannequin. Now press In-between, and play")
        return {"FINISHED"}


CLASSES = (FOOTFALL_OT_add_demo,)
