"""Import a robot and export its motion, from the File menu."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..jobs.job import Outcome
from ..motion.errors import FootfallError
from .arguments import PATH
from .base import RigOperator


def _path(filepath: str) -> Path:
    if not filepath:
        raise FootfallError("No file was given. Choose one.")
    return Path(bpy.path.abspath(filepath))


class FOOTFALL_OT_import_robot(RigOperator):
    """Make an armature from a humanoid robot's URDF or MJCF file"""

    bl_idname = "footfall.import_robot"
    bl_label = "Import Robot"

    filepath: StringProperty(name="File", subtype="FILE_PATH", options=PATH)
    filter_glob: StringProperty(default="*.urdf;*.xml;*.mjcf", options={"HIDDEN"})

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        return True

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: bpy.types.Context, _rig: bpy.types.Object) -> Outcome:
        from ..jobs import robots

        return robots.import_robot(context, _path(self.filepath))


class FOOTFALL_OT_export_robot(RigOperator):
    """Write the robot's root and angles on each frame of the scene, as the CSV that whole-body trackers read"""

    bl_idname = "footfall.export_robot"
    bl_label = "Export Robot Motion"
    bl_options = {"REGISTER"}

    filepath: StringProperty(name="File", subtype="FILE_PATH", options=PATH)
    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        self.filepath = self.filepath or "motion.csv"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """The file browser calls it as a name is typed."""
        typed, self.filepath = self.filepath, bpy.path.ensure_ext(self.filepath, ".csv")
        return bool(typed != self.filepath)

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..jobs import robots

        return robots.export_robot(rig, context.scene, _path(self.filepath))


CLASSES = (FOOTFALL_OT_import_robot, FOOTFALL_OT_export_robot)


def _import_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(FOOTFALL_OT_import_robot.bl_idname, text="Robot (.urdf, .xml)")


def _export_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(FOOTFALL_OT_export_robot.bl_idname, text="Robot Motion (.csv)")


def register() -> None:
    bpy.types.TOPBAR_MT_file_import.append(_import_entry)
    bpy.types.TOPBAR_MT_file_export.append(_export_entry)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_export.remove(_export_entry)
    bpy.types.TOPBAR_MT_file_import.remove(_import_entry)
