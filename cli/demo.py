"""`footfall demo`."""

import tempfile
from argparse import Namespace
from pathlib import Path

import bpy
import numpy as np

from ..samples import contact_sheet, demo_scene, room
from . import session

VIEW = np.array([1.0, 0.0, -0.14])
SPREAD = 0.25
SIZE = (1600, 360)
BETWEEN = (20, 31, 42, 53, 65, 118, 134, 188)


def run(options: Namespace) -> None:
    options.out.mkdir(parents=True, exist_ok=True)
    session.start()
    rig = demo_scene.add(bpy.context)
    start = bpy.context.scene.frame_start
    keys = [float(start + time) for time in demo_scene.SHOT]
    frames = sorted([*keys, *(start + time for time in BETWEEN)])
    with tempfile.TemporaryDirectory() as folder:
        before = contact_sheet.strip(rig, frames, keys, VIEW, SPREAD, SIZE, Path(folder))
        session.call(bpy.ops.footfall.inbetween)
        after = contact_sheet.strip(rig, frames, keys, VIEW, SPREAD, SIZE, Path(folder))
    session.save(session.OpenRig(rig), options.out / "demo.blend")
    contact_sheet.save([before, after], (options.out / "demo.png").resolve())
    _room(options.out)
    print(f"Wrote demo.blend, demo.png, room.blend and room.png in {options.out}")


def _room(out: Path) -> None:
    session.start()
    rig, scene = room.demo(bpy.context), bpy.context.scene
    session.call(bpy.ops.footfall.inbetween)
    beats = [float(each.frame) for each in scene.timeline_markers]
    frames = sorted([*beats, *np.linspace(scene.frame_start, scene.frame_end, 8)[:-1].round()])
    with tempfile.TemporaryDirectory() as folder:
        strip = contact_sheet.strip(rig, frames, beats, VIEW, 2 * SPREAD, SIZE, Path(folder))
    session.save(session.OpenRig(rig), out / "room.blend")
    contact_sheet.save([strip], (out / "room.png").resolve())
