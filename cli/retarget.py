"""`footfall retarget`."""

from argparse import Namespace
from pathlib import Path

import bpy

from ..character import bone_map, sources
from . import batch, session


def run(options: Namespace) -> int:
    jobs = batch.outputs(options.clips, sources.SUFFIXES, options.out, f".{options.format}")
    opened = [session.open_rig(options.target, options.rig)]
    bone_map.analyse(opened[0].rig)  # a rig that cannot be mapped is one error, not one for each clip

    def work(clip: Path, output: Path) -> None:
        # Each clip gets the target as it is on disk, so that no output holds anything of another.
        target = opened.pop() if opened else session.open_rig(options.target, options.rig)
        settings = {"output": "KEYS"} if options.format == "bvh" else {}  # a BVH holds the clip alone
        session.call(bpy.ops.footfall.retarget, filepath=str(clip.resolve()), **settings)
        bpy.context.scene.frame_end = session.frame_range(target.rig)[1]
        session.save(target, output)

    return batch.run(jobs, options, work, {"command": "retarget", "rig": opened[0].rig.name}, (options.target,))
