"""What the operators share: acting on the active armature, reporting, and running a job with progress and Esc."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import bpy

from ..jobs import job as jobs
from ..jobs.job import Job, Outcome
from ..motion.errors import Cancelled, FootfallError
from . import watch

NAVIGATION = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "MOUSEMOVE", "TRACKPADPAN", "TRACKPADZOOM"}

_in_hand = [0]  # the session id of the armature that was last active


def active_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    """In a window, a character stays in hand while a prop, a path or nothing is selected."""
    obj = context.view_layer.objects.active if context.active_object is None else context.active_object
    obj = obj and (obj.footfall.proxy.rig or obj.footfall.footprint.rig or obj)  # so that those can be moved in turn
    if obj is not None and obj.type == "ARMATURE":
        _in_hand[0] = obj.session_uid
        return obj
    return None if bpy.app.background else rig_in_hand(context)


def rig_in_hand(context: bpy.types.Context) -> bpy.types.Object | None:
    """The one whose skin is active, or else the last that was active, or else the only one."""
    rigs = [
        each for each in context.view_layer.objects if each and each.type == "ARMATURE" and not each.footfall.proxy.rig
    ]
    skinned = context.active_object and context.active_object.find_armature()
    chosen = [each for each in rigs if each == skinned] or [each for each in rigs if each.session_uid == _in_hand[0]]
    return next(iter(chosen or (rigs if len(rigs) == 1 else ())), None)


def why_disabled(context: bpy.types.Context) -> str:
    rig = active_rig(context)
    if rig is None:
        return "No armature is active. Select the character's armature"
    if rig.mode == "EDIT":
        return "The armature is in Edit Mode. Switch to Object or Pose Mode"
    if context.mode.startswith("EDIT"):
        return "An object is in Edit Mode. Switch to Object Mode"
    if not rig.is_editable:
        return f'"{rig.name}" is linked from a library and cannot be edited. Make a library override of it'
    return ""


class RigOperator(bpy.types.Operator):
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if reason := why_disabled(context):
            cls.poll_message_set(reason)
        return not reason

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            return self.finish(self.act(context, active_rig(context)))
        except FootfallError as error:
            return self.fail(error)

    def finish(self, outcome: Outcome) -> set[Any]:
        self.report({"INFO"}, outcome.message)
        for warning in outcome.warnings:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}

    def fail(self, error: FootfallError) -> set[Any]:
        self.report({"ERROR"}, str(error))
        return {"CANCELLED"}

    def setting(self, context: bpy.types.Context, name: str) -> Any:
        """An argument, or the panel's setting if it was not given."""
        return getattr(self if self.properties.is_property_set(name) else context.scene.footfall, name)


class JobOperator(RigOperator):
    """From a script it runs to the end. From a button its heavy work runs in a thread."""

    def adjustable(self, _context: bpy.types.Context) -> dict[str, Any]:
        """The arguments for Adjust Last Operation, and where the sidebar keeps each one's setting."""
        return {}

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        for name in self.adjustable(context):
            self.layout.prop(self, name)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        """An adjusted argument goes to the sidebar, and is read from there. So Update and keyed settings still work."""
        is_redone = self.options.is_repeat or self.options.is_repeat_last
        for name, settings in self.adjustable(context).items() if is_redone else ():
            if self.options.is_repeat:
                setattr(settings, name, getattr(self, name))
            self.properties.property_unset(name)
        return super().execute(context)

    def finish(self, outcome: Outcome) -> set[Any]:
        for name, settings in self.adjustable(bpy.context).items():
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(settings, name))
        return super().finish(outcome)

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        raise NotImplementedError

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        return jobs.run(self.job(context, rig))

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event | None) -> set[Any]:
        if bpy.app.background:
            return self.execute(context)
        self._share, self._stopping, self._guard = 0.0, False, watch.Guard(context)
        self._pool = ThreadPoolExecutor(1)
        self._timer = context.window_manager.event_timer_add(0.02, window=context.window)
        self._future: Future | None = None
        try:
            self._job = self.job(context, active_rig(context))
        except FootfallError as error:
            self.cancel(context)
            return self.fail(error)
        state = self._advance(context)
        if state == {"RUNNING_MODAL"}:
            context.window_manager.modal_handler_add(self)
        return state

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if event.type == "ESC":
            self.cancel(context)
            self.report({"INFO"}, "Cancelled. Nothing was changed")
            return {"CANCELLED"}
        is_done = event.type == "TIMER" and self._future is not None and self._future.done()
        if self._guard.has_reloaded() or (is_done and self._guard.has_changed()):
            self.cancel(context)
            self.report(
                {"WARNING"}, f"The scene was changed in another window, so {self.bl_label} stopped. Run it again"
            )
            return {"CANCELLED"}
        if is_done:
            return self._advance(context)
        context.workspace.status_text_set(f"{self.bl_label}: {self._share:.0%}. Esc cancels")
        # Only the view may change meanwhile. An undo would free the data that the job holds.
        return {"PASS_THROUGH"} if event.type in NAVIGATION else {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        self._stopping = True
        self._pool.shutdown(wait=False)
        context.window_manager.event_timer_remove(self._timer)
        context.workspace.status_text_set(None)

    def _progress(self, share: float) -> None:
        if self._stopping:
            raise Cancelled
        self._share = share

    def _advance(self, context: bpy.types.Context) -> set[Any]:
        running = False
        try:
            error = self._future and self._future.exception()
            work = self._job.throw(error) if error else self._job.send(self._future and self._future.result())
            self._future, running = self._pool.submit(work, self._progress), True
            return {"RUNNING_MODAL"}
        except StopIteration as finished:
            return self.finish(finished.value)
        except FootfallError as problem:
            return self.fail(problem)
        finally:
            if not running:
                self.cancel(context)
