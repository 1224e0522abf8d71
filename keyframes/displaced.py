"""Put back the handles, interpolation and quaternion sign of keys that stayed, but had to change for a bake.

Each curve's note lists the changes in the order in which they were made.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..motion.arrays import Array
from . import fcurves, stamps
from .action import ActionView
from .fcurves import ALIGNED, FREE, SAME_FRAME, SHAPE
from .frames import among
from .originals import Clock
from .records import Record
from .stamps import Stamp

Change = dict[str, Any]
HANDLES = ("handle_left", "handle_right")


def changes(was: Array, now: Array, start: float, end: float, like: Stamp) -> list[Change]:
    """How to put back each key that differs. `at` is the frame, inside the bake, that it gave way to."""
    rows = fcurves.differ(np.ascontiguousarray(was), np.ascontiguousarray(now))
    return [
        {
            "at": float(np.clip(new["co"][0], start, end)),
            "kind": like.kind,
            "layer": like.layer,
            "co": new["co"].tolist(),
            "negated": bool(np.signbit(old["co"][1]) != np.signbit(new["co"][1])),
            "handles": [(old[name] - old["co"]).tolist() for name in HANDLES],
            "shape": [int(old[name]) for name in SHAPE],
            "left_handles": [(new[name] - new["co"]).tolist() for name in HANDLES],
            "left_as": [int(new[name]) for name in SHAPE],
        }
        for old, new in zip(was[rows], now[rows])
    ]


def retime(change: Change, clock: Clock) -> None:
    frame = change["co"][0]
    change["at"], change["co"][0] = clock(np.array([change["at"], frame])).tolist()
    for offset in (*change["handles"], *change["left_handles"]):
        offset[0] = float(clock(np.array([frame + offset[0]]))[0]) - change["co"][0]


def undo(view: ActionView, record: Record, is_due: Callable[[str, Change], bool]) -> None:
    """Undo the changes for which `is_due(data path, change)` holds. One to a hidden key waits for it to come back."""
    negations: dict[tuple[str, float], list[tuple[Any, bool]]] = {}
    for address, note in record.notes.items():
        if not any(is_due(address[0], each) for each in note.displaced):
            continue
        keys, left = view.read(address).copy(), list[Change]()
        for change in reversed(note.displaced):
            frame, value = change["co"]
            if not is_due(address[0], change):
                left.insert(0, change)
            elif later := next((each for each in left if abs(each["co"][0] - frame) < SAME_FRAME), None):
                later.update(handles=change["handles"], shape=change["shape"])
                later["negated"] ^= change["negated"]
            elif _is_hidden(record, address, frame):
                left.insert(0, change)
            else:
                key = _find(keys, frame, value)
                if change["negated"]:
                    is_same = key is not None and np.allclose(np.abs(key["co"]), np.abs([frame, value]), 1e-6, 1e-7)
                    negations.setdefault((address[0], frame), []).append((key, is_same))
                if key is not None and _is_as_left(key, change):
                    for name, offset in zip(HANDLES, change["handles"]):
                        key[name] = key["co"] + np.multiply(offset, (1, -1 if change["negated"] else 1))
                    for name, was in zip(SHAPE, change["shape"]):
                        key[name] = was
        note.displaced = left
        view.revise(address, keys)
    for (path, frame), channels in negations.items():
        tables = (view.read((path, index))["co"] for index in range(4))
        signed = sum(bool(each[among(each[:, 0], np.array([frame])), 1].any()) for each in tables)
        # To negate only some channels of a quaternion that has been keyed again would change the pose.
        is_whole = all(is_same for _, is_same in channels) and signed == sum(bool(key["co"][1]) for key, _ in channels)
        for key, _ in channels if is_whole else ():
            for name in fcurves.POINTS:
                key[name][1] *= -1


def _is_hidden(record: Record, address: fcurves.Address, frame: float) -> bool:
    return any(
        each.start <= frame <= each.end and address in each.curves and not each.only_generated for each in record.covers
    )


def _find(keys: Array, frame: float, value: float) -> Any:
    """The key on that frame, or else the nearest of the animator's with that value, which they have moved in time."""
    away = np.abs(keys["co"][:, 0] - frame)
    rows = np.flatnonzero(away < SAME_FRAME)
    rows = rows if len(rows) else np.flatnonzero((keys["co"][:, 1] == np.float32(value)) & ~stamps.is_stamped(keys))
    return keys[rows[np.argmin(away[rows])]] if len(rows) else None


def _is_as_left(key: Any, change: Change) -> bool:
    """Whether the animator has not reshaped it since. Blender shortens a handle when a key is put beside it."""
    if [int(key[name]) for name in SHAPE] != change["left_as"]:
        return False
    for name, (along, up) in zip(HANDLES, change["left_handles"]):
        now_along, now_up = key[name] - key["co"]
        turned = abs(abs(now_up) - abs(up) * now_along / (along or 1)) > 1e-4 and abs(abs(now_up) - abs(up)) > 1e-4
        if turned and key[f"{name}_type"] in (FREE, ALIGNED):
            return False
    return True
