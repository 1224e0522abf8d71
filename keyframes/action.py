"""An ActionView is the curves that a job works on, in the scene's time: the active action's, or an NLA strip's.

It can be narrowed to a stretch, and then costs about the same however long the action is.
"""

from typing import Any

import bpy
import numpy as np

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from . import excerpts, fcurves, nla
from .bulk import gather
from .fcurves import NO_KEYS, Address

MARGIN = 30  # frames round a stretch that a narrowed sheet still shows


class ActionView:
    def __init__(self, obj: bpy.types.Object, strip: bpy.types.NlaStrip | None = None, blank: bool = False) -> None:
        """A `blank` sheet becomes a new action, which is not given to the object."""
        self.obj, self.is_blank = obj, blank
        self.strip = None if blank else strip or nla.tweaked(obj)
        self._holder = None if blank else self.strip or obj.animation_data
        self.action: Any = self._holder and self._holder.action
        self.slot = self._holder and self._holder.action_slot
        self.scale, self.offset = nla.clock(self.strip) if self.strip else (1.0, 0.0)
        self.stretch: tuple[float, float] | None = None
        self._outlines: dict[Address, Array] = {}
        self._tables: dict[Address, Array] = {}
        self._find_curves()

    def _find_curves(self) -> None:
        bag = fcurves.bag_of(self.action, self.slot)
        self.curves = {(curve.data_path, curve.array_index): curve for curve in bag.fcurves} if bag else {}

    @property
    def handle(self) -> int:
        return self.slot.handle if self.slot else 0

    @property
    def is_retimed(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    def narrow(self, start: float, end: float) -> None:
        """Curves with modifiers depend on all of their keys, so those are never narrowed."""
        self._tables.clear()
        whole = self.is_retimed or any(curve.modifiers for curve in self.curves.values())
        self.stretch = None if whole or np.isinf([start, end]).all() else (start, end)

    def outline(self, address: Address) -> Array:
        """Of every key on the curve, only the fields that are quick to read."""
        if address not in self._outlines:
            points = fcurves.points_of(curve := self.curves[address])
            self._outlines[address] = found = np.empty(len(points), excerpts.OUTLINE)
            found["co"] = points * [self.scale, 1] + [self.offset, 0] if self.is_retimed else points
            for name in excerpts.STAMP:
                found[name] = gather(curve.keyframe_points, name)
        return self._outlines[address]

    def _rows(self, address: Address) -> slice:
        frames = self.outline(address)["co"][:, 0]
        first, last = np.searchsorted(frames, np.add(self.stretch or (-np.inf, np.inf), [-MARGIN, MARGIN]))
        return slice(max(int(first) - 2, 0), min(int(last) + 2, len(frames)))

    def read(self, address: Address) -> Array:
        """The keys, or those round the stretch. The array is shared, so copy it before changing it."""
        if address in self.curves and address not in self._tables:
            curve, outline, rows = self.curves[address], self.outline(address), self._rows(address)
            if self.stretch and 3 * (rows.stop - rows.start) < len(outline):
                self._tables[address] = excerpts.read(curve, outline, rows, self.stretch)
            else:
                self._tables[address] = _timed(fcurves.read(curve), self.scale, self.offset)[rows]
        return self._tables.get(address, NO_KEYS)

    def write(self, address: Address, keys: Array, group: str | None = None) -> None:
        """In place of what `read` gave. A curve that is left with no keys goes."""
        bag, curve = fcurves.bag_of(self.action, self.slot, ensure=True), self.curves.get(address)
        if curve is None:
            curve = self.curves[address] = bag.fcurves.new(address[0], index=address[1])
            if group is not None:
                curve.group = bag.groups.get(group) or bag.groups.new(group)
        elif (rows := self._rows(address)) != slice(0, len(self.outline(address))):
            if excerpts.patch(curve, self.outline(address), rows, self.read(address), keys):
                del self._tables[address]
                return
            whole = fcurves.read(curve)
            keys = np.concatenate([whole[: rows.start], keys, whole[rows.stop :]])
        self._tables.pop(address, None)
        self._outlines[address] = keys[list(excerpts.OUTLINE.names or ())]
        if len(keys):
            fcurves.write(curve, _timed(keys, 1 / self.scale, -self.offset / self.scale))
        else:
            bag.fcurves.remove(self.curves.pop(address))

    @property
    def is_borrowed(self) -> bool:
        """Whether the action is linked, or its curves move another object too."""
        if self.action is None:
            return False
        others = [each for each in self.slot.users() if each != self.obj] if self.slot else []
        return bool(self.action.library or self.action.override_library or others)

    def own(self, name: str = "") -> bool:
        """Make sure of an action that can be written to, and say whether that is a new and empty one."""
        is_new = self.action is None
        if is_new or self.is_borrowed:
            slot = self.slot and self.slot.identifier
            self.action = bpy.data.actions.new(name or f"{self.obj.name}Action") if is_new else self.action.copy()
            self.slot = self.action.slots[slot] if slot else None
        self.slot = self.slot or self.action.slots.new("OBJECT", self.obj.name)
        if not self.is_blank:
            self._holder = self._holder or self.obj.animation_data_create()
            if (self._holder.action, self._holder.action_slot) != (self.action, self.slot):
                with nla.untweaked(self.obj):
                    self._holder.action = self.action
                    self._holder.action_slot = self.slot
        self._find_curves()
        return is_new

    def refuse_if_blended(self) -> None:
        """Keys that are mixed with the tracks below would not give the poses that were meant."""
        if self.action is None:
            return
        mode, influence = nla.blending(self.obj, self.strip)
        if influence < 1 or mode not in ("REPLACE", *["COMBINE"] * (not nla.has_layers_under(self.obj, self.strip))):
            raise FootfallError(
                f'The action of "{self.obj.name}" is blended with NLA tracks. Set its blending to Replace, at '
                "influence 1, or set Output to NLA Strip."
            )


def _timed(keys: Any, scale: float, offset: float) -> Array:
    if (scale, offset) != (1, 0):
        keys = keys.copy()
        for name in ("co", "handle_left", "handle_right"):
            keys[name][:, 0] = keys[name][:, 0].astype(float) * scale + offset
    return keys
