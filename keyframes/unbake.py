"""Take bakes out of a range, and put back what gave way to them. Only the view and the record change."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion.arrays import Array
from . import displaced, fcurves, stamps
from .action import ActionView
from .fcurves import SAME_FRAME, Address
from .frames import among
from .originals import Cover, Originals
from .records import CLEAN_UPS, MODIFIERS, Bake, Record, family
from .stamps import Stamp

GUARD = 0.45  # frames; the key that ends the old curve before a jump lies within this of a bake, even when retimed


@dataclass(frozen=True)
class Window:
    """A range to undo. Where the bake goes on beyond an end, the key on that end may stay for new motion to join."""

    start: float
    end: float
    goes_on: tuple[bool, bool] = False, False
    joins: tuple[bool, bool] = False, False
    cuts: tuple[float, ...] = ()  # the frames beyond which the curves must keep their shape

    @classmethod
    def within(cls, bakes: list[Bake], start: float, end: float, joins: tuple[bool, bool]) -> "Window":
        before = any(each.start < start - SAME_FRAME and each.end > start - SAME_FRAME for each in bakes)
        after = any(each.end > end + SAME_FRAME and each.start < end + SAME_FRAME for each in bakes)
        cuts = tuple(edge for edge, is_joined in zip((start, end), joins) if is_joined and np.isfinite(edge))
        return cls(start, end, (before, after), (before and joins[0], after and joins[1]), cuts)

    def bounds(self, open_ends: tuple[bool, bool]) -> tuple[float, float]:
        low, high = (
            -SAME_FRAME if is_open else SAME_FRAME if goes_on else GUARD
            for is_open, goes_on in zip(open_ends, self.goes_on)
        )
        return self.start - low, self.end + high


def undo(
    view: ActionView,
    record: Record,
    kinds: tuple[str, ...],
    start: float,
    end: float,
    join: bool,
    paths: set[str] | None = None,
) -> list[Bake]:
    """Undo the bakes of these kinds over a range, with the modifiers above them there. Gives the bakes that changed.

    With `join`, new motion is to follow, so the keys on the range's ends stay where a bake goes on beyond them.
    Given `paths`, a generator's keys on all other curves stay. A bake with root motion is always undone whole.
    """
    stack = sorted((each for each in record.bakes if each.layer), key=lambda each: each.layer)
    own = [each for each in record.bakes if each.kind in kinds and each.overlaps(start, end)]
    if kinds[0] in MODIFIERS:
        own = [each for each in own if each.shares_frames(start, end) or not join]
        if kinds[0] in CLEAN_UPS:  # it can be used both under a ragdoll and over it
            own = [each for each in own if not _is_buried(each, stack, start, end)]
    floor = min((each.layer for each in own), default=np.inf) if kinds[0] in MODIFIERS else 0
    # A new ragdoll starts from the motion that the old one did, so none of the old one can stay.
    whole = [each for each in own if each.has_root_motion or (join and each.kind == "ragdoll")]
    whole += [each for each in stack if each.has_root_motion and each.layer > floor]
    while wider := [
        each
        for each in whole
        if (each.shares_frames(start, end) or each in own) and (each.start < start or each.end > end)
    ]:
        start, end, paths = min(start, wider[0].start), max(end, wider[0].end), None
        whole += [each for each in record.bakes if each.has_root_motion and each.kind in kinds]
    going: list[Bake] = []
    for bake in (each for each in stack if each.overlaps(start, end)):
        is_above = kinds[0] not in MODIFIERS or any(bake.overlaps(each.start, each.end) for each in going)
        going += [bake] if bake in own or is_above else []
    joins = (join and not _hides_a_key(record, start), join and not _hides_a_key(record, end))
    for bake in reversed(going):
        pieces = [each for each in record.bakes if each.layer == bake.layer]
        window = Window.within(pieces, max(start, bake.start), min(end, bake.end), joins)
        if join:  # where an end goes back to a key of the animator's, the rest is cut off a frame further out
            ends = zip((start, end), (-1, 1), window.joins, window.goes_on)
            window = replace(window, cuts=tuple(at + out * (not is_joined) for at, out, is_joined, on in ends if on))
        _take_out(view, record, [bake], (bake.kind,), bake.layer, window, None)
    if kinds[0] in MODIFIERS:
        return going
    own = [each for each in record.bakes if each.kind in kinds and each.overlaps(start, end)]
    paths = None if any(each.has_root_motion and each.shares_frames(start, end) for each in own) else paths
    _take_out(view, record, own, kinds, 0, Window.within(own, start, end, (join, join)), paths)
    return going + own


def _is_buried(bake: Bake, stack: list[Bake], start: float, end: float) -> bool:
    first, last = max(start, bake.start), min(end, bake.end)
    return any(each.layer > bake.layer and each.kind != bake.kind and each.shares_frames(first, last) for each in stack)


def has_keys(view: ActionView, kinds: tuple[str, ...], start: float, end: float) -> bool:
    outlines = map(view.outline, view.addresses)
    return any((stamps.made_by(keys, kinds) & _between(keys, start - GUARD, end + GUARD)).any() for keys in outlines)


def _between(keys: Array, low: float, high: float) -> Array:
    return (keys["co"][:, 0] > low) & (keys["co"][:, 0] < high)


def _hides_a_key(record: Record, frame: float) -> bool:
    """Whether a modifier hides one of the animator's keys on a frame. New motion then ends on that key."""
    return any(each.layer and each.has_own_keys(frame - SAME_FRAME, frame + SAME_FRAME) for each in record.covers)


def _take_out(
    view: ActionView,
    record: Record,
    bakes: list[Bake],
    kinds: tuple[str, ...],
    layer: int,
    window: Window,
    paths: set[str] | None,
) -> None:
    """Undo one layer of the stack."""
    low, high = window.bounds(window.joins)
    covers = [each for each in record.covers if each.kind in kinds and each.layer == layer]
    covers = [each for each in covers if each.start < high and each.end > low]
    hidden, cuts = dict.fromkeys(each for cover in covers for each in cover.curves), list[displaced.Change]()
    (first, last), like = window.bounds(window.goes_on), Stamp(kinds[0], bakes[0].run if bakes else 0, layer=layer)

    def is_due(path: str, change: displaced.Change) -> bool:
        is_inside = first < change["at"] < last and (paths is None or path in paths)
        return is_inside and change["kind"] in kinds and change["layer"] == layer

    reshaped = {
        address: due
        for address, note in (record.notes.items() if window.cuts and bakes else ())
        if (due := [each["co"][0] for each in note.displaced if is_due(address[0], each)])
    }
    with record.backing_up(view):
        for address in hidden | dict.fromkeys(
            each for each in view.addresses if each in reshaped or _has_stamps(view, each)
        ):
            if paths is not None and address[0] not in paths:
                continue
            keys = was = view.read(address)
            gone = _with_fillers(keys, stamps.made_by(keys, kinds) & _between(keys, low, high), low, high)
            for frame in window.cuts if address in record.notes else ():
                coming = [each.hidden(address, low, high)["co"][:, 0] for each in covers]
                changing = (
                    np.concatenate([reshaped.get(address, []), *coming]) if _goes_on(bakes, frame) else np.zeros(0)
                )
                keys, gone, changes = _cut(keys, gone, changing, frame, like)
                record.notes[address].displaced += changes
                cuts += changes
            touched = stamps.is_reworked(keys)
            for bake in (each for each in bakes if address[0] in each.travel and gone.any()):
                # What was keyed on a curve without its travel would be a wrong pose once the travel is back.
                strays = ~stamps.is_stamped(keys) & _between(keys, bake.start - SAME_FRAME, bake.end + SAME_FRAME)
                gone, touched = gone | strays, touched | strays
            record.needs_backup |= bool((gone & touched).any())
            keys = keys[~gone] if gone.any() else keys
            for cover in covers:
                keys = bring_back(record, cover, address, keys, low, high)
            if keys is not was:
                view.revise(address, keys)
    uncover(record, covers, low, high, paths)
    staying = set(map(id, cuts))
    displaced.undo(view, record, lambda path, change: is_due(path, change) and id(change) not in staying)
    record.bakes = [
        piece
        for bake in record.bakes
        for piece in (outside(bake, window.start, window.end) if any(bake is each for each in bakes) else [bake])
    ]


def _has_stamps(view: ActionView, address: Address) -> bool:
    return bool(stamps.is_stamped(view.outline(address)).any())


def _goes_on(bakes: list[Bake], frame: float) -> bool:
    return any(each.start < frame < each.end for each in bakes)


def _cut(
    keys: Array, gone: Array, changing: Array, frame: float, like: Stamp
) -> tuple[Array, Array, list[displaced.Change]]:
    """Add a generated key on a frame, so that the curve beyond it keeps its shape.

    That is needed beside a key that is to go, or beside the frames `changing`, on which one returns or is reshaped.
    """
    after = int(np.searchsorted(keys["co"][:, 0], frame))
    if after in (0, len(keys)):
        return keys, gone, []
    going, (low, high) = [row for row in (after - 1, after) if gone[row]], keys["co"][after - 1 : after + 1, 0]
    is_needed = going or ((changing > low - SAME_FRAME) & (changing < high + SAME_FRAME)).any()
    split, place = fcurves.split(keys, frame) if is_needed else (keys, None)
    if place is None:
        return keys, gone, []
    stamps.stamp(split, replace(like, run=int(stamps.runs(keys)[going[0]])) if going else like, slice(place, place + 1))
    others = ~stamps.made_by(keys, family(like.kind))
    changes = displaced.changes(keys[others], np.delete(split, place)[others], frame, frame, like)
    return split, np.insert(gone, place, False), changes


def _with_fillers(keys: Array, gone: Array, low: float, high: float) -> Array:
    """Add to the keys that are to go the fillers in the window, and each row of them that leads up to such a key."""
    fillers = stamps.made_by(keys, ("filler",))
    if not fillers.any():
        return gone
    rows = np.cumsum(~fillers)
    leaning = fillers & (np.append(gone[1:], False) | np.append(False, gone[:-1]))
    return gone | fillers & (
        np.isin(rows, rows[leaning]) | _between(keys, low + GUARD + SAME_FRAME, high - GUARD - SAME_FRAME)
    )


def bring_back(record: Record, cover: Cover, address: Address, keys: Array, low: float, high: float) -> Array:
    """The keys, with those of one curve that a cover hides between two frames.

    On a frame that has both, the animator's key wins over a generated one. Otherwise the visible one is the newer.
    """
    if address in cover.curves and cover.originals.action is None:
        record.needs_backup = True  # the animator has deleted the originals, so the bake is all that they have
    if not len(hidden := cover.hidden(address, low, high)):
        return keys
    is_own = ~stamps.is_stamped(hidden)
    replaced = stamps.is_stamped(keys) & among(keys["co"][:, 0], hidden["co"][is_own, 0])
    record.needs_backup |= bool((replaced & stamps.is_reworked(keys)).any())
    keys = keys[~replaced]
    blocked = among(hidden["co"][:, 0], keys["co"][:, 0])
    if (lost := hidden["co"][blocked & (is_own | stamps.is_reworked(hidden))]).size:
        if np.abs(np.interp(lost[:, 0], *keys["co"].T) - lost[:, 1]).max() > 1e-6:
            record.strand(cover.originals)
    return fcurves.in_order(keys, hidden[~blocked])


def uncover(record: Record, covers: list[Cover], low: float, high: float, paths: set[str] | None = None) -> None:
    """Note that these covers' keys between two frames have been brought back, on these data paths or on all."""
    left = [each for each in record.covers if not any(each is cover for cover in covers)]
    for cover in covers:
        staying = {each: count for each, count in cover.curves.items() if paths is not None and each[0] not in paths}
        left += cover.outside(low, high)
        left += [replace(cover, start=max(low, cover.start), end=min(high, cover.end), curves=staying)] * bool(staying)
    record.covers = left


def hide_retargeted(view: ActionView, record: Record, start: float, end: float, paths: set[str], join: bool) -> None:
    """Hide a retargeted clip's keys under a path, which would otherwise have to meet them all as key poses."""
    clips = [each for each in record.bakes if each.kind == "retarget" and each.shares_frames(start, end)]
    if not clips:
        return
    window = Window.within(clips, start, end, (join, join))
    low, high = window.bounds(window.joins)
    cover = Cover(Originals.of(view), "follow_path", 0, low, high, {}, list(record.runs), only_generated=True)
    paths = paths | {path for each in clips for path in each.travel}
    for address in (each for each in view.addresses if each[0] in paths):
        keys = view.read(address)
        if (hidden := stamps.made_by(keys, ("retarget",)) & _between(keys, low, high)).any():
            cover.curves[address] = 0
            view.revise(address, keys[~hidden])
    record.covers += [cover] * bool(cover.curves)


def sweep(view: ActionView, record: Record) -> None:
    """With no bake left, put back all that still waits, and remove the keys that edits have parted from their bakes."""
    for cover in sorted(record.covers, key=lambda each: -each.layer):
        with record.backing_up(view):
            for address in cover.curves:
                view.revise(address, bring_back(record, cover, address, view.read(address), -np.inf, np.inf))
    record.covers = []
    with record.backing_up(view):
        for address in [each for each in view.addresses if _has_stamps(view, each)]:
            keys = view.read(address)
            record.needs_backup |= bool(stamps.is_reworked(keys).any())
            view.revise(address, keys[~stamps.is_stamped(keys)])
    displaced.undo(view, record, lambda *_: True)


def outside(bake: Bake, start: float, end: float) -> list[Bake]:
    """What is left of a bake when a range is taken out of it. A piece of a path cannot be made again by itself."""
    if not bake.shares_frames(start, end) and bake.end - bake.start > 2 * SAME_FRAME:
        return [bake]
    return [
        replace(
            bake,
            start=first,
            end=last,
            arguments=bake.arguments | {"recipe": replace(bake.recipe, start=first, end=last).stored()},
            footprints=[each for each in bake.footprints if first <= each["start"] <= last],
            path=[mark for mark in bake.path if first <= mark[0] <= last],
            inputs={} if bake.path else bake.inputs,
        )
        for first, last in ((bake.start, min(bake.end, start)), (max(bake.start, end), bake.end))
        if last > first + SAME_FRAME
    ]
