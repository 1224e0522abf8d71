"""For games: the time that a library and a locomotion set take, and what is left of the cycles after export."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np

from ..character.files import sources
from ..inference.locomotion.cycles import DIRECTIONS
from ..motion.arrays import norm
from ..motion.skeleton import FPS
from ..samples import mannequin
from .measure import track

SPEEDS = {"Walk": 1.2, "Run": 3.0}


def play(rig: bpy.types.Object, name: str) -> range:
    """Make an action the active one, and give its frames."""
    action = rig.animation_data.action = bpy.data.actions[name]
    rig.animation_data.action_slot = sources.channels_for(rig, action).slot
    first, last = action.frame_range
    return range(round(first), round(last) + 1)


def imported_cycles(path: Path) -> dict[str, tuple[float, float, float]]:
    """Import a set into an empty scene. Gives each cycle's seam in metres, slide in cm/s, and speed in m/s."""
    sources.import_file(path)
    rig, found = next(each for each in bpy.context.scene.objects if each.type == "ARMATURE"), {}
    rig.animation_data.use_nla = False
    for name in (f"{gait}_{way}" for gait in SPEEDS for way in DIRECTIONS):
        frames = play(rig, next(each.name for each in bpy.data.actions if each.name.split("|")[-1] == name))
        played = track(rig, frames[0], frames[-1])
        first, last = played.space.to_world(played.clip.poses.positions[[0, -1]])
        seam, travel = norm(first + last[0] - first[0] - last).max(), norm(last[0] - first[0])
        found[name] = float(seam), played.measures.slide, float(travel * FPS / (len(frames) - 1))
    return found


def _empty() -> None:
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])


def _timed(label: str, operator: Callable[..., object], **arguments: object) -> None:
    began, used = time.perf_counter(), time.process_time()
    operator(**arguments)
    print(
        f"| {label} | {len(bpy.data.actions)} | {time.perf_counter() - began:.1f} | {time.process_time() - used:.1f} |"
    )


def report(library: Path | None) -> None:
    """`library` is a file of many takes."""
    print("\n| Job | Actions | Seconds | Of processor time |\n|---|---|---|---|")
    if library is not None:
        mannequin.add(bpy.context)
        _timed(f"Retarget {library.name}", bpy.ops.footfall.retarget, filepath=str(library.resolve()))
        _empty()
    mannequin.add(bpy.context)
    bpy.ops.footfall.add_root_bone()
    speeds = {"walk_speed": SPEEDS["Walk"], "run_speed": SPEEDS["Run"]}
    _timed("Locomotion set", bpy.ops.footfall.locomotion_set, root_motion="ROOT", **speeds)

    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / name for name in ("set.glb", "set.fbx")]
        for file in files:
            bpy.ops.footfall.export_set(filepath=str(file))
        print("\n| After export and import | Worst seam, mm | Worst slide | Worst speed error, % |\n|---|---|---|---|")
        for file in files:
            _empty()
            cycles = imported_cycles(file)
            for gait, speed in SPEEDS.items():
                seams, slides, got = np.array([each for name, each in cycles.items() if name.startswith(gait)]).T
                errors = 100 * np.abs(got / speed - 1)
                print(
                    f"| {gait}s, {file.suffix} | {1000 * seams.max():.2f} | {slides.max():.1f} | {errors.max():.2f} |"
                )
