"""Drive the character with the keyboard."""

from dataclasses import replace
from typing import Any

import bpy

from ..motion.errors import FootfallError
from ..motion.request import STYLES
from ..motion.skeleton import FPS
from . import watch
from .arguments import GeneratorArguments, generator_recipe
from .base import NAVIGATION, RigOperator, active_rig

STEERING = {"W": 1j, "S": -1j, "A": -1, "D": 1, "UP_ARROW": 1j, "DOWN_ARROW": -1j, "LEFT_ARROW": -1, "RIGHT_ARROW": 1}
STYLE_KEYS = dict(zip("ONE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE ZERO".split(), STYLES))


class FOOTFALL_OT_drive(RigOperator, GeneratorArguments):
    """Steer with W, A, S and D from this frame on, and keep the result as a path and keys"""

    bl_idname = "footfall.drive"
    bl_label = "Drive"
    bl_options = {"UNDO"}

    def act(self, _context: bpy.types.Context, _rig: bpy.types.Object) -> Any:
        raise FootfallError("Drive needs a 3D viewport and a keyboard. From a script, use follow_path.")

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        from ..jobs.drive import Driver

        if context.area is None or context.area.type != "VIEW_3D":
            return self.execute(context)
        try:
            recipe = generator_recipe(self, context)
            self._driver = Driver(active_rig(context), context.scene, recipe)
        except FootfallError as error:
            return self.fail(error)
        self._held, self._running, self._style = set[str](), False, recipe.style
        self._guard = watch.Guard(context)
        self._view = context.space_data.region_3d
        self._timer = context.window_manager.event_timer_add(1 / FPS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if self._guard.has_reloaded():
            self.cancel(context)
            self.report({"WARNING"}, "The scene was changed in another window, so Drive stopped")
            return {"CANCELLED"}
        if event.type in ("ESC", "RIGHTMOUSE", "RET", "NUMPAD_ENTER") and event.value == "PRESS":
            self.cancel(context)
            return {"CANCELLED"} if event.type in ("ESC", "RIGHTMOUSE") else self._keep(context)
        if event.type in STEERING:
            (self._held.discard if event.value == "RELEASE" else self._held.add)(event.type)
        elif event.type in STYLE_KEYS:
            self._style = STYLE_KEYS[event.type]
        elif event.type in ("LEFT_SHIFT", "RIGHT_SHIFT"):
            self._running = event.value == "PRESS"
        elif event.type == "TIMER":
            try:
                self._tick(context)
            except FootfallError as error:  # as at the edge of the ground, where what was driven is still worth keeping
                self.cancel(context)
                self.report({"WARNING"}, str(error))
                return self._keep(context)
        return {"PASS_THROUGH"} if event.type in NAVIGATION else {"RUNNING_MODAL"}

    def _tick(self, context: bpy.types.Context) -> None:
        import numpy as np

        right = self._view.view_rotation.to_matrix().col[0]
        way = sum(STEERING[key] for key in self._held) * complex(right.x, right.y)
        self._driver.advance(np.array([way.real, way.imag]), self._running, self._style)
        numbers = ", ".join(f"{(number + 1) % 10} {name.title()}" for number, name in enumerate(STYLE_KEYS.values()))
        context.workspace.status_text_set(
            f"{self._style.title()}. WASD steers, Shift runs, Enter keeps, Esc cancels. {numbers}"
        )

    def cancel(self, context: bpy.types.Context) -> None:
        if not self._guard.has_reloaded():
            self._driver.restore()
        context.window_manager.event_timer_remove(self._timer)
        context.workspace.status_text_set(None)

    def _keep(self, context: bpy.types.Context) -> set[Any]:
        from ..jobs import drive

        try:
            return self.finish(
                drive.bake_drive(self._driver, replace(generator_recipe(self, context), keyed_styles=True))
            )
        except FootfallError as error:
            return self.fail(error)


CLASSES = (FOOTFALL_OT_drive,)
