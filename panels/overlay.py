"""Draw the selected characters' baked paths, coloured by gait and marked with frames, and their footprints."""

import textwrap
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..operators import live
from ..operators.base import active_rig
from . import onion_skin, weight
from .drawing import draw_dots, draw_lines

GAIT_COLOURS = np.array([[0.7, 0.7, 0.7, 1], [0.2, 0.8, 0.4, 1], [1.0, 0.75, 0.1, 1], [1.0, 0.25, 0.2, 1]], np.float32)
MOST_LABELS = 60

_cache: dict[tuple, "Drawing"] = {}


@dataclass(frozen=True, eq=False)
class Drawing:
    lines: Array  # (2 * segments, 3)
    colours: Array  # (2 * segments, 4)
    labels: list[tuple[str, Array]]
    parked: Array | None = None  # where the rig's moving parent stood as the motion was made

    def riding_with(self, rig: bpy.types.Object) -> "Drawing":
        if self.parked is None:
            return self
        matrix = np.array(rig.matrix_world @ rig.matrix_basis.inverted_safe()) @ np.linalg.inv(self.parked)
        labels = [(text, matrix[:3, :3] @ place + matrix[:3, 3]) for text, place in self.labels]
        return Drawing(self.lines @ matrix[:3, :3].T + matrix[:3, 3], self.colours, labels)


def drawing(rig: bpy.types.Object, fps: float) -> Drawing:
    from ..keyframes import records
    from ..motion.path import turned
    from ..scene.footprints import COLOURS, SOLE

    lines, colours, labels = [np.zeros((0, 3))], [np.zeros((0, 4))], []
    bakes = records.shown(rig)
    for bake in bakes:
        if len(path := np.array(bake.path)) > 1:
            lines.append(np.repeat(path[:, 1:4], 2, 0)[1:-1])
            colours.append(np.repeat(GAIT_COLOURS[path[:-1, 4].astype(int)], 2, 0))
            every = round(fps) * (1 + int((bake.end - bake.start) / fps / MOST_LABELS))
            for frame in (*np.arange(bake.start, bake.end - every / 3, every), bake.end):
                labels.append((f"{frame:g}", np.array([np.interp(frame, path[:, 0], axis) for axis in path[:, 1:4].T])))
        for each in bake.footprints if bake in records.uppermost(bakes) else ():
            outline = np.pad(turned(SOLE * each["length"], each["heading"]), ((0, 0), (0, 1))) + each["place"]
            lines.append(np.roll(np.repeat(outline, 2, 0), -1, 0))
            colours.append(np.tile(COLOURS[each["foot"] % len(COLOURS)], (2 * len(SOLE), 1)))
    parked = next((np.array(each.arguments["parked"]) for each in bakes if "parked" in each.arguments), None)
    return Drawing(np.concatenate(lines), np.concatenate(colours), labels, parked)


def _shown(context: bpy.types.Context) -> list[Drawing]:
    if not (context.scene.footfall.show_overlay and context.space_data.overlay.show_overlays):
        return []
    from ..keyframes import records

    shown, placed = {}, []
    for rig in {*context.selected_objects, active_rig(context)}:
        if rig and rig.type == "ARMATURE" and (stored := records.identity(rig)):
            key = (stored, context.scene.render.fps)
            try:
                shown[key] = _cache.get(key) or drawing(rig, context.scene.render.fps)
            except FootfallError:
                continue  # the operators say what is wrong with a record
            placed.append(shown[key].riding_with(rig))
    _cache.clear()
    _cache.update(shown)
    return [each for each in placed if len(each.lines)]


def draw_paths() -> None:
    for each in _shown(bpy.context):
        draw_lines(each.lines, each.colours, 2.5)
    for lines, colours in onion_skin.lines(bpy.context):
        draw_lines(lines, colours, 2.5)
    for places, colour in onion_skin.dots(bpy.context):
        draw_dots(places, colour, 5)


def draw_labels() -> None:
    import blf
    from bpy_extras.view3d_utils import location_3d_to_region_2d

    context = bpy.context
    blf.size(0, 11 * context.preferences.system.ui_scale)
    blf.color(0, 1, 1, 1, 1)
    taken: list[Any] = []
    for text, place in (*(label for each in _shown(context) for label in each.labels), *weight.labels(context)):
        spot = location_3d_to_region_2d(context.region, context.region_data, place)
        width, height = blf.dimensions(0, f"• {text} ")
        # At a halt, several frames share one place.
        if spot is not None and not any(abs(spot.x - x) < width and abs(spot.y - y) < 1.3 * height for x, y in taken):
            taken.append(spot)
            blf.position(0, spot.x - 3, spot.y - 4, 0)
            blf.draw(0, f"• {text}")


def draw_live_problem() -> None:
    """In the viewport itself, where no folded panel can hide it."""
    import blf

    context = bpy.context
    if context.scene.footfall.live and (rig := active_rig(context)) and rig.name in live.problems:
        scale = context.preferences.system.ui_scale
        blf.size(0, 12 * scale)
        blf.color(0, 1, 0.75, 0.3, 1)
        for number, line in enumerate(reversed(textwrap.wrap(f"Footfall Live: {live.problems[rig.name][1]}", 80))):
            blf.position(0, 70 * scale, (40 + 17 * number) * scale, 0)
            blf.draw(0, line)


def forget() -> None:
    _cache.clear()
    onion_skin.forget()
