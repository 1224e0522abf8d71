"""Key the Empties that a rig has for IK controls, along with the rig. Clear takes those keys off with the rig's."""

import zlib
from collections.abc import Callable

import bpy
import numpy as np

from ...character.bone_map import MappedRig
from ...character.driving import empties
from ...character.evaluator import RigEvaluator, world_matrices
from ...character.shot import Shot, SolvedChannels
from ...keyframes import bake, commit, edits, fcurves, records, unbake
from ...keyframes.action import ActionView
from ...keyframes.records import Bake
from ...motion import quat
from ...motion.arrays import Array
from ...motion.errors import FootfallError
from ...scene.physics.throws import CARRY


class IkEmpties:
    def __init__(
        self, rig: bpy.types.Object, mapped: MappedRig, kind: str, output: str, span: tuple[float, float]
    ) -> None:
        """Reads each as it would be without an earlier bake of the span."""
        self.rig, self.found, self.kind = (
            rig,
            empties.find(rig, mapped.bones, mapped.figure),
            CARRY if kind == "retarget" else kind,
        )
        if self.found and output != "KEYS":
            raise FootfallError(
                f'The IK of "{rig.name}" aims at the Empty "{self.found[0].name}", whose keys cannot go into an action '
                "or a strip of the rig. Set Output to Keys, or give the IK a bone as its target."
            )
        self.views = {}
        for obj in (bpy.data.objects[each.name] for each in self.found):
            bake.refuse_if_uneditable(obj)
            record = edits.review(view := ActionView(obj))
            unbake.undo(view, record, (CARRY,) if self.kind == CARRY else records.family(kind), *span, join=True)
            self.views[obj.name] = view, record

    def show_on(self, evaluator: RigEvaluator) -> None:
        evaluator.take_empties({each: self.views[each.name] for each in self.found})

    def arguments(self, made: SolvedChannels) -> dict[str, str]:
        """What ties their bakes to the rig's."""
        digest = zlib.crc32(b"".join(each.round(4).tobytes() for each in made.empties.values()))
        return {"run": f"empties {digest:08x}"} if made.empties else {}

    def prepare(self, scene: bpy.types.Scene, shot: Shot, made: SolvedChannels, run: str) -> Callable[[], list[str]]:
        """The step that writes the keys, and gives warnings."""
        world, warnings = shot.base.world if made.carriage is None else made.carriage, list[str]()
        placed = {self.rig.name: world} | {name: world @ each for name, each in made.empties.items()}
        for name in made.empties:
            obj, matrices = bpy.data.objects[name], placed[name]
            if obj.parent:
                above = (
                    placed[obj.parent.name]
                    if obj.parent.name in placed
                    else world_matrices(obj.parent, scene, shot.times)
                )
                matrices = np.linalg.inv(above @ np.array(obj.matrix_parent_inverse)) @ matrices
            entry = Bake(self.kind, float(shot.times[0]), float(shot.times[-1]), {"run": run, "rigid_body": False}, [])
            bake.add(*self.views[name], _keying(obj, shot.times, matrices), entry, warnings)
        return lambda: [*warnings, *(each for name in made.empties for each in commit.commit(*self.views[name], "IK"))]


def _keying(obj: bpy.types.Object, times: Array, matrices: Array) -> bake.Keying:
    turns = quat.from_matrix(matrices)
    return bake.Keying(times, [(obj, "location", matrices[:, :3, 3]), (obj, fcurves.rotation_property(obj), turns)])
