"""Live Update: when the scene has changed and the animator has let go, update the rigs whose inputs differ.

It pushes no undo step. The inputs are kept with the keys, so after an undo or a redo it simply updates again.
"""

from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..jobs import job
from ..motion.errors import FootfallError

WAIT = 0.12  # seconds
problems: dict[str, tuple[str, str]] = {}  # by rig: the inputs that were refused, if any, and the message


def is_busy() -> bool:
    windows = bpy.context.window_manager.windows
    return bpy.app.is_job_running("RENDER") or any(
        window.screen.is_animation_playing or window.modal_operators for window in windows
    )


def refresh(scene: bpy.types.Scene) -> None:
    from ..jobs.baking.transaction import source_view
    from ..jobs.update import update
    from ..keyframes import records
    from ..scene import footprints

    for rig in [
        each for each in scene.objects if each.type == "ARMATURE" and each.mode != "EDIT" and records.plays(each)
    ]:
        state = ""
        try:
            if found := [(each.changes, each.inputs) for each in update.pending(rig, scene, source_view(rig))]:
                state = repr([found, [footprints.state(each) for each in footprints.owned(rig, scene)]])
                if state == problems.get(rig.name, [None])[0]:
                    continue
                if warnings := job.run(update.update(rig, scene)).warnings:
                    problems[rig.name] = "", " ".join(warnings)
                    continue
            elif problems.get(rig.name, [None])[0] == "":  # a warning stays until the next update
                continue
            problems.pop(rig.name, None)
        except FootfallError as error:
            problems[rig.name] = state, str(error)


def _tick() -> float | None:
    if not bpy.context.scene.footfall.live:
        return None
    if is_busy():
        return WAIT
    refresh(bpy.context.scene)
    for area in (area for window in bpy.context.window_manager.windows for area in window.screen.areas):
        area.tag_redraw()
    return None


@persistent
def _changed(scene: bpy.types.Scene, depsgraph: Any) -> None:
    edited = any(depsgraph.id_type_updated(kind) for kind in ("OBJECT", "ACTION", "CURVE", "COLLECTION"))
    if edited and scene.footfall.live and not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick, first_interval=WAIT)


def register() -> None:
    bpy.app.handlers.depsgraph_update_post.append(_changed)


def unregister() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_changed)
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    problems.clear()
