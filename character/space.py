"""The space that motion is made in: the world, at the standard size, with the rig's floor at zero."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, norm
from ..motion.errors import FootfallError
from ..motion.skeleton import Clip, Poses
from ..retarget.controls.rig import Place
from ..retarget.figure import Figure
from .evaluator import Frames, read_frame
from .vehicle import Vehicle


@dataclass(frozen=True, eq=False)
class MotionSpace:
    figure: Figure  # at the size that the rig is posed at
    object_scale: float
    mirror: Array  # (3,): undoes a negative object scale
    origin: Array  # under the rest pose's soles, in the world, over the object's scale
    facing: float  # the rest pose's heading in the world
    vehicle: Vehicle | None = None  # with one, "the world" here is that in which it is parked

    @property
    def metre(self) -> float:
        """World units to a standard metre."""
        return self.object_scale * self.figure.scale

    @property
    def world_matrix(self) -> Array:
        """`to_world` as a 4 by 4 matrix."""
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = np.diag(self.mirror * self.metre), self.to_world(np.zeros(3))
        return matrix

    def placed(self, world: Array) -> Place:
        """The armature's place in the motion space, before scaling to the standard size."""
        world = self.mirror[:, None] * world[..., :3, :]
        return Place(quat.from_matrix(world), world[..., 3] / self.object_scale - self.origin)

    def poses(self, frames: Frames) -> Poses:
        return Poses(
            *self.placed(frames.world[:, None]).carry(Place(frames.rig.poses.rotations, frames.rig.poses.positions))
        )

    def read(self, frames: Frames) -> Clip:
        return self.figure.read(self.poses(frames))

    def goal(self, clip: Clip, world: Array) -> Poses:
        """The figure's joints in the armature's space, given the object's matrix on one frame or on all."""
        joints = Place(clip.poses.rotations, clip.poses.positions * self.figure.scale)
        return Poses(*self.placed(world[:, None]).inverse().carry(joints))

    def parked(self, matrices: Array, frames: Array | None = None) -> Array:
        """An object's real matrices on these frames, or on the present one, in the world that this space is in."""
        return matrices if self.vehicle is None else self.vehicle.parking(frames) @ matrices

    def from_world(self, points: Array) -> Array:
        return (points * self.mirror / self.object_scale - self.origin) / self.figure.scale

    def to_world(self, points: Array) -> Array:
        return (points * self.figure.scale + self.origin) * self.object_scale * self.mirror


def as_shown(rig: bpy.types.Object, figure: Figure) -> tuple[MotionSpace, Frames]:
    """The rig as the viewport has it now, keyed or not."""
    frames = Frames.of(rig, [read_frame(rig)])
    return motion_space(figure, frames, rig.name), frames


def motion_space(figure: Figure, first: Frames, name: str) -> MotionSpace:
    """From one frame of the rig."""
    world = first.world[0]
    volume = float(np.linalg.det(world[:3, :3]))
    if abs(volume) < 1e-30:
        raise FootfallError(f'"{name}" has a scale of zero. Give it a size.')
    scale, mirror = abs(volume) ** (1 / 3), np.array([np.sign(volume), 1, 1])
    sizes = norm(world[:3, :3].T)
    if sizes.max() > 1.05 * sizes.min():
        raise FootfallError(f'"{name}" is scaled unevenly, which shears a moving body. Apply its scale (Ctrl+A).')
    # Animators size a control rig by scaling its root bone.
    grown = float(first.rig.scales[0, figure.bones[0]])
    grown = grown if abs(grown - 1) > 0.02 else 1.0
    turn = quat.from_matrix(mirror[:, None] * world[:3])
    up = quat.rotate(turn, figure.up)
    # A rest pose that lies down is stood up about the object's origin.
    turn = turn if up[2] > 0.85 else quat.mul(quat.between(up, Z), turn)
    origin = mirror * world[:3, 3] / scale + quat.rotate(turn, figure.ground * grown)
    facing = float(quat.heading(quat.mul(turn, figure.facing)))
    return MotionSpace(replace(figure, scale=figure.scale * grown), scale, mirror, origin, facing)
