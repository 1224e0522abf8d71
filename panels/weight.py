"""The Polish panel, and the centre of mass in the viewport: its trail, the arcs of its flights and its support."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..motion.arrays import Array, Z, norm
from ..motion.errors import FootfallError
from ..operators.base import active_rig
from ..operators.live import is_busy
from .drawing import cancel, draw_dots, draw_lines, redraw
from .layout import Folded

REACH = 75  # model frames on either side of the present one
POSSIBLE, IMPOSSIBLE, ARC = (0.3, 0.9, 0.45, 1.0), (1.0, 0.15, 0.1, 1.0), (1.0, 1.0, 1.0, 0.6)
OFF_ARC, OFF_SUPPORT = 0.03, 0.05  # standard metres, from which motion is drawn as impossible

_cache: dict[str, Any] = {}


class FOOTFALL_PT_polish(Folded):
    bl_label = "Polish"
    page = "physics"
    bl_parent_id = "FOOTFALL_PT_physics"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.footfall_polish
        layout.use_property_split = True
        layout.prop(settings, "physics")
        layout.prop(settings, "overlap")
        layout.use_property_split = False
        layout.prop(settings, "show_weight")


@dataclass(frozen=True, eq=False)
class Weight:
    """Points are in the world. The first four have a row for each model frame."""

    frames: Array  # in the scene
    centres: Array
    impossible: Array
    supports: list[Array | None]  # the corners of each
    arcs: list[Array]  # the way that gravity would take between the ends of each flight
    labels: list[tuple[str, Array]]


def weigh(rig: bpy.types.Object, scene: bpy.types.Scene) -> Weight:
    from ..character import bone_map, skin
    from ..character.evaluator import stand_in
    from ..character.space import motion_space
    from ..keyframes.frames import scene_rate
    from ..motion.path import level_ground
    from ..motion.weight import balance, flight
    from ..motion.weight.mass import masses
    from ..scene import ground
    from ..scene.physics import gravity

    rate, mapped = scene_rate(scene), bone_map.analyse(rig)
    frames = scene.frame_current + np.arange(-REACH, REACH + 1) / rate
    with stand_in(rig, scene) as copy:
        sampled = copy.sample(frames)
    space = motion_space(skin.with_volume(mapped.figure.without_fingers(), rig, mapped), sampled[:1], rig.name)
    body, poses, pull = space.figure.body, space.read(sampled).poses, gravity.pull(scene, space)
    floor = scene.footfall.ground or scene.footfall.ground_collection
    surface, centres = ground.read(floor, rig, space) if floor else level_ground(0.0), masses(body).centre(poses)
    if not pull:
        return Weight(frames, space.to_world(centres), np.zeros(len(frames), bool), [None] * len(frames), [], [])
    support = balance.support(body, poses, surface, pull)
    impossible, arcs, labels = support.judged & (support.excess(pull).max(1) > OFF_SUPPORT), [], []
    for first, last in flight.in_air(body, poses, surface):
        own = centres[first : last + 1]
        arcs.append(space.to_world(arc := flight.arc(own[0], own[-1], last - first, pull)))
        impossible[first + 1 : last] = flight.off_arc(own[1:-1], pull) > OFF_ARC
        if impossible[first + 1] and norm(own - arc).max() > OFF_ARC:
            needs = flight.frames_needed(own[0, 2], own[:, 2].max(), own[-1, 2], pull)
            text = f"{(last - first) / rate:.0f} frames, needs {needs / rate:.0f}"
            labels.append((text, space.to_world(own[own[:, 2].argmax()])))
    supports = [
        space.to_world(np.pad(balance.outline(bounds), ((0, 0), (0, 1))) + level * Z) if bounds.any() else None
        for bounds, level in zip(support.bounds, support.level)
    ]
    return Weight(frames, space.to_world(centres), impossible, supports, arcs, labels)


def _signature(rig: bpy.types.Object, scene: bpy.types.Scene) -> tuple:
    """It changes with the rig's keys, with gravity, and as the present frame nears the edge of what was sampled."""
    from ..keyframes import fcurves
    from ..keyframes.bulk import gather
    from ..keyframes.frames import scene_rate

    digest = 0
    for curve in fcurves.fcurves(rig).values():
        digest = zlib.crc32(gather(curve.keyframe_points, "handle_left", 2).tobytes(), digest)
    return (
        rig.name,
        digest,
        scene.gravity[:],
        scene.use_gravity,
        scene.frame_current * scene_rate(scene) // (REACH // 2),
    )


def refresh() -> float | None:
    """A timer does it, since Blender's data must not be touched while it draws."""
    if is_busy():
        return 0.2
    if (rig := active_rig(bpy.context)) and rig.mode != "EDIT":
        _cache.update(signature=_signature(rig, bpy.context.scene), weight=None)
        with suppress(FootfallError):  # the operators say what is wrong
            _cache["weight"] = weigh(rig, bpy.context.scene)
        redraw()
    return None


def _shown(context: bpy.types.Context) -> Weight | None:
    rig, overlays = active_rig(context), context.space_data.overlay.show_overlays
    is_own = rig and _cache.get("signature", ("",))[0] == rig.name
    return _cache["weight"] if is_own and overlays and context.scene.footfall_polish.show_weight else None


def lines(weight: Weight, frame: float) -> list[tuple[Array, Array]]:
    """The ends of the lines to draw on a frame, and their colours."""

    def segments(points: Array) -> Array:
        return np.repeat(points, 2, 0)[1:-1]

    colours, row = np.where(weight.impossible[:, None], IMPOSSIBLE, POSSIBLE), np.abs(weight.frames - frame).argmin()
    found = [(segments(weight.centres), segments(colours)), *((segments(each), np.array(ARC)) for each in weight.arcs)]
    if (corners := weight.supports[row]) is not None:
        plumb = [weight.centres[row], np.append(weight.centres[row, :2], corners[0, 2])]
        found.append((np.vstack([segments(np.vstack([corners, corners[:1]])), plumb]), colours[row]))
    return found


def draw_weight() -> None:
    context = bpy.context
    if context.scene.footfall_polish.show_weight and (rig := active_rig(context)):
        if _cache.get("signature") != _signature(rig, context.scene) and not bpy.app.timers.is_registered(refresh):
            bpy.app.timers.register(refresh, first_interval=0.1)
    if weight := _shown(context):
        for ends, colours in lines(weight, context.scene.frame_current):
            draw_lines(ends, colours, 2.0)
        row = np.abs(weight.frames - context.scene.frame_current).argmin()
        draw_dots(weight.centres[row, None], IMPOSSIBLE if weight.impossible[row] else POSSIBLE, 11)


def labels(context: bpy.types.Context) -> list[tuple[str, Array]]:
    return weight.labels if (weight := _shown(context)) else []


def forget() -> None:
    cancel(refresh)
    _cache.clear()
