"""Notice a generated key that the animator has keyed again with the same value, which pins the pose.

Such keying changes no number. It leaves two traces: the key is selected, and Blender works out the curve's
handles again, which merely selecting a key does not. Generated keys are written deselected, and one key of each curve
gets a pattern in the last bits of its handles, as a tripwire.
"""

from dataclasses import dataclass, field

import bpy
import numpy as np

from ..motion.arrays import Array
from . import fcurves, stamps
from .action import ActionView, read_key
from .bulk import gather
from .fcurves import Address
from .frames import among

TRIPWIRE, TRIPWIRE_BITS = 0b100101, np.uint32(0b111111)


def _stamped_rows(curve: bpy.types.FCurve) -> Array:
    amplitudes = gather(curve.keyframe_points, "amplitude").view([("amplitude", np.float32)])
    return np.flatnonzero(stamps.is_stamped(amplitudes))


def _tripwire_key(curve: bpy.types.FCurve, rows: Array) -> tuple[bpy.types.Keyframe | None, Array]:
    """A generated key near the middle whose handles Blender places or aligns, and the bits of their values."""
    keys = (curve.keyframe_points[row] for row in rows[max(len(rows) // 2 - 1, 0) :][:4].tolist())
    key = next((each for each in keys if "FREE" not in (each.handle_left_type, each.handle_right_type)), None)
    return key, np.array([key.handle_left.y, key.handle_right.y] if key else [], np.float32).view(np.uint32)


def _is_tripped(curve: bpy.types.FCurve, rows: Array) -> bool | None:
    """None if the curve has no key that could hold a tripwire."""
    key, bits = _tripwire_key(curve, rows)
    return key and bool((bits & TRIPWIRE_BITS != TRIPWIRE).any())


def _generated(view: ActionView) -> dict[Address, Array]:
    """The places of each curve's generated keys."""
    return {address: rows for address, curve in view.curves.items() if len(rows := _stamped_rows(curve))}


def arm(view: ActionView) -> None:
    """Set the tripwire of each curve that has generated keys."""
    for address, rows in _generated(view).items():
        key, bits = _tripwire_key(view.curves[address], rows)
        if key is not None and (bits & TRIPWIRE_BITS != TRIPWIRE).any():
            key.handle_left.y, key.handle_right.y = (bits & ~TRIPWIRE_BITS | np.uint32(TRIPWIRE)).view(np.float32)


@dataclass(frozen=True)
class Keyed:
    """Frames, by data path."""

    pinned: dict[str, Array] = field(default_factory=dict)
    # Keying from a script deselects nothing, so these may just have been selected when another frame was keyed.
    doubtful: dict[str, Array] = field(default_factory=dict)
    is_armed: bool = False  # no tripwire needs to be set again


def keyed_again(view: ActionView) -> Keyed:
    """The generated keys that have been keyed again since the tripwires were set."""
    generated = _generated(view)
    wires = {address: _is_tripped(view.curves[address], rows) for address, rows in generated.items()}
    if False in wires.values() and True not in wires.values():
        return Keyed(is_armed=True)
    selection = {
        each: gather(view.curves[each].keyframe_points, "select_control_point", dtype=bool) for each in generated
    }
    selected = [selection[address][rows] for address, rows in generated.items()]
    if not any(each.any() for each in selected):
        return Keyed()
    frames = [view.outline(address)["co"][rows, 0] for address, rows in generated.items()]
    candidates: dict[Address, tuple[Array, Array]] = {}  # the selected keys' frames, and flags for the sure ones
    for (address, rows), own_frames, alone in zip(generated.items(), frames, stamps.isolated(frames, selected)):
        keys = fcurves.fresh(int(alone.sum()))
        for key, row in zip(keys, rows[alone].tolist()):
            read_key(view.curves[address].keyframe_points[row], key, list(fcurves.FIELDS))
        # A key that is selected because its handles were edited is no pin.
        candidates[address] = (
            own_frames[alone],
            ~stamps.has_new_shape(keys, 1 / view.scale) & (wires[address] is not False),
        )
    # But a new key beside one shortens its handle too. What was keyed on most of the selected curves was keyed on all.
    seen, is_sure = (np.concatenate(each) for each in zip(*candidates.values()))
    posed = np.array([frame for frame in np.unique(seen) if is_sure[seen == frame].mean() > 0.5])
    keyed = Keyed()
    for address, (found, sure) in candidates.items():
        found, every = found[sure | np.isin(found, posed)], view.outline(address)["co"][:, 0]
        boxed = among(found, every[_is_boxed(selection[address], among(every, found))])
        for table, chosen in ((keyed.pinned, found[~boxed]), (keyed.doubtful, found[boxed])):
            if len(chosen):
                table[address[0]] = np.union1d(table.get(address[0], []), chosen)
    return keyed


def _is_boxed(selected: Array, found: Array) -> Array:
    """Which of the `found` keys are a pair in a longer row of selected keys, the rest of which are the animator's."""
    pairs = found[1:] & found[:-1]
    return (np.append(pairs, False) | np.append(False, pairs)) & ~stamps.in_short_rows(selected)


def notice(view: ActionView) -> None:
    """Make the keys that have been keyed again the animator's, at once: the next keying would deselect them."""
    if (keyed := keyed_again(view)).is_armed:
        return
    for (path, index), curve in view.curves.items():
        if path in keyed.pinned or path in keyed.doubtful:
            keys, points = view.outline((path, index)).copy(), curve.keyframe_points
            pinned, doubtful = (
                stamps.is_stamped(keys) & among(keys["co"][:, 0], each.get(path, np.zeros(0)))
                for each in (keyed.pinned, keyed.doubtful)
            )
            stamps.mark_reworked(keys, doubtful)
            for row in np.flatnonzero(doubtful).tolist():
                points[row].amplitude = keys["amplitude"][row]
            for key in (points[row] for row in np.flatnonzero(pinned).tolist()):
                key.type = "KEYFRAME" if key.type == "GENERATED" else key.type
                key.back, key.period, key.amplitude = stamps.BLENDER_DEFAULTS
    arm(view)
