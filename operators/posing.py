"""Auto Pose from a script, and the drags of its handles and of a trail's dots."""

from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, FloatVectorProperty, IntProperty
from bpy_extras.view3d_utils import region_2d_to_location_3d
from mathutils import Vector

from ..jobs.job import Outcome
from ..motion.errors import FootfallError
from ..properties.posing import HANDLE_ITEMS, LOOK, FootfallPointTarget, FootfallRotationTarget
from ..properties.settings import PART_ITEMS
from .base import RigOperator, active_rig

FINE = 0.15  # of the mouse's movement, while Shift is down


class FOOTFALL_OT_auto_pose(RigOperator):
    """Send parts of the body to targets on this frame, and let the rest follow. Nothing is keyed"""

    bl_idname = "footfall.auto_pose"
    bl_label = "Auto Pose"
    bl_options = {"UNDO", "INTERNAL"}

    targets: CollectionProperty(type=FootfallPointTarget, description="Where parts go", options={"SKIP_SAVE"})
    rotations: CollectionProperty(
        type=FootfallRotationTarget, description="How parts are turned", options={"SKIP_SAVE"}
    )
    aims: CollectionProperty(type=FootfallPointTarget, description="What parts face", options={"SKIP_SAVE"})

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        import numpy as np

        from ..jobs import auto_pose
        from ..motion.targets import PARTS

        if not (self.targets or self.rotations or self.aims):
            raise FootfallError('There are no targets. Give some, such as {"name": "HAND_R", "location": (0, 0, 1)}.')
        wanted: dict[str, list[Any]] = {}
        for kind, given in enumerate((self.targets, self.rotations, self.aims)):
            for target in given:
                if target.name not in PARTS:
                    raise FootfallError(f'There is no part called "{target.name}". Choose among {", ".join(PARTS)}.')
                if (values := wanted.setdefault(target.name, [None] * 3))[kind] is not None:
                    raise FootfallError(f"{target.name} has two targets, which conflict. Give it one.")
                values[kind] = np.array(target.rotation.to_quaternion() if kind == 1 else target.location)
        context.view_layer.update()
        return auto_pose.auto_pose(rig, context.scene, wanted)


class Dragging(RigOperator):
    """Follows the mouse with a point, in the plane of the view, until its button is let go."""

    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}

    origin: FloatVectorProperty(description="Where the drag starts, in the world", options={"HIDDEN", "SKIP_SAVE"})

    def begin(self, context: bpy.types.Context, rig: bpy.types.Object) -> None:
        raise NotImplementedError

    def follow(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def confirm(self, context: bpy.types.Context) -> set[Any]:
        raise NotImplementedError

    def cancel(self, context: bpy.types.Context) -> None:
        context.area.header_text_set(None)

    def _under_mouse(self, context: bpy.types.Context, event: bpy.types.Event) -> Vector:
        mouse = event.mouse_region_x, event.mouse_region_y
        return region_2d_to_location_3d(context.region, context.region_data, mouse, self.origin)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        self.point, self.mouse, self.axis = Vector(self.origin), self._under_mouse(context, event), ""
        try:
            self.begin(context, active_rig(context))
        except FootfallError as error:
            return self.fail(error)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @property
    def place(self) -> Vector:
        """The point, kept to an axis if X, Y or Z has been pressed."""
        free = Vector([name == self.axis or not self.axis for name in "XYZ"])
        return Vector(self.origin) + (self.point - Vector(self.origin)) * free

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        try:
            if event.type in ("ESC", "RIGHTMOUSE"):
                self.cancel(context)
                return {"CANCELLED"}
            if event.type == "LEFTMOUSE" and event.value == "RELEASE":
                context.area.header_text_set(None)
                return self.confirm(context)
            if event.type in ("X", "Y", "Z") and event.value == "PRESS":
                self.axis = "" if self.axis == event.type else event.type
                self.follow(context)
            elif event.type == "MOUSEMOVE":
                was, self.mouse = self.mouse, self._under_mouse(context, event)
                self.point += (self.mouse - was) * (FINE if event.shift else 1)
                self.follow(context)
        except FootfallError as error:
            self.cancel(context)
            return self.fail(error)
        return {"RUNNING_MODAL"}


class FOOTFALL_OT_drag_handle(Dragging):
    """Drag to pose the body. A part that was moved stays pinned. Click to pin or unpin it"""

    bl_idname = "footfall.drag_handle"
    bl_label = "Auto Pose"

    part: EnumProperty(items=HANDLE_ITEMS, options={"HIDDEN"})

    def begin(self, context: bpy.types.Context, rig: bpy.types.Object) -> None:
        from ..jobs.auto_pose import PoseEdit

        self.edit, self.missed = PoseEdit(rig, context.scene), list[str]()
        self.pinned = [self.edit.posing.held(part) for part in sorted(rig.footfall.pinned - {self.part, LOOK})]

    def follow(self, context: bpy.types.Context) -> None:
        from dataclasses import replace

        import numpy as np

        if not self.edit.before and self.place == Vector(self.origin):
            return
        edit, pinned = self.edit, self.pinned
        if self.part == LOOK:
            dragged = edit.target("HEAD", None, aim=np.array(self.place))
            dragged = replace(dragged, place=next((each.place for each in pinned if each.part == "HEAD"), None))
        else:
            dragged = replace(edit.posing.held(self.part), place=edit.space.from_world(np.array(self.place)))
        self.missed = edit.move([*(each for each in pinned if each.part != dragged.part), dragged])
        context.area.header_text_set(". ".join(self.missed) or "X, Y, Z: along an axis.  Shift: finely.  Esc: cancel")

    def confirm(self, context: bpy.types.Context) -> set[Any]:
        own = self.edit.obj.footfall
        if not self.edit.before:
            own.pinned ^= {self.part} - {LOOK}
            return {"FINISHED"}
        own.pinned |= {self.part} - {LOOK}
        if context.scene.tool_settings.use_keyframe_insert_auto:
            self.edit.key(context.scene.frame_float)
        for sentence in self.missed:
            self.report({"WARNING"}, sentence)
        return {"FINISHED"}

    def cancel(self, context: bpy.types.Context) -> None:
        super().cancel(context)
        self.edit.restore()


class FOOTFALL_OT_unpin_handles(RigOperator):
    """Let every part follow the next drag"""

    bl_idname = "footfall.unpin_handles"
    bl_label = "Unpin All"

    def act(self, _context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        rig.footfall.pinned = set()
        return Outcome("No part is pinned")


class FOOTFALL_OT_drag_trail(Dragging):
    """Drag to put a proxy on this frame of the trail, and make the motion round it again"""

    bl_idname = "footfall.drag_trail"
    bl_label = "Move Trail Point"

    part: EnumProperty(items=PART_ITEMS, options={"HIDDEN"})
    frame: IntProperty(options={"HIDDEN"})

    def begin(self, context: bpy.types.Context, rig: bpy.types.Object) -> None:
        from ..jobs.refining import trails

        self.edit = trails.TrailEdit(rig, context.scene, self.part, self.frame, self.origin)

    def follow(self, context: bpy.types.Context) -> None:
        self.edit.move(self.place)
        context.area.header_text_set(f"Frame {self.frame}.  X, Y, Z: along an axis.  Shift: finely.  Esc: cancel")

    def confirm(self, context: bpy.types.Context) -> set[Any]:
        if self.place == Vector(self.origin):
            self.cancel(context)
            return {"CANCELLED"}
        context.view_layer.update()
        return self.finish(self.edit.update())

    def cancel(self, context: bpy.types.Context) -> None:
        super().cancel(context)
        self.edit.restore()


CLASSES = (FOOTFALL_OT_auto_pose, FOOTFALL_OT_drag_handle, FOOTFALL_OT_unpin_handles, FOOTFALL_OT_drag_trail)
