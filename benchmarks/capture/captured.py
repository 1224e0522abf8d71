"""In-between the held-out performers' motion from some of its frames, and compare with Blender's Bezier curves."""

from collections import defaultdict
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import bpy
import numpy as np

from ...inference.registry import ENGINES
from ...motion import measures
from ...motion.measures import Measures
from ...motion.skeleton import Clip
from ...samples import demo_scene, mannequin
from ...training.data import corpus, manifests
from ..measure import Track, track

# A take counts under the first kind that has one of its tags.
KINDS = {
    "floor work": {"crawl", "lie", "getup"},
    "terrain and climbing": {"climb", "terrain", "stairs", "step"},
    "dance": {"dance", "acrobatics"},
    "sport and fight": {"sport", "fight", "exercise"},
    "jump": {"jump", "skip"},
    "run": {"run"},
    "everyday": {"pickup", "reach", "everyday", "sit", "gesture", "crouch", "push", "carry"},
    "idle": {"idle"},
    "side and back steps": {"sideways", "backward"},
    "walk": {"walk"},
}
SPACINGS = (15, 30)
LONGEST = 241  # frames used from the middle of each take


@dataclass(frozen=True)
class Trial:
    name: str
    frames: int
    error: float
    bezier_error: float
    ours: Measures
    bezier: Measures
    capture: Measures


def held_out(data: Path, split: str, most: int) -> dict[str, list[corpus.Sample]]:
    """Up to `most` takes of each kind, spread evenly over the performers' takes."""
    entries = manifests.entries(data)
    # A folder with no such split is not the public sets, so no shipped model has seen any of it.
    entries = [entry for entry in entries if entry.split == split] or entries
    kinds = defaultdict(list)
    for sample in corpus.prepare(entries):
        kind = next((kind for kind, tags in KINDS.items() if tags & set(sample.tags)), "other")
        if len(sample.clip) > 2 * max(SPACINGS):
            kinds[kind].append(sample)
    return {
        kind: [samples[i] for i in np.unique(np.linspace(0, len(samples) - 1, most).round().astype(int))]
        for kind in (*KINDS, "other")
        if (samples := kinds[kind])
    }


def middle(clip: Clip, spacing: int) -> Clip:
    count = (min(len(clip), LONGEST) - 1) // spacing * spacing + 1
    start = (len(clip) - count) // 2
    clip = clip[start : start + count]
    return replace(clip, root=clip.root - clip.root[0] * [1, 1, 0])


def keyed(rig: bpy.types.Object, clip: Clip, spacing: int) -> Track:
    if rig.animation_data and rig.animation_data.action:
        bpy.data.actions.remove(rig.animation_data.action)
    frames = np.arange(0, len(clip), spacing)
    demo_scene.key_poses(rig, bpy.context.scene, frames.tolist(), clip[frames])
    return track(rig, 0, len(clip) - 1)


def trial(rig: bpy.types.Object, sample: corpus.Sample, spacing: int, library: str, engine: str = "AUTO") -> Trial:
    clip = middle(sample.clip, spacing)
    truth, bezier = keyed(rig, clip, 1), keyed(rig, clip, spacing)
    bpy.ops.footfall.inbetween(library=library, engine=engine)
    ours = track(rig, 0, len(clip) - 1)
    hidden = np.arange(len(clip)) % spacing > 0
    error, bezier_error = (measures.pose_error(each.joints[hidden], truth.joints[hidden]) for each in (ours, bezier))
    return Trial(sample.name, int(hidden.sum()), error, bezier_error, ours.measures, bezier.measures, truth.measures)


def _errors(trials: list[Trial]) -> str:
    ours, bezier = np.average([(each.error, each.bezier_error) for each in trials], 0, [each.frames for each in trials])
    return f"{ours:.1f} | {bezier:.1f} | {ours / bezier:.2f}"


def report(data: Path, split: str, most: int, library: str, engines: list[str]) -> None:
    kinds, rig = held_out(data, split, most), mannequin.add(bpy.context)
    for engine in (each for each in engines if "keys" in ENGINES[each].honours):
        _report(kinds, rig, split, library, engine)


def _report(
    kinds: dict[str, list[corpus.Sample]], rig: bpy.types.Object, split: str, library: str, engine: str
) -> None:
    trials = {
        (kind, spacing): [trial(rig, sample, spacing, library, engine) for sample in kinds[kind]]
        for kind in kinds
        for spacing in SPACINGS
    }
    trials |= {("all", spacing): [each for kind in kinds for each in trials[kind, spacing]] for spacing in SPACINGS}
    print(f"\n{engine}: pose error in cm, {split} performers\n")
    print("| Kind | Takes |" + "".join(f" Keys every {spacing}: Footfall | Bezier | Ratio |" for spacing in SPACINGS))
    print("|---" * (2 + 3 * len(SPACINGS)) + "|")
    for kind in (*kinds, "all"):
        print(
            f"| {kind} | {len(trials[kind, SPACINGS[0]])} | "
            + " | ".join(_errors(trials[kind, each]) for each in SPACINGS)
            + " |"
        )
    print(
        "\nMeans over the takes\n\n| Motion | Slide | Hover | Jitter | Lift | Good walks |\n|---|---|---|---|---|---|"
    )
    for kind in (kind for kind in ("walk", "run") if kind in kinds):
        rows = {f"{kind}: capture": [each.capture for each in trials[kind, SPACINGS[0]]]}
        for spacing in SPACINGS:
            rows[f"{kind}: Footfall, keys every {spacing}"] = [each.ours for each in trials[kind, spacing]]
            rows[f"{kind}: Bezier, keys every {spacing}"] = [each.bezier for each in trials[kind, spacing]]
        for label, found in rows.items():
            good = f"{sum(each.good_walk for each in found)} of {len(found)}" if kind == "walk" else ""
            print(f"| {label} | {Measures(*np.mean([astuple(each) for each in found], 0)).cells()} | {good} |")
