"""An ActionView is the curves that a job works on, in the scene's time: the active action's, or an NLA strip's.

Changes are held in the view, where reading shows them, until `flush` writes them. A view can be narrowed to a span of
frames, and then costs about the same however long the action is.
"""

import zlib
from contextlib import suppress
from functools import cache
from typing import Any

import bpy
import numpy as np

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from . import fcurves, nla, stamps
from .bulk import gather
from .fcurves import FIELDS, GENERATED, KEY, NO_KEYS, Address

MARGIN = 30  # frames round its span that a narrowed view still shows
UNCHANGED = 2e-6
# Blender's bulk access takes whole curves, and is quick only for these fields.
OUTLINE_FIELDS = ["co", *stamps.FIELDS]
OUTLINE = np.dtype([(name, KEY[name]) for name in OUTLINE_FIELDS])
_SLOW = [name for name in FIELDS if name not in OUTLINE_FIELDS]
_SETTING_ORDER = sorted(_SLOW, key=lambda each: each in fcurves.POINTS)  # setting a handle's type moves it


class ActionView:
    def __init__(self, obj: bpy.types.Object, strip: bpy.types.NlaStrip | None = None, blank: bool = False) -> None:
        """A `blank` view becomes a new action, which is not given to the object."""
        self.obj, self.is_blank = obj, blank
        self.strip = None if blank else strip or nla.tweaked(obj)
        self._holder = None if blank else self.strip or obj.animation_data
        self.scale, self.offset = nla.clock(self.strip) if self.strip else (1.0, 0.0)
        self.span: tuple[float, float] | None = None
        self.revised: dict[Address, Array] = {}
        self.show(self._holder and self._holder.action, self._holder and self._holder.action_slot)

    @classmethod
    def of(cls, obj: Any, action: bpy.types.Action, slot: bpy.types.ActionSlot) -> "ActionView":
        """A view of an action that the object need not be playing."""
        view = cls(obj, blank=True)
        view.show(action, slot)
        return view

    def show(self, action: Any, slot: Any) -> None:
        """Read this action's curves afresh."""
        self.action, self.slot = action, slot
        self._outlines: dict[Address, Array] = {}
        self._tables: dict[Address, Array] = {}
        self._find_curves()

    def _find_curves(self) -> None:
        bag = fcurves.bag_of(self.action, self.slot)
        self.curves = {(curve.data_path, curve.array_index): curve for curve in bag.fcurves} if bag else {}

    @property
    def addresses(self) -> list[Address]:
        return list(self.curves | self.revised)

    @property
    def handle(self) -> int:
        return self.slot.handle if self.slot else 0

    @property
    def is_retimed(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    def narrow(self, start: float, end: float) -> None:
        """Show only the keys round these frames. Curves with modifiers depend on all of theirs, and prevent that."""
        whole = self.is_retimed or self.revised or any(curve.modifiers for curve in self.curves.values())
        if not whole and not np.isinf([start, end]).all():
            self.span = start, end
            self._tables.clear()

    def revert(self) -> None:
        """Drop the changes that have not been written, and show all frames."""
        if self.span:
            self._tables.clear()
        self.span, self.revised = None, {}

    def _stored_outline(self, address: Address) -> Array:
        if address not in self.curves:
            return np.zeros(0, OUTLINE)
        if address not in self._outlines:
            points = fcurves.points_of(curve := self.curves[address])
            self._outlines[address] = outline = np.empty(len(points), OUTLINE)
            outline["co"] = points * [self.scale, 1] + [self.offset, 0] if self.is_retimed else points
            for name in stamps.FIELDS:
                outline[name] = gather(curve.keyframe_points, name)
        return self._outlines[address]

    def outline(self, address: Address) -> Array:
        """The frame, value and stamp of every key on the curve. A narrowed view gives them as last written."""
        return self.revised[address] if address in self.revised and not self.span else self._stored_outline(address)

    def _rows(self, address: Address) -> slice:
        frames = self._stored_outline(address)["co"][:, 0]
        if not self.span:
            return slice(0, len(frames))
        first, last = np.searchsorted(frames, np.add(self.span, [-MARGIN, MARGIN]))
        return slice(max(int(first) - 2, 0), min(int(last) + 2, len(frames)))

    def stored(self, address: Address) -> Array:
        """As `read`, but without the changes that have not been written."""
        if address in self.curves and address not in self._tables:
            curve, outline, rows = self.curves[address], self._stored_outline(address), self._rows(address)
            if self.span and 3 * (rows.stop - rows.start) < len(outline):
                self._tables[address] = _read_excerpt(curve, outline, rows, self.span)
            else:
                self._tables[address] = _timed(fcurves.read(curve), self.scale, self.offset)[rows]
        return self._tables.get(address, NO_KEYS)

    def read(self, address: Address) -> Array:
        """The keys, or those round the span. The array is shared, so copy it before changing it."""
        return self.revised[address] if address in self.revised else self.stored(address)

    def revise(self, address: Address, keys: Array) -> None:
        """Put these keys in the place of what `read` gave. A curve that is left with none will be removed."""
        self.revised[address] = keys

    def flush(self) -> None:
        """Write the changes to the action."""
        for address, keys in self.revised.items():
            if len(keys) or address in self.curves:
                self._write(address, keys)
        self.revised = {}
        self.action.update_tag()

    def _write(self, address: Address, keys: Array) -> None:
        bag, curve = fcurves.bag_of(self.action, self.slot, ensure=True), self.curves.get(address)
        if curve is None:
            curve = self.curves[address] = bag.fcurves.new(address[0], index=address[1])
            with suppress(ValueError, AttributeError):  # the bone has been deleted, or nothing plays the action
                owner = address[0].rpartition(".")[0]
                group = (self.obj.path_resolve(owner) if owner else self.obj).name
                curve.group = bag.groups.get(group) or bag.groups.new(group)
        elif (rows := self._rows(address)) != slice(0, len(outline := self._stored_outline(address))):
            if _patch(curve, outline, rows, self.stored(address), keys):
                del self._tables[address]
                return
            whole = fcurves.read(curve)
            keys = np.concatenate([whole[: rows.start], keys, whole[rows.stop :]])
        self._tables.pop(address, None)
        self._outlines[address] = keys[OUTLINE_FIELDS]
        if len(keys):
            fcurves.write(curve, _timed(keys, 1 / self.scale, -self.offset / self.scale))
        else:
            bag.fcurves.remove(self.curves.pop(address))

    def detached(self) -> "ActionView":
        """A view of a new action that holds these curves alone, as last written, and nothing else of Footfall's."""
        action = self.action.copy()
        for slot in [each for each in action.slots if each.handle != self.handle]:
            action.slots.remove(slot)
        for name in [each for each in action.keys() if each.startswith("footfall_")]:
            del action[name]
        action.use_fake_user = True
        view = ActionView.of(self.obj, action, action.slots[0])
        view.span = self.span
        return view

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


def fingerprint(obj: bpy.types.Object) -> list[Any]:
    """A value that changes with the frame or value of any key that the object plays."""
    holders = [obj.animation_data, *(strip for track in nla.tracks(obj) for strip in track.strips)]
    bags = [each and fcurves.bag_of(each.action, each.action_slot) for each in holders]
    return [
        (curve.data_path, zlib.crc32(gather(curve.keyframe_points, "co", 2).tobytes()))
        for bag in filter(None, bags)
        for curve in bag.fcurves
    ]


def _timed(keys: Array, scale: float, offset: float) -> Array:
    return keys if (scale, offset) == (1, 0) else fcurves.retimed(keys, lambda frames: frames * scale + offset)


@cache
def _enum_numbers(field: str) -> dict[str, int]:
    """The numbers of an enum's names, or none if the field is no enum."""
    definition = bpy.types.Keyframe.bl_rna.properties[field]
    return {item.identifier: item.value for item in definition.enum_items} if definition.type == "ENUM" else {}


def read_key(point: bpy.types.Keyframe, key: Any, fields: list[str] = _SLOW) -> None:
    """Copy one of Blender's keys into a row of a table."""
    for name in fields:
        value = getattr(point, name)
        key[name] = _enum_numbers(name)[value] if isinstance(value, str) else value


def _read_excerpt(curve: bpy.types.FCurve, outline: Array, rows: slice, edges: tuple[float, float]) -> Array:
    """Read a few keys of a long curve. A plain generated key's automatic handles are read only beside an edge."""
    keys = fcurves.fresh(rows.stop - rows.start)
    keys[OUTLINE_FIELDS], keys["type"], keys[list(fcurves.SELECTION)] = outline[rows], GENERATED, False
    frames = keys["co"][:, 0]
    inner = stamps.is_stamped(keys) & (np.minimum(abs(frames - edges[0]), abs(frames - edges[1])) > 1.5)
    for row, (point, is_inner) in enumerate(zip(curve.keyframe_points[rows], inner.tolist())):
        is_plain = point.handle_left_type == "AUTO_CLAMPED" and point.interpolation == "BEZIER"
        if not (is_inner and is_plain and point.type == "GENERATED"):
            read_key(point, keys[row])
    return keys


def _patch(curve: bpy.types.FCurve, outline: Array, rows: slice, old: Array, new: Array) -> bool:
    """Change the `old` keys on `rows`, and the outline, to the `new`. It does nothing unless they are as many."""
    if len(old) != len(new):
        return False
    points, shaped = curve.keyframe_points, ~fcurves.is_automatic(new)
    alike = all(np.array_equal(old[name], new[name]) for name in ("period", "amplitude", "type", "interpolation"))
    if alike and np.abs(old["co"] - new["co"]).max() < UNCHANGED and not shaped.any():
        return True
    for name in OUTLINE_FIELDS:
        if (old[name] != new[name]).any():
            outline[name][rows] = new[name]
            points.foreach_set(name, np.ascontiguousarray(outline[name]).ravel())
    for name in _SETTING_ORDER:
        for row in np.flatnonzero(shaped if FIELDS[name][0] else old[name] != new[name]).tolist():
            value = new[name][row].tolist()
            named = (item for item, number in _enum_numbers(name).items() if number == value)
            setattr(points[rows.start + row], name, next(named, value))
    points.handles_recalc()
    return True
