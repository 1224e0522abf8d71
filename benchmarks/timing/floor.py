"""Each operator's time from click to keys, beside the floor: the part of it that no code of ours can shorten."""

import cProfile
import pstats
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bpy
import numpy as np

from ...motion.stances import pose
from ...samples import demo_scene, mannequin
from .. import courses
from .speed import SHOT, long_take

FLOOR = ("onnxruntime_pybind11_state.run", "foreach_set", "mj_step")
REPEATS = 5


def jobs(take: Path) -> dict[str, Callable[[], Callable[[], object]]]:
    """Each sets up a new mannequin, and gives the operator to time."""
    ops = bpy.ops.footfall

    def inbetween(engine: str) -> Callable[[], object]:
        demo_scene.key_poses(bpy.context.object, bpy.context.scene, list(SHOT), pose(list(SHOT.values())))
        return partial(ops.inbetween, engine=engine)

    def walk() -> Callable[[], object]:
        return partial(ops.follow_path, curve=courses.add_curve(courses.s_curve(36)).name, frame_start=1, frame_end=900)

    def over_walk(operator: Callable[..., object]) -> Callable[[], object]:
        walk()()
        return partial(operator, frame_start=1, frame_end=900)

    return {
        "In-between, 120 frames": partial(inbetween, "AUTO"),
        "The same by BRICKS": partial(inbetween, "BRICKS"),
        "Follow Path, 900 frames": walk,
        "Retarget, 4,000 frames": lambda: partial(ops.retarget, filepath=str(take)),
        "Fix Feet, 900 frames": partial(over_walk, ops.fix_feet),
        "Ragdoll, 900 frames": partial(over_walk, ops.ragdoll),
    }


def report() -> None:
    print("\n| Operator | Seconds | Floor | Times the floor |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        long_take(take := Path(folder) / "long.bvh")
        for name, prepare in jobs(take).items():
            bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
            mannequin.add(bpy.context)
            operator, times, floors = prepare(), [], []
            for _ in range(REPEATS):
                began = time.perf_counter()
                operator()
                times.append(time.perf_counter() - began)
                bpy.ops.footfall.clear()
                (profile := cProfile.Profile()).runcall(operator)
                own = pstats.Stats(profile).get_stats_profile().func_profiles
                floors.append(sum(each.tottime for label, each in own.items() if any(part in label for part in FLOOR)))
                bpy.ops.footfall.clear()
            whole, floor = np.median(times), np.median(floors)
            print(f"| {name} | {whole:.3f} | {floor:.3f} | {whole / floor:.1f} |", flush=True)
