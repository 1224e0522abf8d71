"""Soft keys: key poses that only guide the motion. They have the type Jitter, and are listed in the record."""

import numpy as np

from ..motion.arrays import Array
from . import stamps
from .action import ActionView
from .fcurves import JITTER, SAME_FRAME, Address
from .records import Record, SoftPose


def is_hidden(record: Record, frame: float) -> bool:
    return any(each.start <= frame <= each.end and not each.only_generated for each in record.covers)


def follow(view: ActionView, record: Record) -> None:
    """Find each soft pose again if the animator has moved it, and forget those that are gone."""
    for pose in list(record.soft):
        if is_hidden(record, pose.frame):
            continue
        here, alike = False, list[float]()
        for address, (value, _) in pose.keys.items():
            frames, values = _jitter_keys(view, address).T
            is_here = np.abs(frames - pose.frame) < SAME_FRAME
            here |= bool((np.abs(values[is_here]) == np.float32(abs(value))).any() and value != round(value))
            alike += frames[is_here | (np.abs(values) == np.float32(abs(value)))].tolist()
        if not here and alike:
            frames, votes = np.unique(alike, return_counts=True)
            pose.frame = float(frames[np.argmax(votes - 1e-9 * np.abs(frames - pose.frame))])
        if not alike:
            record.soft.remove(pose)


def _jitter_keys(view: ActionView, address: Address) -> Array:
    keys = view.read(address)
    return keys["co"][keys["type"] == JITTER]


def frames(view: ActionView, record: Record) -> Array:
    """The frames of the soft poses that are in the view's curves."""
    return np.unique(
        [
            pose.frame
            for pose in record.soft
            if any((np.abs(_jitter_keys(view, each)[:, 0] - pose.frame) < SAME_FRAME).any() for each in pose.keys)
        ]
    )


def mark(view: ActionView, record: Record, frame: float, soft: bool) -> bool:
    """Make the animator's keys on a frame soft, or give them their former types. Says whether there are any."""
    known = next((each for each in record.soft if abs(each.frame - frame) < SAME_FRAME), SoftPose(frame, {}))
    record.soft = [each for each in record.soft if each is not known]
    pose = SoftPose(frame, {})
    for address in view.addresses:
        keys = view.read(address).copy()
        for row in np.flatnonzero((np.abs(keys["co"][:, 0] - frame) < SAME_FRAME) & ~stamps.is_stamped(keys)):
            is_marked = address in known.keys and keys["type"][row] == JITTER
            former = known.keys[address][1] if is_marked else int(keys["type"][row])
            pose.keys[address] = float(keys["co"][row, 1]), former
            keys["type"][row] = JITTER if soft else former
            view.revise(address, keys)
    record.soft += [pose] if soft and pose.keys else []
    return bool(pose.keys)
