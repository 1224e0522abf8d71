"""Run `footfall train` as a studio would, and measure the packs that it makes and what it costs."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ..motion import measures, quat
from ..motion.arrays import Array, norm
from ..motion.path import traced
from ..motion.skeleton import Clip
from ..samples import contact_sheet, mannequin
from ..training.data import corpus, manifests
from . import courses, paths

S_CURVE = paths.Course("S-curve", courses.s_curve(12), 1.2)
TODDLE = paths.Course("S-curve", courses.s_curve(7), 0.7)
# CMU's performer 133 walks like a small child. No shipped model has learned from any take of theirs.
CHILDISH = [f"133_{number}.bvh" for number in range(11, 25)]
UNSEEN = ("133_14.bvh", "133_19.bvh", "133_23.bvh")
STYLE_MINUTES = {"learned_matching": 2, "direct": 4}
TRAINERS = ("direct", "bricks", "learned_matching", "pfnn", "mann")


@dataclass(frozen=True)
class Cost:
    seconds: float  # of processor time
    gigabytes: float  # at the peak


def train(*arguments: object) -> Cost:
    process = subprocess.Popen([sys.executable, "-m", "footfall", "train", *map(str, arguments)], stdout=sys.stderr)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return Cost(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def unpack(entries: list[manifests.Entry], folder: Path) -> Path:
    """As loose files with no manifest, which is how a studio has them."""
    folder.mkdir(parents=True, exist_ok=True)
    for entry, content in (pair for group in manifests.contents(entries) for pair in group):
        (folder / entry.file).write_bytes(manifests.read(entry, content))
    return folder


def _walk(course: paths.Course, engine: str, pack: Path | None, strips: list[Array] | None) -> paths.Run:
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    run = paths.follow(rig := mannequin.add(bpy.context), course, engine.upper(), library=str(pack or ""))
    if strips is not None:
        with tempfile.TemporaryDirectory() as folder:
            frames, view = [float(each) for each in range(130, 178, 4)], np.array([1.0, 0.0, -0.14])
            strips.append(contact_sheet.strip(rig, frames, [], view, 0.42, (1600, 300), Path(folder)))
    return run


def _figures(run: paths.Run) -> str:
    found = run.measures
    return (
        f"{found.slide:.1f} | {found.hover:.1f} | {found.jitter:.2f} | {found.lift:.0f} | {run.path_error:.1f} | "
        f"{'yes' if run.good else 'no'}"
    )


def _poses(clip: Clip) -> Array:
    """The measured joints about the hips, all facing one way, on the frames in which it is walking."""
    root, joints = traced(clip, 7.0), [clip.skeleton.index(name) for name in measures.JOINTS]
    about = clip.poses.positions[:, joints] - clip.root[:, None] * [1, 1, 0]
    return quat.rotate(quat.yaw(-root.headings)[:, None], about)[root.speeds > 0.3]


def _distance(clips: list[Clip], others: list[Clip]) -> float:
    """In cm, from each pose to the nearest of the others."""
    theirs = np.concatenate([_poses(clip) for clip in others])
    return 100 * float(np.mean([norm(theirs - pose).mean(1).min() for clip in clips for pose in _poses(clip)]))


def own_capture(data: Path, work: Path, strips: list[Array] | None) -> None:
    cost = train("learned_matching", data / "accad", "--out", work / "accad", "--minutes", 5)
    print(f"\nFive minutes of learned_matching on ACCAD, in {cost.seconds:.0f} s of processor time, on the S-curve.\n")
    print("| Speed | Slide | Hover | Jitter | Lift | Path error | Good |\n" + "|---" * 7 + "|")
    for speed in (0.5, S_CURVE.speed, 1.8):
        course = paths.Course(S_CURVE.name, S_CURVE.points, speed)
        run = _walk(course, "learned_matching", work / "accad", strips if speed == S_CURVE.speed else None)
        print(f"| {speed} m/s | {_figures(run)} |")


def new_style(data: Path, work: Path, strips: list[Array] | None, minutes: dict[str, int] = STYLE_MINUTES) -> None:
    entries = [each for each in manifests.entries(data / "cmu") if each.file in CHILDISH]
    folder = unpack([each for each in entries if each.file not in UNSEEN], work / "childish")
    samples = corpus.prepare(entries)
    unseen, seen = ([each.clip for each in samples if each.name.endswith(UNSEEN) == held] for held in (True, False))
    print(f"\nA style that no shipped model saw. Its own takes are {_distance(seen, unseen):.1f} cm from the rest.\n")
    print("| Pack | From the style (cm) | Slide | Hover | Jitter | Lift | Path error | Good |\n" + "|---" * 8 + "|")
    for engine in minutes:
        train(engine, folder, "--out", work / engine, "--minutes", minutes[engine])
        for label, pack in (("shipped", None), (f"after {minutes[engine]} minutes", work / engine)):
            run = _walk(TODDLE, engine, pack, strips)
            print(f"| {engine}, {label} | {_distance([run.track.clip], unseen):.1f} | {_figures(run)} |", flush=True)


def report(data: Path, plot: Path | None) -> None:
    strips: list[Array] | None = [] if plot else None
    with tempfile.TemporaryDirectory() as folder:
        own_capture(data, Path(folder), strips)
        new_style(data, Path(folder), strips)
    if plot and strips:
        contact_sheet.save(strips, plot.resolve())


def preparing(data: Path, work: Path) -> None:
    """One performer's takes, once and then ten times over."""
    entries, seconds = manifests.entries(data / "accad"), {}
    for copies in (1, 1, 10):  # the first only warms up
        for copy in range(copies):
            unpack(entries, work / "clips" / str(copy))
        began = time.process_time()
        corpus.save(corpus.prepare(manifests.entries(work / "clips")), work / "corpus.xz")
        seconds[copies] = time.process_time() - began
    print(f"\nPreparing {len(entries)} clips takes {seconds[1]:.2f} s of processor time.")
    print(f"Ten times as many take {seconds[10]:.1f} s, which is {seconds[10] / seconds[1]:.1f} times as long.")


def memory(data: Path, work: Path, trainers: tuple[str, ...] = TRAINERS) -> None:
    """The first trainer also prepares the corpus, and the rest use that."""
    print("\n| On the whole corpus | Processor time (s) | Peak memory (GB) |\n|---|---|---|")
    for engine in trainers:
        cost = train(engine, data, "--out", work / engine, "--work", work / "whole", "--minutes", 0.2)
        print(f"| {engine} | {cost.seconds:.0f} | {cost.gigabytes:.2f} |", flush=True)


def report_costs(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        preparing(data, Path(folder))
        memory(data, Path(folder))
