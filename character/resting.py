"""Where a rig's channels rest, whatever an earlier action and the playhead have left in them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ..keyframes import fcurves, records
from ..keyframes.bulk import gather
from ..motion.arrays import Array
from ..motion.errors import FootfallError

AT_REST = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}
SAME = 1e-4


def transforms(obj: bpy.types.Object) -> dict[str, tuple[Any, str]]:
    """The owner and attribute of each location, rotation and scale of the object and its bones, by data path."""
    return {
        owner.path_from_id(attribute): (owner, attribute)
        for owner in (obj, *obj.pose.bones)
        for attribute in ("location", fcurves.rotation_property(owner), "scale")
    }


def channelbags(obj: bpy.types.Object) -> Iterator[tuple[Any, records.Record]]:
    """The channels and bake record of each action for this rig: the active one, and any with a slot of its name."""
    own = fcurves.channelbag(obj)
    for action in bpy.data.actions:
        for slot in action.slots:
            if (bag := fcurves.bag_of(action, slot)) and (bag == own or slot.name_display == obj.name):
                record = records.Record()
                with suppress(FootfallError):  # a damaged record only stops the work on its own action
                    record = records.load(action, slot.handle)
                yield bag, record


def left_over(obj: bpy.types.Object) -> dict[str, Array]:
    """By data path: the resting values of the transforms that have their present ones from playback.

    Those are what the active action moves, and what root motion has left behind since its action was taken off.
    Footfall's own actions have a note of where each channel rested.
    """
    known, playing, found = transforms(obj), _by_path(fcurves.channelbag(obj)), {}
    for path in playing.keys() & known.keys():
        if any(np.ptp(_values(curve)) > SAME for curve in playing[path]):
            owner, attribute = known[path]
            found[path] = np.array(getattr(obj, attribute) if owner == obj else AT_REST[attribute], float)
            for curve in playing[path] if owner == obj else ():
                found[path][curve.array_index] = _values(curve)[0]
    for bag, record in channelbags(obj):
        is_playing, travel = bag == fcurves.channelbag(obj), {path for each in record.bakes for path in each.travel}
        if not travel and not (is_playing and record.made_action):
            continue
        curves = _by_path(bag)
        for path in (curves.keys() if is_playing and record.made_action else travel & curves.keys()) & known.keys():
            owner, attribute = known[path]
            now = getattr(owner, attribute)
            is_left = path not in playing and all(
                np.abs(_values(each) - now[each.array_index]).min() < SAME for each in curves[path]
            )
            notes = [record.notes.get((path, index)) for index in range(len(now))]
            if (is_playing or is_left) and any(notes):
                before = [note.resting if note else value for note, value in zip(notes, now)]
                found[path] = np.array(before if owner == obj or record.made_action else AT_REST[attribute], float)
    return found


def put(obj: bpy.types.Object, values: dict[str, Array]) -> None:
    for path, value in values.items():
        owner, _, attribute = path.rpartition(".")
        setattr(obj.path_resolve(owner) if owner else obj, attribute, value)


def _by_path(bag: Any) -> dict[str, list[bpy.types.FCurve]]:
    found: dict[str, list[bpy.types.FCurve]] = {}
    for curve in bag.fcurves if bag else ():
        if len(curve.keyframe_points):
            found.setdefault(curve.data_path, []).append(curve)
    return found


def _values(curve: bpy.types.FCurve) -> Array:
    return gather(curve.keyframe_points, "co", 2)[:, 1]
