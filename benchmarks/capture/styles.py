"""Walk the S-curve in each style, and see which style's capture the baked rig is nearest to."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...inference.styles import sources
from ...motion.arrays import Array, norm
from ...motion.path import traced
from ...motion.request import STYLES
from ...motion.skeleton import Clip
from ...motion.travel import rootspace
from ...retarget.transfer import MODEL_FIGURE, transfer
from ...samples import mannequin
from ...training.data import corpus, manifests
from ...training.data.augment import PLAIN
from ...training.locomotion.style_takes import TAKES
from .. import courses, paths


def signature(clips: list[Clip]) -> Array:
    """Each joint's mean place and its spread, as seen from under the hips, over the frames that travel."""
    seen = []
    for clip in clips:
        root, speeds = replace(traced(clip, 7.0), points=clip.root[:, :2]), traced(clip, 15.0).speeds
        seen.append(rootspace.to_root(clip.poses.positions, root)[speeds > 0.6 * np.percentile(speeds, 80)])
    return np.concatenate([np.concatenate(seen).mean(0), np.concatenate(seen).std(0)])


def captured(data: Path) -> dict[str, Array]:
    """The takes that each style was learned from. Neutral is the plain walking of a performer who was held out."""

    def style_of(name: str, tags: tuple[str, ...]) -> str | None:
        plain = name.startswith("Male1") and "walk" in tags and set(tags) <= PLAIN - {"run", "backward", "sideways"}
        return next((style for style, takes in TAKES.items() if name.startswith(takes)), "NEUTRAL" if plain else None)

    samples = corpus.prepare([each for each in manifests.entries(data) if style_of(each.file, each.tags)])
    return {
        style: signature([each.clip for each in samples if style_of(each.name.partition("/")[2], each.tags) == style])
        for style in STYLES
    }


def walked(rig: bpy.types.Object, style: str, engine: str = "AUTO") -> tuple[paths.Run, Array]:
    """At the style's own pace."""
    speed = sources.learned(style, 0).speed
    run = paths.follow(rig, paths.Course(style, courses.s_curve(8 * speed), speed), engine, style=style, life=0)
    return run, signature([transfer(run.track.clip, run.track.space.figure, MODEL_FIGURE)])


def distances(found: Array, capture: dict[str, Array]) -> dict[str, float]:
    return {style: 100 * float(norm(found - theirs).mean()) for style, theirs in capture.items()}


def report(data: Path) -> None:
    capture = captured(data)
    print("\n| Style | Pace | Slide | Hover | Jitter | Lift | From its own capture | From the next nearest |")
    print("|---" * 8 + "|")
    for style in STYLES:
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
        run, found = walked(mannequin.add(bpy.context), style)
        apart = distances(found, capture)
        own, (other, name) = apart.pop(style), min((each, key) for key, each in apart.items())
        print(f"| {style} | {run.course.speed:.1f} | {run.measures.cells()} | {own:.1f} | {other:.1f}, {name} |")
