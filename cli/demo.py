"""`footfall demo`."""

import tempfile
from argparse import Namespace
from pathlib import Path

import bpy
import numpy as np

from ..scene import demo, picture
from . import session

VIEW = np.array([1.0, 0.0, -0.14])
SPREAD = 0.25
SIZE = (1600, 360)
BETWEEN = (20, 31, 42, 53, 65, 118, 134, 188)


def run(options: Namespace) -> None:
    session.start()
    rig = demo.add(bpy.context)
    start = bpy.context.scene.frame_start
    keys = [float(start + time) for time in demo.SHOT]
    frames = sorted([*keys, *(start + time for time in BETWEEN)])
    with tempfile.TemporaryDirectory() as folder:
        before = picture.strip(rig, frames, keys, VIEW, SPREAD, SIZE, Path(folder))
        session.call(bpy.ops.footfall.inbetween)
        after = picture.strip(rig, frames, keys, VIEW, SPREAD, SIZE, Path(folder))
    session.save(rig, options.out / "demo.blend")
    picture.save([before, after], (options.out / "demo.png").resolve())
    print(f"Wrote {options.out / 'demo.blend'} and {options.out / 'demo.png'}")
