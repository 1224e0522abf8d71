"""Keys that have given way to a bake are kept as real keys, in a copy of the action as it was before that bake.

The copy has a fake user, and plays by itself. A Cover says which of its keys are to come back.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..motion.arrays import Array
from . import fcurves, stamps
from .action import ActionView
from .fcurves import NO_KEYS, SAME_FRAME, Address

MARK = "footfall_originals"
Clock = Callable[[Array], Array]  # from frames as they were to frames as they are


class Originals:
    """One such action. Its keys follow the animator's retiming and renaming of the curves that cover them."""

    def __init__(self, action: Any, is_kept: bool = False) -> None:
        """`action` is None if the animator has deleted it."""
        self.action = action
        self.is_kept = is_kept  # it has keys of the animator's that will not come back, so it is never deleted
        self.new_paths: dict[str, str] = {}
        self.clocks: Callable[[Address], Clock] | None = None
        self.unwritten: dict[Address, Array] | None = None  # until there is an action: how it differs from the view's
        self._curves: dict[Address, Any] | None = None

    @classmethod
    def of(cls, view: ActionView) -> "Originals":
        """The view as it now is. `write` makes the action."""
        originals = cls(None)
        originals.unwritten = {each: view.read(each) for each in (view.addresses if view.is_retimed else view.revised)}
        return originals

    @property
    def curves(self) -> dict[Address, Any]:
        if self._curves is None:
            bag = self.action and self.action.slots and fcurves.bag_of(self.action, self.action.slots[0])
            self._curves = {
                (self.new_paths.get(curve.data_path, curve.data_path), curve.array_index): curve
                for curve in (bag.fcurves if bag else ())
            }
        return self._curves

    def rename(self, new_paths: dict[str, str]) -> None:
        self.new_paths, self._curves = new_paths, None

    def read(self, address: Address) -> Array:
        keys = fcurves.read(self.curves[address]) if address in self.curves else NO_KEYS
        if self.clocks:
            keys = fcurves.retimed(keys, self.clocks(address))
            stamps.seal(keys)
        return keys

    def write(self, view: ActionView) -> None:
        """Make the action, or bring it up to date. Call this before the view's own changes are written."""
        if self.unwritten is not None:
            kept = view.detached()
            for address, keys in self.unwritten.items():
                stamps.seal(keys := keys.copy())
                kept.revise(address, keys)
            kept.flush()
            self.action = kept.action
            self.action[MARK] = b"1"  # as bytes, which exporters leave out
        elif self.action and (self.clocks or self.new_paths):
            if view.is_borrowed or not self.action.is_editable or self.action.users > 1 + self.action.use_fake_user:
                self.action, self._curves = self.action.copy(), None  # another action's bake needs it as it is
                self.action.use_fake_user = True
            for address, curve in self.curves.items():
                fcurves.write(curve, self.read(address))
                curve.data_path = address[0]
        self.unwritten, self.clocks, self.new_paths, self._curves = None, None, {}, None


@dataclass
class Cover:
    """The keys of some curves, from `start` to `end`, that are hidden under a bake."""

    originals: Originals
    kind: str  # of that bake
    layer: int
    start: float
    end: float
    curves: dict[Address, int]  # how many generated keys each had when last written, or -1 if it had no keys at all
    runs: list[int] = field(default_factory=list)  # those that the hidden generated keys may be from
    only_generated: bool = False  # the animator's own keys there are not hidden
    gap: float = 1.0  # the most frames between generated keys there when last written, so that a deletion shows

    def hidden(self, address: Address, low: float, high: float) -> Array:
        """Its keys of one curve, between two frames."""
        keys: Array = self.originals.read(address) if address in self.curves else NO_KEYS
        frames, stamped = keys["co"][:, 0], stamps.is_stamped(keys)
        inside = (frames >= max(self.start, low)) & (frames <= min(self.end, high))
        return keys[inside & (stamped | (not self.only_generated))]

    def has_own_keys(self, low: float, high: float, addresses: list[Address] | None = None) -> bool:
        """Whether any of the animator's keys is hidden between two frames."""
        return (self.start <= high and self.end >= low) and any(
            not stamps.is_stamped(self.hidden(each, low, high)).all() for each in addresses or self.curves
        )

    def outside(self, low: float, high: float) -> list["Cover"]:
        """What is left when the frames between `low` and `high` are taken out."""
        if high < self.start or low > self.end:
            return [self]
        pieces = (self.start, low), (high, self.end)
        return [replace(self, start=a, end=b, curves=dict(self.curves)) for a, b in pieces if b - a > SAME_FRAME / 2]

    def holes(self, generated: Array) -> Array:
        """(holes, 2): the stretches of it between the sorted frames of the `generated` keys, and to its two ends."""
        inner = generated[(generated > self.start) & (generated < self.end)]
        points = np.concatenate([[self.start - 1], inner, [self.end + 1]])
        return np.column_stack([points[:-1], points[1:]])
