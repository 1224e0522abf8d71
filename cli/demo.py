"""`footfall demo`."""

import tempfile
from argparse import Namespace
from pathlib import Path

import bpy
import numpy as np

from ..scene import demo, picture
from . import session

VIEW = np.array([1.0, 0.12, -0.14])
SPREAD = 0.17
SIZE = (1600, 400)
BETWEEN = (14, 24, 34, 44, 55, 104, 118, 172, 185)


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
