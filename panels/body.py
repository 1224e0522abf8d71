"""The Body panel, and the character's volume in the viewport."""

from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ..motion import quat
from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..operators.base import active_rig
from .drawing import cancel, draw_lines, hull_edges, redraw
from .layout import Folded

SOLID, LOOSE = (0.2, 0.9, 0.9, 0.6), (1.0, 0.8, 0.3, 0.6)

_cache: dict[str, Any] = {}


class FOOTFALL_PT_body(Folded):
    bl_label = "Body"
    page = "body"
    bl_parent_id = "FOOTFALL_PT_setup"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.layout, active_rig(context)
        row = layout.row(align=True)
        row.operator("footfall.fit_body", icon="MESH_CAPSULE")
        row.prop(context.scene.footfall, "show_body", text="", icon="OVERLAY")
        column = layout.column(align=True)
        for part in rig.footfall.body_parts if rig else ():
            split = column.split(factor=0.65, align=True)
            split.prop(part, "enabled", text=part.name, translate=False)
            size = split.row()
            size.active = part.enabled
            size.prop(part, "scale", text="")


def _shown(context: bpy.types.Context) -> bpy.types.Object | None:
    rig = active_rig(context)
    return rig if context.scene.footfall.show_body and rig and rig.mode != "EDIT" else None


def _signature(rig: bpy.types.Object) -> tuple:
    """It changes when the outlines must be made again."""
    parts = [(each.name, each.enabled, each.scale) for each in rig.footfall.body_parts]
    return rig.name, rig.footfall.fingerprint, len(rig.data.bones), parts


def refresh() -> None:
    """Work the outlines out. A timer does it, since Blender's data must not be touched while it draws."""
    from ..character import bone_map, skin

    if rig := _shown(bpy.context):
        _cache.update(signature=_signature(rig), outlines=[])
        with suppress(FootfallError):  # the operators say what is wrong
            mapped = bone_map.analyse(rig)
            figure = _cache["figure"] = skin.with_volume(mapped.figure.without_fingers(), rig, mapped)
            _cache["outlines"] = [(each, hull_edges(each.corners)) for each in figure.body.volume]
        redraw()


def outlines(context: bpy.types.Context) -> list[tuple[Array, tuple[float, ...]]]:
    """The ends of each shape's edges, in the world, and their colour."""
    from ..character.space import as_shown

    if (rig := _shown(context)) is None:
        return []
    if _cache.get("signature") != _signature(rig):
        if not bpy.app.timers.is_registered(refresh):
            bpy.app.timers.register(refresh, first_interval=0.05)
    elif _cache["outlines"]:
        with suppress(FootfallError):
            space, frames = as_shown(rig, _cache["figure"])
            poses = space.read(frames).poses
            return [
                (
                    space.to_world(
                        poses.positions[0, shape.joint] + quat.rotate(poses.rotations[0, shape.joint], ends)
                    ),
                    LOOSE if shape.loose else SOLID,
                )
                for shape, ends in _cache["outlines"]
            ]
    return []


def draw_volume() -> None:
    if bpy.context.space_data.overlay.show_overlays and (found := outlines(bpy.context)):
        colours = np.repeat([colour for _, colour in found], [len(ends) for ends, _ in found], 0)
        draw_lines(np.concatenate([ends for ends, _ in found]), colours, 1.2)


def forget() -> None:
    cancel(refresh)
    _cache.clear()
