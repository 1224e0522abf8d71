"""Add the demo scene."""

from typing import Any

import bpy
from bpy.props import EnumProperty


class FOOTFALL_OT_add_demo(bpy.types.Operator):
    """Add a mannequin and a shot that is ready for In-between"""

    bl_idname = "footfall.add_demo"
    bl_label = "Add Demo Scene"
    bl_options = {"REGISTER", "UNDO"}

    shot: EnumProperty(
        name="Shot",
        items=[
            ("POSES", "Key Poses", "Walk, jump a gap, turn and wave, from seven key poses"),
            ("ROOM", "Room", "Take a mug, sit down and leave by the door, from one pose and four beats"),
        ],
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if context.mode not in ("OBJECT", "POSE"):
            cls.poll_message_set("Switch to Object Mode first")
        return context.mode in ("OBJECT", "POSE")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        from ..samples import demo_scene, room

        (room.demo if self.shot == "ROOM" else demo_scene.add)(context)
        self.report({"INFO"}, "Added the mannequin. Now press In-between, and play")
        return {"FINISHED"}


CLASSES = (FOOTFALL_OT_add_demo,)
