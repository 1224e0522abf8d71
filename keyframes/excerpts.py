"""Read and write a few keys of a long curve. Blender's bulk access takes whole curves, and is slow for most fields."""

from functools import cache

import bpy
import numpy as np

from ..motion.arrays import Array
from .fcurves import FIELDS, GENERATED, KEY, fresh, is_automatic

STAMP = ("back", "period", "amplitude")
UNCHANGED = 2e-6
OUTLINE = np.dtype([(name, KEY[name]) for name in ("co", *STAMP)])
_SLOW = [name for name in FIELDS if name not in (OUTLINE.names or ())]
_SETTING_ORDER = sorted(_SLOW, key=lambda each: each in ("handle_left", "handle_right"))  # types move handles


@cache
def _items(field: str) -> dict[str, int]:
    """The numbers of an enum's names, or none if the field is no enum."""
    own = bpy.types.Keyframe.bl_rna.properties[field]
    return {item.identifier: item.value for item in own.enum_items} if own.type == "ENUM" else {}


def read(curve: bpy.types.FCurve, outline: Array, rows: slice, edges: tuple[float, float]) -> Array:
    """Generated keys with automatic handles are taken to be as they were made, unless they are beside an edge."""
    keys = fresh(rows.stop - rows.start)
    keys[list(OUTLINE.names or ())], keys["type"] = outline[rows], GENERATED
    frames = keys["co"][:, 0]
    plain = (keys["back"] == keys["co"][:, 1]) & (np.minimum(abs(frames - edges[0]), abs(frames - edges[1])) > 1.5)
    for row, (point, is_plain) in enumerate(zip(curve.keyframe_points[rows], plain.tolist())):
        if not (is_plain and point.type == "GENERATED" and point.handle_left_type == "AUTO_CLAMPED"):
            for name in _SLOW:
                value = getattr(point, name)
                keys[name][row] = _items(name)[value] if isinstance(value, str) else value
    return keys


def patch(curve: bpy.types.FCurve, outline: Array, rows: slice, old: Array, new: Array) -> bool:
    """Change the `old` keys on `rows`, and the outline, to the `new`. It does nothing unless they are as many."""
    if len(old) != len(new):
        return False
    points, shaped = curve.keyframe_points, ~is_automatic(new)
    alike = all(np.array_equal(old[name], new[name]) for name in ("period", "amplitude", "type", "interpolation"))
    if alike and np.abs(old["co"] - new["co"]).max() < UNCHANGED and not shaped.any() and is_automatic(old).all():
        return True
    for name in OUTLINE.names or ():
        if (old[name] != new[name]).any():
            outline[name][rows] = new[name]
            points.foreach_set(name, np.ascontiguousarray(outline[name]).ravel())
    for name in _SETTING_ORDER:
        for row in np.flatnonzero(shaped if FIELDS[name][0] else old[name] != new[name]).tolist():
            value = new[name][row].tolist()
            setattr(
                points[rows.start + row],
                name,
                next((item for item, number in _items(name).items() if number == value), value),
            )
    points.handles_recalc()
    return True
