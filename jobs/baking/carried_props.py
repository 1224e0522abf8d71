"""Key the props that characters pick up, hand over or swing. Their own keys give way, and Clear brings them back."""

from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np

from ...character.space import MotionSpace
from ...keyframes import bake, commit
from ...keyframes.action import ActionView
from ...keyframes.records import Bake, Record
from ...motion.arrays import Array, norm
from ...motion.errors import FootfallError
from ...scene.physics import throws
from ..physics.thrown_objects import keying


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
        rows, to_world = slice(changes[0], changes[-1] + 2), space.world_matrix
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
        assert self.frames is not None and self.matrices is not None
        first, last = self.frames[[0, -1]].tolist()
        entry, warnings = Bake(throws.CARRY, first, last, {"run": run, "rigid_body": False}, []), list[str]()
        bake.add(self.view, self.record, keying(self.obj, scene, self.frames, self.matrices), entry, warnings)
        return lambda: [*warnings, *commit.commit(self.view, self.record, "Carry")]


def read(obj: bpy.types.Object, scene: bpy.types.Scene, frame: float, span: Array) -> CarriedProp:
    bake.refuse_if_uneditable(obj)
    is_simulated = obj.rigid_body and obj.rigid_body.type == "ACTIVE" and not obj.rigid_body.kinematic
    if is_simulated or throws.is_moved_beyond_keys(obj):
        raise FootfallError(
            f'The prop "{obj.name}" has a constraint, a delta transform or a rigid body, so keys could not move it. '
            "Apply or remove that."
        )
    view, record = throws.without_carry(obj, span)
    start = throws.as_viewed(obj, scene, np.array([float(frame)]), view, record)[0]
    if not norm(start[:3, :3].T).all():
        raise FootfallError(f'The prop "{obj.name}" has a scale of zero. Give it a size.')
    return CarriedProp(obj, view, record, start)
