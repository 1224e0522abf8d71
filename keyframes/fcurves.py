"""F-curves as arrays of keys, read and written whole."""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from .bulk import gather

Address = tuple[str, int]  # data path and array index

FREE, AUTO, VECTOR, ALIGNED, AUTO_CLAMPED = range(5)
CONSTANT, LINEAR, BEZIER = range(3)
KEYFRAME, JITTER, MOVING_HOLD, GENERATED = 0, 3, 4, 5
SAME_FRAME = 0.01  # Blender takes keys closer than this for one key
CUT = 2 * SAME_FRAME  # between two keys that make a jump

POINTS = ("co", "handle_left", "handle_right")
SHAPE = ("handle_left_type", "handle_right_type", "interpolation")
SELECTION = ("select_control_point", "select_left_handle", "select_right_handle")
KEY = np.dtype(
    [(name, np.float32, 2) for name in POINTS]
    + [(name, np.int32) for name in (*SHAPE, "type", "easing")]
    + [(name, np.float32) for name in ("back", "period", "amplitude")]
    + [(name, bool) for name in SELECTION]
)
FIELDS = {name: (KEY[name].shape, KEY[name].base) for name in KEY.names or ()}
# The settings that `keyframe_points.add` gives, which need not be written. Nor need automatic handles.
FRESH = np.zeros(1, KEY)
FRESH[list(SHAPE)] = AUTO_CLAMPED, AUTO_CLAMPED, BEZIER
FRESH[list(SELECTION)] = True
NO_KEYS = np.zeros(0, KEY)
_AUTOMATIC = np.isin(range(5), (AUTO, AUTO_CLAMPED))


def bag_of(action: bpy.types.Action | None, slot: bpy.types.ActionSlot | None, ensure: bool = False) -> Any:
    """What holds one slot's curves, or None."""
    if action is None or slot is None:
        return None
    if ensure:
        layer = action.layers[0] if action.layers else action.layers.new("Layer")
        strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
        return strip.channelbag(slot, ensure=True)
    return action.layers[0].strips[0].channelbag(slot) if action.layers and action.layers[0].strips else None


def channelbag(obj: bpy.types.Object) -> Any:
    animation = obj.animation_data
    return animation and bag_of(animation.action, animation.action_slot)


def fcurves(obj: bpy.types.Object) -> dict[Address, bpy.types.FCurve]:
    bag = channelbag(obj)
    return {(curve.data_path, curve.array_index): curve for curve in bag.fcurves} if bag else {}


def rotation_property(owner: Any) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(
        owner.rotation_mode, "rotation_euler"
    )


def addresses(owner: Any, attribute: str) -> list[Address]:
    path = owner.path_from_id(attribute)  # Blender quotes the bone's name
    return [(path, index) for index in range(len(getattr(owner, attribute)))]


def is_muted(curve: bpy.types.FCurve) -> bool:
    return bool(curve.mute or (curve.group and curve.group.mute))


def points_of(curve: bpy.types.FCurve) -> Array:
    """Each key's frame and value."""
    points = gather(curve.keyframe_points, "co", 2)
    if not np.isfinite(points).all():
        frame = points[~np.isfinite(points).all(1)][0, 0]
        raise FootfallError(
            f"The key on frame {frame:g} of {curve.data_path}[{curve.array_index}] is not a finite number. "
            "Correct or delete it."
        )
    return points


def frames_of(curve: bpy.types.FCurve) -> Array:
    return points_of(curve)[:, 0].astype(float)


def read(curve: bpy.types.FCurve) -> Array:
    keys = np.empty(len(curve.keyframe_points), KEY)
    for name, (shape, kind) in FIELDS.items():
        keys[name] = gather(curve.keyframe_points, name, *shape, dtype=kind)  # type: ignore[arg-type]
    return keys


def write(curve: bpy.types.FCurve, keys: Array) -> None:
    """Replace all of the curve's keys with these, which are in order."""
    points = curve.keyframe_points
    points.clear()
    points.add(len(keys))
    automatic = is_automatic(keys).all()
    for name, (shape, kind) in FIELDS.items():
        if name == "co" or (not automatic if shape else kind == np.float32 or (keys[name] != FRESH[name]).any()):
            points.foreach_set(name, np.ascontiguousarray(keys[name]).ravel())
    points.handles_recalc()


def evaluate(keys: Array, frames: Array) -> Array:
    """The values that Blender gives a curve of these keys."""
    action = bpy.data.actions.new(".Footfall")
    try:
        curve = bag_of(action, action.slots.new("OBJECT", "Curve"), ensure=True).fcurves.new("location")
        write(curve, keys)
        return np.array([curve.evaluate(frame) for frame in frames])
    finally:
        bpy.data.actions.remove(action)


def retimed(keys: Array, clock: Callable[[Array], Array]) -> Array:
    """A copy of the keys, with each frame `f` of theirs and of their handles at `clock(f)`."""
    keys = keys.copy()
    for name in POINTS:
        keys[name][:, 0] = clock(keys[name][:, 0].astype(float))
    return keys


def is_automatic(keys: Array) -> Array:
    return _AUTOMATIC[keys["handle_left_type"]] & _AUTOMATIC[keys["handle_right_type"]]


def differ(a: Array, b: Array) -> Array:
    """Which keys are not the same. Comparing their bytes is many times quicker than comparing their fields."""
    return (a.view(np.uint8) != b.view(np.uint8)).reshape(len(a), KEY.itemsize).any(1)


def fresh(count: int) -> Array:
    """Keys as Blender adds them. Repeating their bytes is far quicker than filling each field."""
    return np.frombuffer(bytearray(FRESH.tobytes() * count), KEY)


def joined(*tables: Array) -> Array:
    """A copy of them, end to end. Joining their bytes is many times quicker than joining their fields."""
    return np.frombuffer(bytearray().join(each.tobytes() for each in tables), KEY)


def in_order(*tables: Array) -> Array:
    keys = joined(*tables)
    return keys[np.argsort(keys["co"][:, 0], kind="stable")]


def split(keys: Array, frame: float) -> tuple[Array, int | None]:
    """The same curve with a key on `frame`, and its place. None is added on a key, or outside the keys.

    The curve keeps its shape if it is constant, linear or Bezier there.
    """
    frames = keys["co"][:, 0]
    after = int(np.searchsorted(frames, frame))
    if after in (0, len(keys)) or np.abs(frames - frame).min() < SAME_FRAME:
        return keys, None
    keys = np.insert(keys, after, keys[after - 1])
    before, new, following = keys[after - 1], keys[after], keys[after + 1]
    keys["handle_left_type"][after - 1 : after + 2] = keys["handle_right_type"][after - 1 : after + 2] = FREE
    if before["interpolation"] != BEZIER:
        held = before["interpolation"] == CONSTANT
        new["co"] = frame, before["co"][1] if held else np.interp(frame, frames, np.delete(keys["co"][:, 1], after))
        new["handle_left"], new["handle_right"] = new["co"] - (0.3, 0), new["co"] + (0.3, 0)
        return keys, after
    points = np.array([before["co"], before["handle_right"], following["handle_left"], following["co"]], float)
    shares = np.roots(np.array([[-1, 3, -3, 1], [3, -6, 3, 0], [-3, 3, 0, 0], [1, 0, 0, 0]]) @ (points[:, 0] - frame))
    share = float(shares[np.argmin(np.abs(shares - 0.5) + 10 * np.abs(shares.imag))].real)
    first = points[:-1] + np.diff(points, axis=0) * share
    second = first[:-1] + np.diff(first, axis=0) * share
    before["handle_right"], following["handle_left"] = first[0], first[2]
    new["handle_left"], new["handle_right"] = second
    new["co"] = frame, second[0, 1] + (second[1, 1] - second[0, 1]) * share
    return keys, after
