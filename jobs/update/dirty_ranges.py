"""Tell which frames of a bake the animator's changes affect."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...keyframes.frames import scene_rate
from ...keyframes.records import Bake
from ...motion.arrays import Array, norm, runs
from ...motion.skeleton import FPS
from ...motion.travel.path_timing import lengths_along
from ...scene import footprints
from . import snapshot

FrameRange = tuple[float, float]

EVERYTHING = -np.inf, np.inf
# In seconds, on either side of a change.
ROUND_KEY, ROUND_PROXY, ROUND_CURVE, ROUND_PRINT, ROUND_DELETION = 1.5, 3.0, 0.8, 1.5, 4.0
NEAREST_KEY = 0.25  # one nearer than this to a change is inside the stretch, and not its edge
MOST_HASTE = 0.2  # the share by which a longer or shorter curve may change the speed


@dataclass(frozen=True)
class Changes:
    generate: list[FrameRange]  # where the engine must run again
    restep: list[FrameRange]  # where only footprints changed


def find(
    rig: bpy.types.Object,
    scene: bpy.types.Scene,
    bake: Bake,
    now: dict[str, Any],
    others: list[Bake],
    has_footprints: bool,
) -> Changes:
    """`now` is the digest of the bake's inputs as they are. Under a modifier, it has no footprints to edit."""
    second, was = FPS / scene_rate(scene), bake.inputs
    spans: list[FrameRange] = []
    if "keys" in was:
        first, last = bake.recipe.span
        changed = [
            (frame, frame, ROUND_KEY) for frame in _key_frames(was["keys"], now["keys"]) if first <= frame <= last
        ]
        changed += [(begin, end, ROUND_KEY) for begin, end in _redialled(bake, now)]
        for name in {*was["proxies"], *now["proxies"]}:
            states = [each["proxies"].get(name) for each in (was, now)]
            for begin, end, _ in (each for each in states if each and states[0] != states[1]):
                spans += [EVERYTHING] * (begin is None)
                changed += [(begin, end, ROUND_PROXY)] if begin is not None and begin <= last and end >= first else []
        for begin, end, reach in changed:
            if bake.path:
                spans.append((begin - reach * second, end + reach * second))
            elif bake.overlaps(begin, end) or not any(each.overlaps(begin, end) for each in others):
                spans.append(_between_anchors(begin, end, now, second))
        spans += _along_curve(bake, now, second)
    objects = footprints.owned(rig, scene) if has_footprints else []
    moved = []
    for obj, laid in footprints.strayed([bake, *others], objects).items():
        own = obj.footfall.footprint
        if laid:
            moved.append((min(own.start, laid[4]), max(own.end, laid[5]), ROUND_PRINT))
        elif bake.overlaps(own.start, own.end) and "keys" in was and not own.pinned:  # a deletion has been undone
            spans.append((own.start - ROUND_DELETION * second, own.end + ROUND_DELETION * second))
    moved += [(each["start"], each["end"], ROUND_DELETION) for each in footprints.deleted(bake, objects)]
    steps = [(begin - reach * second, end + reach * second) for begin, end, reach in moved if bake.overlaps(begin, end)]
    held = [each[:2] for each in now.get("proxies", {}).values() if each[0] is not None] + bake.arguments.get(
        "spans", []
    )
    if (spans or steps) and "run" in bake.arguments:  # a prop's keys and a partner's depend on the whole shot
        return Changes([EVERYTHING], [])
    return Changes(_merged(spans, held, second if bake.path else 0), _merged(steps, held, 0))


def _redialled(bake: Bake, now: dict[str, Any]) -> list[FrameRange]:
    """The frames on which a keyed dial has another value than it had."""
    spans = []
    for name in {*bake.inputs.get("dials", ()), *now.get("dials", ())}:
        old, new = (snapshot.dial(each, name) for each in (bake.inputs, now))
        steady = np.full(max(len(old), len(new)), bake.recipe.dials[name], np.float16)
        differs = (old if len(old) else steady) != (new if len(new) else steady)
        spans += [(bake.start + start, bake.start + stop - 1) for start, stop in runs(differs)]
    return spans


def _key_frames(was: list[list[float]], now: list[list[float]]) -> list[float]:
    old, new = dict(zip(*was)), dict(zip(*now))
    return [frame for frame in {*old, *new} if abs(old.get(frame, np.inf) - new.get(frame, -np.inf)) > 1e-5]


def _between_anchors(begin: float, end: float, now: dict[str, Any], second: float) -> FrameRange:
    """From the key pose or proxy before a change to the one after it."""
    keyed, held = np.array(now["keys"][0]), np.array([each[:2] for each in now["proxies"].values()]).reshape(-1, 2)
    near, far = NEAREST_KEY * second, ROUND_PROXY * second
    before = np.append(keyed[keyed < begin - near], held[held[:, 1] < begin - far, 1] + 1)
    after = np.append(keyed[keyed > end + near], held[held[:, 0] > end + far, 0] - 1)
    return before.max(initial=-np.inf), after.min(initial=np.inf)


def _along_curve(bake: Bake, now: dict[str, Any], second: float) -> list[FrameRange]:
    """The frames on the part of the curve that moved, and enough more to make up its change of length."""
    if bake.inputs.get("timing") != now.get("timing"):
        return [EVERYTHING]
    old, new = snapshot.curve(bake.inputs), snapshot.curve(now)
    if np.array_equal(old, new):
        return []
    metre, count, marks = bake.arguments["metre"], min(len(old), len(new)), np.array(bake.path)
    head, tail = (_alike(old[::way][:count], new[::way][:count], 0.002 * metre) for way in (1, -1))
    if head == len(old) == len(new):
        return []
    along, covered = lengths_along(old), lengths_along(marks[:, 1:3])
    if count < 2 or abs(covered[-1] - along[-1]) > 0.1 * along[-1]:  # it waits, turns back or goes only part of the way
        return [EVERYTHING]
    begin, end = sorted(along[[max(head - 1, 0), min(len(old) - tail, len(old) - 1)]])
    lacking = max(abs(lengths_along(new)[-1] - along[-1]) / MOST_HASTE - (end - begin), 0)
    lacking /= 1 + (begin > lacking / 2 and along[-1] - end > lacking / 2)
    begin, end = np.interp([begin - lacking, end + lacking], covered * along[-1] / covered[-1], marks[:, 0])
    return [(begin - ROUND_CURVE * second, end + ROUND_CURVE * second)]


def _alike(a: Array, b: Array, within: float) -> int:
    """How many of the first points are the same."""
    return int(np.argmax(np.append(norm(a - b) > within, True)))


def _merged(spans: list[FrameRange], held: list[list[float]], clearance: float) -> list[FrameRange]:
    """Spans that touch become one, and none ends on a proxy or within `clearance` frames of one."""
    merged: list[FrameRange] = []
    for begin, end in spans:
        for first, last in sorted(held, reverse=True):
            begin = first - 2 * clearance - 1 if first - clearance <= begin <= last + clearance else begin
        for first, last in sorted(held):
            end = last + 2 * clearance + 1 if first - clearance <= end <= last + clearance else end
        merged.append((begin, end))
    joined: list[FrameRange] = []
    for begin, end in sorted(merged):
        touches = joined and begin < joined[-1][1]
        joined.append((joined[-1][0], max(joined.pop()[1], end)) if touches else (begin, end))
    return joined
