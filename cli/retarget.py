"""`footfall retarget`."""

from argparse import Namespace
from pathlib import Path

import bpy

from ..character import bone_map, robot, sources
from ..motion.errors import FootfallError
from ..robots import files as robot_files
from . import batch, session


def run(options: Namespace) -> int:
    kind = options.format or ("csv" if options.target.suffix.lower() in robot_files.SUFFIXES else "blend")
    jobs = batch.outputs(options.clips, sources.SUFFIXES, options.out, f".{kind}")
    opened = [session.open_rig(options.target, options.rig)]
    if kind == "csv" and not robot.is_robot(opened[0].rig):
        raise FootfallError(f"{options.target.name} holds no robot, which a CSV needs. Give a URDF or MJCF file.")
    bone_map.analyse(opened[0].rig)  # a rig that cannot be mapped is one error, not one for each clip

    def work(clip: Path, output: Path) -> None:
        # Each clip gets the target as it is on disk, so that no output holds anything of another.
        target = opened.pop() if opened else session.open_rig(options.target, options.rig)
        settings = {} if kind == "blend" else {"output": "KEYS"}  # the others hold the clip alone
        session.call(bpy.ops.footfall.retarget, filepath=str(clip.resolve()), **settings)
        bpy.context.scene.frame_end = session.frame_range(target.rig)[1]
        session.save(target, output)

    return batch.run(jobs, options, work, {"command": "retarget", "rig": opened[0].rig.name}, (options.target,))
