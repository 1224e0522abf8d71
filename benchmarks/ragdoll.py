"""Measure the ragdoll: its balance with no assist, its scenes with the defaults, and its speed."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path as FilePath
from typing import Any

import bpy
import numpy as np

from .. import pipeline
from ..jobs.physics import ragdoll
from ..motion import stances
from ..motion.path import Path
from ..motion.request import Request
from ..motion.skeleton import FPS, Clip
from ..motion.travel import path_timing
from ..motion.travel.random_paths import wander
from ..ragdoll import simulate
from ..ragdoll.results import SimulationSettings
from ..retarget.transfer import MODEL_FIGURE
from ..samples import demo_scene, mannequin
from . import courses, ragdoll_scenes
from .capture import captured
from .ragdoll_scenes import Outcome, Set

SEED = 1000  # of the paths, none of which was trained or tuned on
WALKS = 40  # for each engine
IMPULSES = (0, 20, 40, 60, 80, 100, 120)  # N s
PUSH_FRAMES = 6
DIRECTIONS = 12
LOST = 50  # cm from its source at the end, at which a walk has failed
SCENES: dict[str, tuple[Callable[[bpy.types.Object], Set], dict[str, Any]]] = {
    "Walk": (ragdoll_scenes.walk, {}),
    "Hills": (ragdoll_scenes.hills, {}),
    "Stairs": (ragdoll_scenes.stairs, {}),
    "Shove": (ragdoll_scenes.shove, {}),
    "Crate, 8 kg at 5 m/s": (ragdoll_scenes.light_crate, {}),
    "Crate, 40 kg at 7 m/s": (ragdoll_scenes.heavy_crate, {}),
    "Wall": (ragdoll_scenes.wall, {}),
    "Strength 0": (ragdoll_scenes.walk, {"strength": 0}),
    "Run, hills, stairs, crate": (ragdoll_scenes.chase, {"ground": "Ground"}),
    "Walk, assist 0": (ragdoll_scenes.walk, {"assist": 0}),
    "Hills, assist 0": (ragdoll_scenes.hills, {"assist": 0}),
    "Stairs, assist 0": (ragdoll_scenes.stairs, {"assist": 0}),
}


def _fresh_rig() -> bpy.types.Object:
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions, *bpy.data.collections])
    return mannequin.add(bpy.context)


def unseen_walk(rig: bpy.types.Object, number: int, engine: str) -> Set:
    """Twenty seconds along a random curve, with changes of pace, turns, and one or two stops."""
    scene, path = Set(rig, 20), wander(np.random.default_rng([SEED, number]), 20 * FPS + 1, (0.6, 1.7))
    along = path_timing.lengths_along(path.points)
    curve = courses.add_curve(path.points[np.searchsorted(along, np.arange(0, along[-1], 0.1))])
    courses.key_timing(
        curve, {frame + 1: round(100 * along[frame] / along[-1], 1) for frame in range(0, len(path), 15)}
    )
    bpy.ops.footfall.follow_path(curve=curve.name, frame_start=1, frame_end=scene.last, engine=engine, seed=number)
    return scene


def _walks_row(label: str, outcomes: list[Outcome]) -> str:
    held = [each for each in outcomes if not each.events and each.errors[-1] < LOST]
    first = sum(not each.arguments["retakes"] for each in held)
    errors = [each.errors.mean() for each in held] or [np.nan]
    return f"| {label} | {first} of {len(outcomes)} | {len(held)} | {np.mean(errors):.1f} | {max(errors):.1f} |"


def _captured_walk(clip: Clip) -> Set:
    scene = Set(_fresh_rig(), (len(clip) - 1) / FPS)
    demo_scene.key_poses(scene.rig, bpy.context.scene, list(range(1, len(clip) + 1)), clip)
    return scene


def _walks(data: FilePath | None) -> None:
    print("\nWith assist 0, on the baked mannequin. Errors are the joints' mean distance from the source, in cm.\n")
    print("| Source | Held at the first try | With retakes | Error of those | Worst of those |\n" + "|---" * 5 + "|")
    for offset, engine in enumerate(("DIRECT", "MATCHING")):
        scenes = (unseen_walk(_fresh_rig(), offset * WALKS + number, engine) for number in range(WALKS))
        print(_walks_row(f"20 s by {engine}", [ragdoll_scenes.simulate(each, assist=0) for each in scenes]), flush=True)
    if data is not None:
        samples = [each for each in captured.held_out(data, "test", WALKS).get("walk", []) if each.level_floor]
        scenes = (_captured_walk(each.clip[: 20 * FPS]) for each in samples)
        print(_walks_row("Held-out capture", [ragdoll_scenes.simulate(each, assist=0) for each in scenes]), flush=True)


def survives(source: Clip, impulse: float, angle: float, frame: int, balance: bool) -> bool:
    """Whether the body stays up when its chest is pushed for a fifth of a second. It has no assist, and one try."""
    pushes = np.zeros((len(source), 3))
    pushes[frame : frame + PUSH_FRAMES, :2] = np.array([np.cos(angle), np.sin(angle)]) * impulse * FPS / PUSH_FRAMES
    controls = SimulationSettings(np.ones(len(source)), np.zeros(len(source)), pushes, balance, retakes=False)
    steps = partial(ragdoll.generate, MODEL_FIGURE, 0)
    return not simulate.simulate(MODEL_FIGURE, source, [], True, controls, ragdoll.PACK, steps).take.events


def push_sources() -> dict[str, Clip]:
    time = np.arange(6.0 * FPS)
    path = Path(np.column_stack([0 * time, -1.2 * time / FPS]), 0 * time, 0 * time)
    return {
        "Standing": stances.pose([stances.stand()])[np.zeros(len(time), int)],
        "Walking": pipeline.generate(MODEL_FIGURE, Request.along(path, engine="DIRECT")).clip,
    }


def _pushes() -> None:
    print(
        f"\nOf {DIRECTIONS} pushes on the chest from all round, how many are survived. 70 N s gives the body 1 m/s.\n"
    )
    print("| Push (N s) | " + " | ".join(map(str, IMPULSES)) + " |\n" + "|---" * (1 + len(IMPULSES)) + "|")
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    for name, source in push_sources().items():
        for label, balance in (("policy", True), ("PD only", False)):
            counts = (
                sum(survives(source, impulse, angle, 40 + 3 * number, balance) for number, angle in enumerate(angles))
                for impulse in IMPULSES
            )
            print(f"| {name}, {label} | " + " | ".join(map(str, counts)) + " |", flush=True)


def _scenes() -> None:
    print("\nWith the defaults, on the baked mannequin. Lengths are cm, and the assist is a share of its weight.\n")
    print(
        "| Scene | Events | Mean error | Largest error | Slide | Jitter | Source's jitter | Foot sunk | Largest jolt | "
        "Jolt in the get-up | Mean assist | Times playback |\n" + "|---" * 12 + "|"
    )
    for name, (build, arguments) in SCENES.items():
        scene = build(_fresh_rig())
        found = ragdoll_scenes.simulate(scene, **arguments)
        times = []
        for _ in range(3):
            bpy.ops.footfall.clear()
            began = time.process_time()
            bpy.ops.footfall.ragdoll(frame_start=1, frame_end=scene.last, colliders=scene.collection.name, **arguments)
            times.append(time.process_time() - began)
        cells = [name, ", ".join(found.events) or "none"]
        cells += ["", ""] if found.events else [f"{found.errors.mean():.1f}", f"{found.errors.max():.1f}"]
        cells += [f"{found.measures.slide:.1f}", f"{found.measures.jitter:.2f}", f"{found.source.measures.jitter:.2f}"]
        cells += [
            f"{found.sunk:.1f}",
            f"{found.jolts.max():.0f}",
            f"{found.rising_jolt:.0f}" if "rose" in found.events else "",
        ]
        cells += [f"{found.arguments['assist_used']['mean']:.0%}", f"{(scene.last - 1) / FPS / np.median(times):.0f}"]
        print("| " + " | ".join(cells) + " |", flush=True)


def report(data: FilePath | None) -> None:
    _scenes()
    _walks(data)
    _pushes()
