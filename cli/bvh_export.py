"""Write a rig's animation as a BVH, in the axes of the file that the rig came from."""

import re
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ..character.evaluator import world_matrices
from ..motion import bvh, quat
from ..motion.arrays import Array, X
from ..motion.skeleton import Clip

Z_UP, Y_UP = quat.identity(), quat.from_axis_angle(X, np.array(-np.pi / 2))  # from Blender's axes to a file's
# The value of the UpAxis setting in an ASCII FBX and in a binary one. 2 is Z.
_FBX_Z_UP = re.compile(rb'UpAxis(", *"int", *"Integer", *"", *2|S.{4}intS.{4}IntegerS.{4}I\x02)', re.DOTALL)


def axes_of(path: Path) -> Array:
    """The rotation from Blender's axes to those of an FBX or glTF file. glTF is always Y up."""
    with path.open("rb") as stream:
        return Z_UP if path.suffix.lower() == ".fbx" and _FBX_Z_UP.search(stream.read(1 << 20)) else Y_UP


def finish(path: Path, rig: bpy.types.Object, frames: Array, axes: Array | None, encoding: str) -> None:
    """Rewrite what Blender's exporter wrote, which is in the armature's own space and leaves out the object's motion.

    `axes` turns the world into the file's axes. With None, the armature's own on the first frame are kept.
    """
    world = world_matrices(rig, bpy.context.scene, frames)
    travel = np.linalg.solve(world[0], world)  # the object's motion, in its space on the first frame
    if axes is None and np.allclose(travel, np.eye(4), atol=1e-6):
        return
    turn = quat.identity() if axes is None else quat.mul(axes, quat.from_matrix(world[0]))
    motion = bvh.read(path)
    clip, skeleton = motion.clip, motion.clip.skeleton
    rotations = clip.rotations.copy()
    rotations[:, 0] = quat.mul(quat.from_matrix(travel), rotations[:, 0])
    root = np.einsum("fij,fj->fi", travel[:, :3, :3], clip.root) + travel[:, :3, 3]
    slides = clip.offsets  # the exporter gives positions to every bone that could slide, whether or not it does
    if slides is not None and np.abs(slides - skeleton.offsets)[:, 1:].max() < 1e-4 * np.ptp(skeleton.rest, 0).max():
        slides = None
    turned = Clip(
        replace(skeleton, offsets=quat.rotate(turn, skeleton.offsets)),
        quat.mul(quat.mul(turn, rotations), quat.inv(turn)),
        quat.rotate(turn, root),
        offsets=None if slides is None else quat.rotate(turn, slides),
    )
    bvh.write(replace(motion, clip=turned, tips=quat.rotate(turn, motion.tips), encoding=encoding), path)
