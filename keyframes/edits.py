"""Work out what the animator has done to baked curves since Footfall last wrote them, and bring the record into line.

    one pose keyed again, changed, moved or pasted    its keys become the animator's
    a row of keys smoothed, or handles edited         they are marked as reworked, and get a copy before they go
    keys retimed, or bones renamed                    the record and the hidden keys follow
    animation deleted                                 what was hidden under it does not come back

Every job starts with `review`. It changes only the view and the record, which the job may then commit.
"""

from bisect import bisect_left
from dataclasses import replace

import bpy
import numpy as np

from ..motion.arrays import Array
from . import displaced, fcurves, migrate, pins, records, soft, stamps
from .action import ActionView
from .fcurves import GENERATED, SAME_FRAME, Address
from .frames import among
from .originals import Clock, Cover
from .records import Record, bone_places

LONGEST_TRIM = 4  # frames; to delete more generated frames in a row than this is to delete the animation there


def review(view: ActionView, span: tuple[float, float] | None = None, handles: bool = True) -> Record:
    """The view's record, as it should now be.

    The view is narrowed to `span` if nothing calls for all of it. Without `handles`, edits that only a slow reading
    shows are missed, and nothing may be committed.
    """
    view.revert()
    migrate.upgrade(view)
    records.follow_slot(view)
    record = records.load(view.action, view.handle)
    _follow_renames(view.obj, record)
    generated = {address: keys for address in view.curves if len(keys := _stamped(view.outline(address)))}
    known = np.isin(np.arange(stamps.RUNS), record.runs)
    _forget_deleted(view, record, generated, known)
    keyed = pins.keyed_again(view)
    is_edited = bool(keyed.pinned or keyed.doubtful) or any(
        (stamps.has_new_value(keys) | stamps.has_new_frame(keys) | ~known[stamps.runs(keys)]).any()
        for keys in generated.values()
    )
    if span and not (is_edited or record.soft or any(bake.layer for bake in record.bakes)):
        view.narrow(*span)
    for address in generated if handles else ():
        _review_shapes(view, record, address)
    if is_edited:
        _review_keys(view, record, list(generated), keyed, known)
    soft.follow(view, record)
    return record


def _stamped(keys: Array) -> Array:
    stamped = stamps.is_stamped(keys)
    return keys if stamped.all() else keys.take(np.flatnonzero(stamped))


def _follow_renames(obj: bpy.types.Object, record: Record) -> None:
    """A bone is the same if its number and place are, or if its name is gone and one new bone has its place."""
    if not (record.bones and obj.pose) or bone_places(obj, {f"{each}." for each in record.bones}) == record.bones:
        return
    now = bone_places(obj, {f"{bone.path_from_id()}." for bone in obj.pose.bones})
    renamed = {}
    for old, place in record.bones.items():
        same = [path for path, other in now.items() if other == place and (old not in now or now[old][1:] != place[1:])]
        if not same and old not in now:
            same = [path for path, other in now.items() if other[1:] == place[1:] and path not in record.bones]
        if len(same) == 1:
            renamed[old] = same[0]

    def new_path(path: str) -> str:
        owner, dot, attribute = path.rpartition(".")
        return renamed.get(owner, owner) + dot + attribute

    def moved(table: dict) -> dict:
        return {(new_path(path), index): value for (path, index), value in table.items()}

    if renamed:
        record.notes = moved(record.notes)
        for originals in record.originals:
            originals.rename({path: new_path(path) for path, _ in originals.curves})
        for cover in record.covers:
            cover.curves = moved(cover.curves)
        for pose in record.soft:
            pose.keys = moved(pose.keys)
        for bake in record.bakes:
            bake.travel = [new_path(path) for path in bake.travel]


def _forget_deleted(view: ActionView, record: Record, generated: dict[Address, Array], known: Array) -> None:
    """Drop the bakes, and the parts of covers, whose generated keys are gone. Frames are as the stamps have them."""

    def has_keys(start: float, end: float) -> bool:
        return any(
            ((keys["period"] > start - 1) & (keys["period"] < end + 1) & known[stamps.runs(keys)]).any()
            for keys in generated.values()
        )

    record.bakes = [bake for bake in record.bakes if has_keys(bake.start, bake.end)]
    if not record.covers:
        return
    frames = np.unique(np.concatenate([[], *(keys["period"][known[stamps.runs(keys)]] for keys in generated.values())]))
    covers: list[Cover] = []
    for cover in record.covers:
        emptied = [
            address
            for address, count in cover.curves.items()
            if (count >= 0 and not len(view.outline(address))) or (count > LONGEST_TRIM and address not in generated)
        ]
        if emptied and cover.has_own_keys(-np.inf, np.inf, emptied):
            record.strand(cover.originals)
        cover.curves = {address: count for address, count in cover.curves.items() if address not in emptied}
        holes, pieces = cover.holes(frames), [cover] if cover.curves else []
        holes = holes[np.diff(holes)[:, 0] > cover.gap + LONGEST_TRIM] + [SAME_FRAME, -SAME_FRAME]
        if not has_keys(cover.start - cover.gap - LONGEST_TRIM / 2, cover.end + cover.gap + LONGEST_TRIM / 2):
            holes = np.array([[-np.inf, np.inf]])
        for low, high in holes.tolist():
            if cover.has_own_keys(low, high):
                record.strand(cover.originals)
            pieces = [piece for each in pieces for piece in each.outside(low, high)]
        covers += pieces
    record.covers = covers


def _review_shapes(view: ActionView, record: Record, address: Address) -> None:
    """Adopt generated keys that have been given another type, and mark those whose handles have been edited."""
    keys = view.read(address)
    stamped = stamps.is_stamped(keys)
    retyped, reshaped = stamped & (keys["type"] != GENERATED), stamped & stamps.has_new_shape(keys)
    if reshaped.any():
        if (written := np.ptp(keys["period"][stamped])) > 0 and (now := np.ptp(keys["co"][stamped, 0])) > 0:
            reshaped &= stamps.has_new_shape(keys, now / written)
        reshaped &= ~_only_shortened(keys, record, address)
    if retyped.any() or reshaped.any():
        keys = keys.copy()
        stamps.mark_reworked(keys, reshaped | _beside(reshaped))  # the key itself may yet be adopted
        stamps.adopt(keys, retyped)
        view.revise(address, keys)


def _only_shortened(keys: Array, record: Record, address: Address) -> Array:
    """Which generated keys differ from their stamps only as Blender makes them when a key is put beside them."""
    frames, changes = keys["co"][:, 0], record.notes[address].displaced if address in record.notes else []
    is_new = ~stamps.is_stamped(keys) & ~among(frames, np.sort([each["co"][0] for each in changes]))
    gaps = np.cumsum(~is_new)[
        :-1
    ]  # for each piece between two keys, the number of the gap between old keys that it is in
    # Blender divides the curve at a new key, whose two handles are then as long as the shares of the pieces beside it.
    left, right = (np.abs(keys[name][:, 0] - frames).clip(1e-6).astype(float) for name in displaced.HANDLES)
    growth = np.cumsum(is_new * np.log(right / left))[:-1]
    shares, unchanged = np.exp((growth - growth[np.searchsorted(gaps, gaps)]).clip(-20, 20)), np.zeros(len(keys), bool)
    for pieces in (shares, np.diff(frames).clip(1e-6)):  # the second suits even handles, whatever the new key's now are
        scales, former = np.bincount(gaps, pieces)[gaps] / pieces, keys.copy()
        scales[(gaps == 0) | (gaps == (~is_new).sum())] = 1
        for name, rows in (("handle_left", slice(1, None)), ("handle_right", slice(-1))):
            former[name][rows] = keys["co"][rows] + (keys[name][rows] - keys["co"][rows]) * scales[:, None]
        unchanged |= ~stamps.has_new_shape(former)
    return _beside(is_new) & unchanged


def _beside(flags: Array) -> Array:
    return np.append(flags[1:], False) | np.append(False, flags[:-1])


def _review_keys(view: ActionView, record: Record, addresses: list[Address], keyed: pins.Keyed, known: Array) -> None:
    """Sort the generated keys that have other values or frames than their stamps into pins, rework and retiming."""
    tables = [_stamped(view.read(address)) for address in addresses]
    frames = [keys["co"][:, 0] for keys in tables]
    foreign = [~known[stamps.runs(keys)] for keys in tables]
    changed = [stamps.has_new_value(keys) | others for keys, others in zip(tables, foreign)]
    pasted = [_out_of_order(keys, ~others) for keys, others in zip(tables, foreign)]
    moved = [stamps.has_new_frame(keys) & ~one & ~other for keys, one, other in zip(tables, foreign, pasted)]
    pinned, pairs, retimed = dict(keyed.pinned), {}, _wholly_moved(tables, moved)
    shifted = [
        each & ~np.isin(stamps.runs(keys), retimed) for keys, each in zip(tables, stamps.isolated(frames, moved))
    ]
    for address, keys, others, strays, *alone in zip(
        addresses, tables, foreign, pasted, stamps.isolated(frames, changed), shifted
    ):
        # With no record of what they hide, another action's ragdoll or clip can only be the animator's.
        own = strays | alone[0] | alone[1] | (others & ~stamps.made_by(keys, (*records.GENERATORS, "filler")))
        pinned[address[0]] = np.union1d(pinned.get(address[0], []), keys["co"][own, 0])
        timed = ~(others | strays | alone[1])
        pairs[address] = np.column_stack([keys["period"][timed], keys["co"][timed, 0]]).astype(float)
    for address in addresses:
        keys = view.read(address).copy()
        # One channel makes the whole rotation or location on that frame the animator's.
        stamps.adopt(keys, among(keys["co"][:, 0], pinned[address[0]]))
        doubtful = among(keys["co"][:, 0], keyed.doubtful.get(address[0], np.zeros(0)))
        stamps.mark_reworked(keys, doubtful | stamps.has_new_value(keys) | ~known[stamps.runs(keys)])
        view.revise(address, keys)
    if any(np.abs(np.diff(each)).max(initial=0) > SAME_FRAME / 2 for each in pairs.values()):
        _retime(record, pairs)


def _wholly_moved(tables: list[Array], moved: list[Array]) -> list[int]:
    """The runs that have moved from end to end, which is retiming however few keys they have."""
    keys, flags = fcurves.joined(*tables), np.concatenate(moved)
    runs = stamps.runs(keys)
    return [
        run for run in np.unique(runs).tolist() if flags[runs == run].all() and np.ptp(keys["period"][runs == run]) >= 1
    ]


def _out_of_order(keys: Array, candidates: Array) -> Array:
    """The keys that must have been pasted: retiming keeps the order of the stamped frames, and repeats none."""
    rows, strays = np.flatnonzero(candidates), np.zeros(len(keys), bool)
    written, shifts = keys["period"][rows], keys["co"][rows, 0] - keys["period"][rows]
    if (np.diff(written) > 0).all():
        return strays
    # Of two with one stamp, the original is the one that has moved as its stamped neighbours have.
    by_stamp = np.lexsort((np.abs(shifts), written))
    around = np.lib.stride_tricks.sliding_window_view(np.pad(shifts[by_stamp], 3, "reflect"), 7)
    by_stamp = by_stamp[np.lexsort((np.abs(shifts[by_stamp] - np.median(around, 1)).round(2), written[by_stamp]))]
    firsts = np.sort(by_stamp[np.diff(written[by_stamp], prepend=-np.inf) > 0])
    strays[rows] = True
    strays[rows[firsts[_longest_rising(written[firsts].tolist())]]] = False
    return strays


def _longest_rising(values: list[float]) -> list[int]:
    """The places of a longest increasing subsequence."""
    tails: list[float] = []
    lengths = []
    for value in values:
        lengths.append(length := bisect_left(tails, value))
        tails[length : length + 1] = [value]
    places: list[int] = []
    for place in reversed(range(len(values))):
        if lengths[place] == len(tails) - len(places) - 1:
            places.append(place)
    return places[::-1]


def _clock(pairs: Array) -> Clock:
    """Through these (old, new) frames. Beyond them, time is stretched if it is evenly so within, and else shifted."""
    old, new = pairs.T
    rate = np.ptp(new) / np.ptp(old) if np.ptp(old) else 1.0
    rate = rate if np.abs(new[0] + (old - old[0]) * rate - new).max() < 0.51 else 1.0

    def clock(frames: Array) -> Array:
        frames = np.interp(frames, old, new) + (frames - np.clip(frames, old[0], old[-1])) * rate
        return np.where(np.abs(frames - frames.round()) < 1e-3, frames.round(), frames)

    return clock


def _retime(record: Record, pairs: dict[Address, Array]) -> None:
    """Move all that the record says as the keys have moved. A curve that was moved by itself has its own clock."""
    every = np.concatenate(list(pairs.values()))
    every = every[np.lexsort(every.T[::-1])]
    _, firsts, counts = np.unique(every[:, 0], return_index=True, return_counts=True)
    medians = every[firsts + counts // 2]
    common = _clock(np.column_stack([medians[:, 0], np.maximum.accumulate(medians[:, 1])]))
    apart = {
        address: _clock(own)
        for address, own in pairs.items()
        if np.abs(common(own[:, 0]) - own[:, 1]).max(initial=0) > SAME_FRAME
    }

    def clock_of(address: Address) -> Clock:
        return apart.get(address, common)

    def span(start: float, end: float) -> tuple[float, float]:
        ends = np.array([clock(np.array([start, end])) for clock in (common, *apart.values())])
        return float(ends[:, 0].min()), float(ends[:, 1].max())

    def frame(value: float) -> float:
        return float(common(np.array([value]))[0])

    for bake in record.bakes:
        bake.start, bake.end = span(bake.start, bake.end)
        if "recipe" in bake.arguments:
            asked = [None if each is None else round(frame(each)) for each in (bake.recipe.start, bake.recipe.end)]
            bake.arguments["recipe"] = replace(bake.recipe, start=asked[0], end=asked[1]).stored()
        bake.path = [[frame(mark[0]), *mark[1:]] for mark in bake.path]
        for plant in bake.footprints:
            plant["start"], plant["end"] = frame(plant["start"]), frame(plant["end"])
    for cover in record.covers:
        start, end = span(cover.start + SAME_FRAME, cover.end - SAME_FRAME)
        cover.start, cover.end = start - SAME_FRAME, end + SAME_FRAME
        cover.originals.clocks = clock_of
    for pose in record.soft:
        pose.frame = frame(pose.frame)
    for address, note in record.notes.items():
        for change in note.displaced:
            displaced.retime(change, clock_of(address))
