"""Walk, trot and gallop four-legged rigs along the S-curve, beside the captured dog."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ...character import bone_map
from ...character.files import sources
from ...motion import bvh, measures, quat
from ...motion.arrays import Array, cross, dot, norm, runs, unit
from ...motion.errors import FootfallError
from ...motion.path import ANIMAL_GAIT_SPEEDS, traced
from ...motion.skeleton import FPS, Clip
from ...retarget import source
from ...retarget.figure import Figure
from ...training.data import manifests
from .. import courses, paths
from ..measure import Track

PACES = {
    "walk": paths.Course("walk", courses.s_curve(10), 1.2),
    "trot": paths.Course("trot", courses.s_curve(20), 3.0),
    "gallop": paths.Course("gallop", courses.s_curve(40), 6.0),
}
METARIGS = ("basic_quadruped", "wolf", "cat", "horse")
STILL = 0.35  # of the body's speed, under which a low paw counts as down


@dataclass(frozen=True)
class Legs:
    stretch: float  # the most that any bone grows, as a share of its length
    wrong_way: float  # degrees that any knee or elbow goes past straight


def legs(track: Track) -> Legs:
    figure, poses, stretch, wrong = track.space.figure, track.clip.poses, 0.0, 0.0
    for foot, leg in enumerate(figure.body.legs):
        links = np.diff(poses.positions[:, list(leg.joints)], axis=1)
        stretch = max(stretch, float((norm(links) / norm(figure.skeleton.offsets[list(leg.joints[1:])])).max()) - 1)
        across = quat.rotate(quat.yaw(figure.body.heading(poses)), np.array([1.0 if foot < 2 else -1.0, 0, 0]))
        wrong = max(wrong, -float(dot(cross(unit(links[:, 0]), unit(links[:, 1])), across).min()))
    return Legs(stretch, float(np.degrees(np.arcsin(wrong))))


def footfalls(clip: Clip, figure: Figure) -> Array:
    """(frames, legs): which paws are down, judged from the motion alone."""
    paws = clip.poses.positions[:, [leg.end for leg in figure.body.legs]]
    steps = norm(np.diff(paws[..., :2], axis=0, prepend=paws[:1, :, :2], append=paws[-1:, :, :2])) * FPS
    slow = np.minimum(steps[:-1], steps[1:]) < 0.05 + STILL * traced(clip, 4.0).speeds[:, None]
    return slow & (paws[..., 2] < np.percentile(paws[..., 2], 10, axis=0) + 0.04)


def beats(down: Array) -> Array:
    """When each paw lands, as a share of the left hind's stride, on average."""
    starts = [np.array([start for start, _ in runs(foot) if start]) for foot in down.T]
    inside = [each[(each >= starts[0][0]) & (each <= starts[0][-1])] for each in starts]
    turns = [np.exp(2j * np.pi * np.interp(each, starts[0], np.arange(len(starts[0])))).mean() for each in inside]
    return np.angle(turns) / (2 * np.pi) % 1


def captured_dog(data: Path) -> tuple[Figure, dict[str, Clip]]:
    """The takes without leaps, on the dog's own skeleton."""
    wanted = [each for each in manifests.entries(data / "quadruped") if "jump" not in each.tags]
    takes = {
        entry.file: source.from_bvh(bvh.parse(manifests.read(entry, text), entry.file))
        for group in manifests.contents(wanted)
        for entry, text in group
    }
    performer = source.study_together(list(takes.values()))
    return performer.figure, {name: performer.clip(take) for name, take in takes.items()}


def captured_slide(figure: Figure, clips: dict[str, Clip], slowest: float, fastest: float) -> float:
    """Over the stretches at such speeds, with each paw's soles put on the floor where it stands."""
    found = []
    for clip in clips.values():
        soles, speeds = figure.body.soles(clip.poses), traced(clip, 4.0).speeds
        soles[..., 2] -= np.percentile(soles[..., 2], 20, axis=0)
        for start, stop in runs((speeds > slowest) & (speeds < fastest)):
            if stop - start > 12:
                joints, points = clip.poses.positions[start:stop], soles[start:stop].reshape(stop - start, -1, 3)
                found.append((measures.measure(joints, points).slide, stop - start))
    slides, frames = zip(*found)
    return float(np.average(slides, weights=frames))


def rigify(kind: str) -> bpy.types.Object:
    bpy.ops.preferences.addon_enable(module="rigify")
    getattr(bpy.ops.object, f"armature_{kind}_metarig_add")()
    metarig = bpy.context.object
    bpy.ops.pose.rigify_generate()
    bpy.data.objects.remove(metarig)
    return bpy.context.object


def _rigs(folder: Path | None) -> Iterator[tuple[str, bpy.types.Object]]:
    wanted: list[Path | str] = [*sorted(folder.iterdir() if folder else []), *METARIGS]
    for each in wanted:
        bpy.ops.wm.read_homefile(use_empty=True)
        if isinstance(each, str):
            rigify(each)
        elif each.suffix.lower() in sources.IMPORTERS:
            sources.import_file(each)
        bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = FPS, 1
        for rig in [obj for obj in bpy.data.objects if obj.type == "ARMATURE"][:1]:
            bpy.context.view_layer.objects.active = rig
            try:
                if bone_map.analyse(rig).mapping.is_animal:
                    yield f"Rigify {each}" if isinstance(each, str) else each.stem, rig
            except FootfallError:
                continue


def report(folder: Path | None, data: Path | None) -> None:
    rows = []
    for name, rig in _rigs(folder):
        cells, worst = [], []
        for course in PACES.values():
            if rig.animation_data:
                rig.animation_data.action, rig.animation_data.use_nla = None, False
            run = paths.follow(rig, course, "AUTO")
            cells.append(f"{run.measures.slide:.1f}")
            worst.append((run.path_error, 100 * legs(run.track).stretch, legs(run.track).wrong_way))
        curve = courses.add_curve(run.track.space.to_world(np.pad(courses.s_curve(90), ((0, 0), (0, 1))))[:, :2])
        times = []
        for _ in range(3):
            rig.animation_data.action = None
            began = time.perf_counter()
            bpy.ops.footfall.follow_path(curve=curve.name, frame_start=1, frame_end=900)
            times.append(time.perf_counter() - began)
        cells += [*(f"{each:.1f}" for each in np.max(worst, 0)), f"{900 / FPS / np.median(times):.0f}"]
        rows.append(f"| {name} | {' | '.join(cells)} |")
    if data is not None:
        dog, (_, trot, gallop) = captured_dog(data), ANIMAL_GAIT_SPEEDS
        slides = (captured_slide(*dog, *span) for span in ((0.5, trot + 0.4), (trot + 0.4, gallop), (gallop, 99)))
        rows.append("| The captured dog | " + " | ".join(f"{each:.1f}" for each in slides) + " | | | | |")
    print(
        "\n| Rig | Slide: walk | Trot | Gallop | Path error | Stretch (%) | Wrong way (°) | Times faster than "
        "playback |"
    )
    print("|---" * 8 + "|", *rows, sep="\n")
