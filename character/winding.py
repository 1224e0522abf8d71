"""Find where the animator's Euler or axis-angle keys wind further than the short way round, as in a spin or a flip."""

import bpy
import numpy as np

from ..keyframes import fcurves
from ..keyframes.fcurves import SAME_FRAME
from ..motion.arrays import Array

HALF_TURN = np.radians(170)  # from here on, two poses alone do not say which way to turn
PIECE = np.radians(121)  # the most that is turned between two guides
RESPELT = np.radians(60)


def guide_frames(obj: bpy.types.Object, owner: bpy.types.bpy_struct, start: float, end: float) -> list[float]:
    """The frames in the range that cut each long turn of `owner`, the object or one of its bones, into short ones."""
    if owner.rotation_mode == "QUATERNION":
        return []
    path, curves = owner.path_from_id(fcurves.rotation_property(owner)), fcurves.fcurves(obj)
    channels = [curves.get((path, axis)) for axis in range(1 if owner.rotation_mode == "AXIS_ANGLE" else 3)]
    if not (played := [each for each in channels if each is not None and not fcurves.is_muted(each)]):
        return []
    keyed = np.concatenate([fcurves.frames_of(each) for each in played])
    keyed, found = np.union1d([start, end], keyed[(keyed > start) & (keyed < end)]), []
    for first, last in ((keyed[gap], keyed[gap + 1]) for gap in np.flatnonzero(np.diff(keyed) > 2)):
        changes = np.abs([each.evaluate(last) - each.evaluate(first) for each in played])
        if (total := changes.max()) > HALF_TURN and not _is_respelt(changes):
            frames, curve = np.arange(np.floor(first) + 1, last - SAME_FRAME), played[changes.argmax()]
            turned = np.abs([curve.evaluate(frame) - curve.evaluate(first) for frame in frames])
            pieces = int(np.ceil(total / PIECE))
            found += frames[np.abs(turned - total * np.arange(1, pieces)[:, None] / pieces).argmin(1)].tolist()
    return found


def _is_respelt(changes: Array) -> bool:
    """Whether two Euler angles both jump by half a turn: the other way to write the same rotation, and no spin."""
    return bool((np.abs(changes % (2 * np.pi) - np.pi) < RESPELT).sum() >= 2)
