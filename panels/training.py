"""The Train panel, and the menu of model packs."""

import bpy

from ..operators import training_process
from ..operators.training import is_training
from ..properties import preferences
from .layout import Panel, note


class FOOTFALL_MT_packs(bpy.types.Menu):
    bl_label = "Model Packs"

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.operator("footfall.use_pack", text="Shipped Models").folder = ""
        for pack in getattr(preferences.current(), "packs", ()):
            (line, sound), row = preferences.described(pack.folder), self.layout.row()
            row.enabled = sound
            row.operator("footfall.use_pack", text=line, translate=False).folder = pack.folder


class FOOTFALL_PT_training(Panel):
    bl_label = "Train on Your Clips"
    bl_parent_id = "FOOTFALL_PT_setup"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column()
        column.enabled = not is_training()
        for name in ("trainer", "clips", "pack", "minutes"):
            column.prop(context.scene.footfall, name)
        column.operator("footfall.train", icon="PLAY")
        for run in training_process.latest:
            line, share = run.status()
            if run.running:
                self.layout.progress(text=line, factor=share)
                self.layout.operator("footfall.cancel_training", icon="CANCEL")
            else:
                note(self.layout, context, line, "CHECKMARK" if run.succeeded else "ERROR")
                if run.succeeded:
                    self.layout.operator("footfall.use_pack").folder = str(run.out)


CLASSES = (FOOTFALL_MT_packs, FOOTFALL_PT_training)
