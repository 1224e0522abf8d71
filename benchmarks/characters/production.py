"""Map each control rig in a folder of .blend files, and in-between three hand-made poses on it."""

import time
from pathlib import Path

import bpy
import numpy as np

from ...character import bone_map
from ...character.character import read_character
from ...character.evaluator import stand_in
from ...motion import quat
from ...motion.arrays import norm
from ...motion.quadruped import ANIMAL, HIP_HEIGHT
from ...motion.skeleton import Clip
from ...motion.stances import Stance, pose, stand
from ...samples import demo_scene
from ..measure import track

FRAMES = [1.0, 80.0, 120.0]
PERSON = [stand(), stand(y=-2.4), Stance(y=-2.4, heading=-60, arms_out=(10, 120), elbows=(12, 45))]


def _poses(is_animal: bool) -> Clip:
    if not is_animal:
        return pose(PERSON)
    places = np.array([[0, ahead, HIP_HEIGHT] for ahead in (0, -2.4, -3.4)])
    return Clip(ANIMAL.skeleton, quat.identity(len(FRAMES), len(ANIMAL.skeleton)), places)


def _row(path: Path) -> str:
    bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False, load_ui=False)
    rigs, scene = [each for each in bpy.data.objects if each.type == "ARMATURE"], bpy.context.scene
    rig = bpy.context.view_layer.objects.active = max(rigs, key=lambda each: len(each.data.bones))
    start = time.perf_counter()
    mapped = bone_map.analyse(rig)
    with stand_in(rig, scene) as evaluator:
        way = "By trial" if read_character(evaluator, mapped, 1)[0].rig.rides else "From constraints"
    mapping = time.perf_counter() - start
    demo_scene.key_poses(rig, scene, FRAMES, _poses(mapped.mapping.is_animal))
    keys = [track(rig, each, each).clip.poses.positions for each in FRAMES]
    bpy.ops.footfall.inbetween()  # which loads the models
    start = time.perf_counter()
    bpy.ops.footfall.inbetween()
    seconds, result = time.perf_counter() - start, track(rig, FRAMES[0], FRAMES[-1])
    body = slice(mapped.figure.fingers.start)
    moved = norm(result.clip.poses.positions[np.array(FRAMES, int) - 1] - np.concatenate(keys))[:, body].max()
    cells = f"{mapping:.1f} s | {seconds:.1f} s | {1000 * moved:.1f} mm | {result.measures.cells()}"
    return f"| {path.stem} | {len(rig.data.bones):,} | {way} | {cells} |"


def report(folder: Path) -> None:
    heading = "| Rig | Bones | Controls found | Mapping | In-between | Keys moved | Slide | Hover | Jitter | Lift |"
    rows = [_row(path) for path in sorted(folder.rglob("*.blend"))]
    print(f"\nProduction rigs\n\n{heading}\n" + "|---" * 10 + "|", *rows, sep="\n")
