"""`footfall retarget`."""

from argparse import Namespace
from pathlib import Path

import bpy

from ..character import bone_map, sources
from . import batch, session


def run(options: Namespace) -> int:
    jobs = batch.outputs(options.clips, sources.SUFFIXES, options.out, f".{options.format}")
    rig = session.open_rig(options.target, options.rig)
    bone_map.analyse(rig)  # a rig that cannot be mapped is one error, not one for each clip

    def work(clip: Path, output: Path) -> None:
        session.call(bpy.ops.footfall.retarget, filepath=str(clip.resolve()))
        try:
            bpy.context.scene.frame_end = round(rig.animation_data.action.frame_range[1])
            session.save(rig, output)
        finally:
            session.call(bpy.ops.footfall.clear)

    return batch.run(jobs, options, work, (options.target,))
