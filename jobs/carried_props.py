"""Key the props that characters pick up, hand over or swing. Their own keys give way, and Clear brings them back."""

from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np

from ..character.space import MotionSpace
from ..keyframes import bake, commit, fcurves
from ..keyframes.action import ActionView
from ..keyframes.records import Bake, Record
from ..motion import quat
from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..scene import throws
from .thrown_objects import parent_space


@dataclass(eq=False)
class CarriedProp:
    obj: bpy.types.Object
    view: ActionView  # its curves without an earlier bake of these frames
    record: Record
    start: Array  # its matrix when it is first touched
    frames: Array | None = None  # on which it has been moved so far
    matrices: Array | None = None

    def matrix_on(self, frame: float) -> Array:
        if self.frames is None or self.matrices is None or frame < self.frames[0]:
            return self.start
        return self.matrices[min(int(np.searchsorted(self.frames, frame)), len(self.frames) - 1)]

    def add(self, frames: Array, moves: Array, space: MotionSpace) -> None:
        """`moves` are rigid, in the motion space, and from where it is when they begin."""
        changes = np.flatnonzero(np.abs(np.diff(moves, axis=0)).max((1, 2)) > 1e-9)
        if not len(changes):
            return
        rows, to_world = slice(changes[0], changes[-1] + 2), np.eye(4)
        to_world[:3, :3], to_world[:3, 3] = np.diag(space.mirror * space.metre), space.to_world(np.zeros(3))
        frames, taken = frames[rows], space.parked(self.matrix_on(frames[rows][0]), frames[rows][:1])
        matrices = to_world @ moves[rows] @ np.linalg.inv(to_world) @ taken
        if space.vehicle is not None:
            matrices = np.linalg.inv(space.vehicle.parking(frames)) @ matrices
        if self.frames is not None and self.matrices is not None:
            earlier = np.arange(np.floor(self.frames[0]), frames[0] - 0.5)
            frames, matrices = np.append(earlier, frames), np.array([*map(self.matrix_on, earlier), *matrices])
        self.frames, self.matrices = frames, matrices

    def digest(self) -> tuple[str, bytes]:
        return self.obj.name, b"" if self.matrices is None else self.matrices.round(4).tobytes()

    def prepare(self, scene: bpy.types.Scene, run: str) -> Callable[[], list[str]]:
        obj, frames, matrices = self.obj, self.frames, self.matrices
        assert frames is not None and matrices is not None
        if obj.parent:
            matrices = np.linalg.inv(parent_space(obj, scene, frames)) @ matrices
        turns = quat.from_matrix(matrices[:, :3, :3] * np.sign(obj.scale))
        entry = Bake(throws.CARRY, float(frames[0]), float(frames[-1]), {"run": run, "rigid_body": False}, [])
        written = [(obj, "location", matrices[:, :3, 3]), (obj, fcurves.rotation_property(obj), turns)]
        warnings: list[str] = []
        bake.add(self.view, self.record, bake.Keying(frames, written), entry, warnings)
        return lambda: [*warnings, *commit.commit(self.view, self.record, "Carry")]


def read(obj: bpy.types.Object, scene: bpy.types.Scene, frame: float, span: Array) -> CarriedProp:
    bake.refuse_if_uneditable(obj)
    deltas = (*obj.delta_location, *obj.delta_rotation_euler, *obj.delta_rotation_quaternion[1:])
    is_simulated = obj.rigid_body and obj.rigid_body.type == "ACTIVE" and not obj.rigid_body.kinematic
    if any(deltas) or is_simulated or any(each.enabled and each.influence for each in obj.constraints):
        raise FootfallError(
            f'The prop "{obj.name}" has a constraint, a delta transform or a rigid body, so keys could not move it. '
            "Apply or remove that."
        )
    view, record = throws.without_carry(obj, span)
    start = throws.as_viewed(obj, scene, np.array([float(frame)]), view, record)[0]
    if not norm(start[:3, :3].T).all():
        raise FootfallError(f'The prop "{obj.name}" has a scale of zero. Give it a size.')
    return CarriedProp(obj, view, record, start)
