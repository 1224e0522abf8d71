"""Add the demo scene."""

from typing import Any

import bpy
from bpy.props import EnumProperty
from mathutils import Euler

VIEW = (1.2, 0.0, 1.15)  # from the character's left, a little ahead and above


def _is_start_up_cube(obj: bpy.types.Object) -> bool:
    """The mannequin would stand inside it."""
    return obj.type == "MESH" and len(obj.data.vertices) == 8 and obj.matrix_world.is_identity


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

        if (cube := context.view_layer.objects.get("Cube")) and _is_start_up_cube(cube):
            cube.hide_set(True)
            cube.hide_render = True
        (room.demo if self.shot == "ROOM" else demo_scene.add)(context)
        if context.space_data and context.space_data.type == "VIEW_3D":
            view = context.space_data.region_3d
            view.view_location, view.view_distance = (0, -2, 0.9), 9 if self.shot == "ROOM" else 7
            view.view_rotation = Euler(VIEW).to_quaternion()
        self.report({"INFO"}, "Added the mannequin. Now press In-between, and play")
        return {"FINISHED"}


CLASSES = (FOOTFALL_OT_add_demo,)
