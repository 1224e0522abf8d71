"""Train a model pack in another process, and keep the list of packs."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty

from ..inference.runtime import packs
from ..motion.errors import FootfallError
from ..properties import preferences
from ..properties.settings import RELATIVE, TRAINER_ITEMS
from . import training_process
from .arguments import OPTIONAL, PATH


def is_training() -> bool:
    return any(run.running for run in training_process.latest)


def _watch() -> float | None:
    for window in bpy.context.window_manager.windows:
        for area in (each for each in window.screen.areas if each.type == "VIEW_3D"):
            area.tag_redraw()
    if is_training():
        return 1.0
    for run in (each for each in training_process.latest if each.succeeded):
        preferences.remember(run.out)
    return None


def stop() -> None:
    if bpy.app.timers.is_registered(_watch):
        bpy.app.timers.unregister(_watch)
    for run in training_process.latest:
        run.cancel()


class FOOTFALL_OT_train(bpy.types.Operator):
    """Fine-tune a model on your own clips, in a separate process"""

    bl_idname = "footfall.train"
    bl_label = "Train"

    trainer: EnumProperty(items=TRAINER_ITEMS, options=OPTIONAL)
    clips: StringProperty(subtype="DIR_PATH", options=PATH)
    pack: StringProperty(subtype="DIR_PATH", options=PATH)
    minutes: FloatProperty(min=0.001, options=OPTIONAL)
    python: StringProperty(subtype="FILE_PATH", options=PATH)

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        cls.poll_message_set("Training is already running")
        return not is_training()

    def execute(self, context: bpy.types.Context) -> set[Any]:
        engine, clips, pack, minutes = (
            getattr(self if self.properties.is_property_set(name) else context.scene.footfall, name)
            for name in ("trainer", "clips", "pack", "minutes")
        )
        python = self.python or getattr(preferences.current(), "python", "")
        try:
            if not (clips and pack):
                raise FootfallError("Choose the folder of clips, and a new folder for the pack.")
            folders = (Path(bpy.path.abspath(each)).resolve() for each in (clips, pack))
            training_process.latest[:] = [
                training_process.Run(
                    python and bpy.path.abspath(python), engine.lower(), next(folders), next(folders), minutes
                )
            ]
        except FootfallError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        bpy.app.timers.register(_watch, first_interval=1.0, persistent=True)
        return {"FINISHED"}


class FOOTFALL_OT_cancel_training(bpy.types.Operator):
    """Stop training. What it has learned is kept, and Train goes on from there"""

    bl_idname = "footfall.cancel_training"
    bl_label = "Cancel"

    def execute(self, _context: bpy.types.Context) -> set[Any]:
        stop()
        _watch()
        return {"FINISHED"}


class FOOTFALL_OT_add_pack(bpy.types.Operator):
    """List a model pack, so that it appears in the Motion panel"""

    bl_idname = "footfall.add_pack"
    bl_label = "Add Model Pack"
    bl_options = {"INTERNAL"}

    directory: StringProperty(subtype="DIR_PATH", options=RELATIVE)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, _context: bpy.types.Context) -> set[Any]:
        try:
            packs.check(folder := Path(bpy.path.abspath(self.directory)))
        except FootfallError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        preferences.remember(folder)
        return {"FINISHED"}


class FOOTFALL_OT_forget_pack(bpy.types.Operator):
    """Take this pack off the list. Its files stay"""

    bl_idname = "footfall.forget_pack"
    bl_label = "Forget Pack"
    bl_options = {"INTERNAL"}

    number: IntProperty(min=0)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        preferences.current().packs.remove(self.number)
        context.preferences.is_dirty = True
        return {"FINISHED"}


class FOOTFALL_OT_use_pack(bpy.types.Operator):
    """Make this the library"""

    bl_idname = "footfall.use_pack"
    bl_label = "Use Pack"
    bl_options = {"INTERNAL", "UNDO"}

    folder: StringProperty()

    def execute(self, context: bpy.types.Context) -> set[Any]:
        context.scene.footfall.library = self.folder
        return {"FINISHED"}


CLASSES = (
    FOOTFALL_OT_train,
    FOOTFALL_OT_cancel_training,
    FOOTFALL_OT_add_pack,
    FOOTFALL_OT_forget_pack,
    FOOTFALL_OT_use_pack,
)
