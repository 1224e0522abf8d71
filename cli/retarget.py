"""`footfall retarget`."""

import re
from argparse import Namespace
from pathlib import Path

import bpy

from ..character import bone_map, robot
from ..character.files import sources
from ..motion.errors import FootfallError
from ..robots import files as robot_files
from . import batch, session
from .files import check_output


def run(options: Namespace) -> int:
    kind = options.format or ("csv" if options.target.suffix.lower() in robot_files.SUFFIXES else "blend")
    jobs = batch.outputs(options.clips, sources.SUFFIXES, options.out, f".{kind}")
    opened = [session.open_rig(options.target, options.rig)]
    if kind == "csv" and not robot.is_robot(opened[0].rig):
        raise FootfallError(f"{options.target.name} holds no robot, which a CSV needs. Give a URDF or MJCF file.")
    bone_map.analyse(opened[0].rig)  # a rig that cannot be mapped is one error, not one for each clip

    asked = {name: getattr(options, name) for name in ("takes", "origin", "mirror", "root_motion")}
    asked = {name: value for name, value in asked.items() if value}
    inputs = [*jobs, options.target]

    def work(clip: Path, output: Path) -> None:
        # Each clip gets the target as it is on disk, so that no output holds anything of another.
        target = opened.pop() if opened else session.open_rig(options.target, options.rig)
        settings = {} if kind == "blend" else {"output": "KEYS"}  # the others hold the clip alone
        known = set(bpy.data.actions)
        session.call(bpy.ops.footfall.retarget, filepath=str(clip.resolve()), **settings, **asked)
        made = [each for each in bpy.data.actions if each not in known]
        files = {None: output} if kind == "blend" or len(made) == 1 else _files_of(made, output)
        for action, file in files.items():
            check_output(file, inputs)
            if action:
                target.rig.animation_data.action, target.rig.animation_data.action_slot = action, action.slots[0]
            bpy.context.scene.frame_end = session.frame_range(target.rig)[1]
            session.save(target, file)

    return batch.run(
        jobs, options, work, {"command": "retarget", "rig": opened[0].rig.name, **asked}, (options.target,)
    )


def _files_of(actions: list[bpy.types.Action], output: Path) -> dict[bpy.types.Action | None, Path]:
    """A file for each take, in a folder, for a format that holds only one."""
    stems = [re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.', "_", each.name) for each in actions]
    names = batch.distinct_names([(stem, output.suffix) for stem in stems])
    return {action: batch.folder_of(output) / name for action, name in zip(actions, names)}
