"""Time Follow Path on long ranges and large libraries."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...inference.matching import database
from ...inference.runtime import packs
from ...motion.skeleton import FPS
from ...samples import mannequin
from ...scene.following import libraries
from ...training.data import manifests
from .. import courses

LONG = 9000
HOUR = 3600 * FPS

# In a process of its own, since a process only knows its highest use so far.
ADDED_MEMORY = """
import os, re, footfall
from footfall.benchmarks.timing import scale
footfall.register()
kilobytes = lambda field: int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
before = kilobytes("VmRSS")
scale.timed(scale.LONG)
print(kilobytes("VmHWM") - before, flush=True)
os._exit(0)
"""


def timed(frames: int, **arguments: Any) -> float:
    """Seconds to bake a winding walk on a new mannequin."""
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    mannequin.add(bpy.context)
    along = np.arange(0, frames / FPS * 1.15, 0.25)
    curve = courses.add_curve(np.column_stack([1.5 * np.sin(along / 3), -along]))
    began = time.perf_counter()
    bpy.ops.footfall.follow_path(curve=curve.name, frame_start=1, frame_end=frames, **arguments)
    return time.perf_counter() - began


def _an_hour(data: Path, folder: Path) -> None:
    """Copy an hour of walking and running into `folder`."""
    wanted = [each for each in manifests.entries(data) if {"walk", "run"} & set(each.tags) and "neutral" in each.tags]
    frames = 0
    for entry, content in (pair for group in manifests.contents(wanted) for pair in group):
        if frames < HOUR * 1.05:
            (folder / f"{entry.folder.name} {entry.file}").write_bytes(content := manifests.read(entry, content))
            frames += content.partition(b"Frame Time")[2].count(b"\n") - 1


def report(data: Path | None) -> None:
    timed(90)
    short, long = min(timed(LONG // 10) for _ in range(3)), timed(LONG)
    print(f"\nAUTO bakes {LONG:,} frames in {long:.2f} s, {LONG / FPS / long:.0f} times faster than they play.")
    print(f"That is {long / short:.1f} times as long as {LONG // 10} frames take.")
    if sys.platform == "linux":
        added = subprocess.run([sys.executable, "-c", ADDED_MEMORY], capture_output=True, text=True, check=True)
        megabytes = int(added.stdout.split()[-1]) / 1e3
        print(f"It adds {megabytes:.0f} MB of memory, loading the model included.")
    networks = [
        packs.SHIPPED / "learned_matching" / f"{name}.onnx" for name in ("decompressor", "stepper", "projector")
    ]
    loaded = 2 * sum(each.stat().st_size for each in networks) / 1e6  # they are stored at half precision
    replaced = re.findall(r"database take (\d+) MB", (packs.SHIPPED / "learned_matching/card.md").read_text())[0]
    print(f"LEARNED_MATCHING's networks take {loaded:.1f} MB. The database that they learned took {replaced} MB.")
    if data is None:
        return
    with tempfile.TemporaryDirectory() as folder:
        _an_hour(data, Path(folder))
        first, again = (timed(LONG // 10, engine="MATCHING", library=folder) for _ in range(2))
        cache = max(libraries.cache_folder().glob("*.npz"), key=lambda each: each.stat().st_mtime)
        library = database.load(cache)
        cache.unlink()
    assert library is not None
    print(
        f"MATCHING over {len(library.frames) / 2 / FPS / 60:.0f} minutes of capture ({library.megabytes:.0f} MB, "
        "mirrored) is "
        f"{LONG // 10 / FPS / again:.0f} times faster than playback once cached. The first run took {first:.0f} s."
    )
