"""Handlers that follow the animator's work between jobs: keying, merging actions, opening files and undoing."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..motion.errors import FootfallError

_reloads = [0]  # undos, redos and opened files, each of which frees all the data that a job may hold


class Guard:
    """A running job blocks only its own window. This shows whether its data has changed from another."""

    def __init__(self, context: bpy.types.Context) -> None:
        self._reloads, self._scene = _reloads[0], context.scene
        self._state = self._read()

    def _read(self) -> list[Any]:
        from ..keyframes.action import fingerprint

        return [(obj.session_uid, obj.mode == "EDIT", fingerprint(obj)) for obj in self._scene.objects]

    def has_reloaded(self) -> bool:
        return self._reloads != _reloads[0]

    def has_changed(self) -> bool:
        """Whether an object or any key has changed. This reads every key."""
        return self.has_reloaded() or self._read() != self._state


def _baked_views(objects: Any) -> list[Any]:
    from ..keyframes.action import ActionView

    views = []
    for obj in objects:
        if obj.animation_data and obj.animation_data.action and obj.animation_data.action.is_editable:
            with suppress(FootfallError):  # the next job on it says what is wrong
                views.append(ActionView(obj))
    return views


@persistent
def _count_reload(*_arguments: object) -> None:
    _reloads[0] += 1


@persistent
def _after_edit(scene: bpy.types.Scene, depsgraph: Any) -> None:
    if not depsgraph.id_type_updated("ACTION") or bpy.app.is_job_running("RENDER"):
        return
    windows = bpy.context.window_manager.windows
    if any(each.bl_idname.startswith("TRANSFORM_OT") for window in windows for each in window.modal_operators):
        return
    edited = {each.id.original for each in depsgraph.updates if isinstance(each.id, bpy.types.Action)}
    rigs = [each for each in scene.objects if each.type == "ARMATURE" and each.footfall.roles and each.animation_data]
    if rigs := [each for each in rigs if each.animation_data.action in edited]:
        from ..keyframes import pins, records

        for view in _baked_views(rigs):
            with suppress(FootfallError):
                records.follow_slot(view)
                if records.PROPERTY in view.action:
                    pins.notice(view)


@persistent
def _before_saving(*_arguments: object) -> None:
    """Blender is about to drop the actions that curves have been moved out of, and with them their records."""
    if any("footfall_record" in each for each in bpy.data.actions):
        from ..keyframes import records

        for view in _baked_views(bpy.data.objects):
            with suppress(FootfallError):
                records.follow_slot(view)


@persistent
def _after_opening(*_arguments: object) -> None:
    if any("footfall_record" in each for each in bpy.data.actions):
        from ..keyframes import migrate

        for obj in bpy.data.objects:
            migrate.upgrade_strips(obj)
        for action in [each for each in bpy.data.actions if each.is_editable and migrate.is_old(each)]:
            with suppress(FootfallError):
                migrate.upgrade_action(action)


HANDLERS = (
    ("undo_pre", _count_reload),
    ("redo_pre", _count_reload),
    ("load_pre", _count_reload),
    ("load_post", _after_opening),
    ("save_pre", _before_saving),
    ("depsgraph_update_post", _after_edit),
)


def register() -> None:
    for name, handler in HANDLERS:
        getattr(bpy.app.handlers, name).append(handler)


def unregister() -> None:
    for name, handler in HANDLERS:
        getattr(bpy.app.handlers, name).remove(handler)
