"""A whole armature as plain data: every bone, with what decides how it moves. All in the armature's own space."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ...motion import quat
from ...motion.arrays import Array
from ...motion.skeleton import Poses
from ..bones import Bones


class Place(NamedTuple):
    """A rotation and a position, for one frame or for many."""

    rotation: Array
    position: Array

    def carry(self, other: "Place", scale: Array | float = 1.0) -> "Place":
        """`other`, taken to be inside this one."""
        position = self.position + quat.rotate(self.rotation, other.position * scale)
        return Place(quat.mul(self.rotation, other.rotation), position)

    def inverse(self) -> "Place":
        back = quat.inv(self.rotation)
        return Place(back, -quat.rotate(back, self.position))


@dataclass(frozen=True, eq=False)
class Constraint:
    name: str
    kind: Literal["TRANSFORMS", "ROTATION", "LOCATION", "TRACK", "PARENT", "IK", "OTHER"]
    influence: float = 1.0
    target: int = -1
    head_tail: float = 0.0
    local: Literal["", "REPLACE", "BEFORE", "AFTER"] = ""  # how a copy in local space mixes; empty in world space
    axes: tuple[bool, ...] = (True, True, True)  # those that a local ROTATION copies
    inverse: Place | None = None  # PARENT: undoes the target's resting place
    pole: int = -1  # IK
    chain: tuple[int, ...] = ()  # IK: the bones that it turns, from the top
    outside: str = ""  # the name of an object, other than the rig, that it follows
    holds: Literal["", "TURN", "PLACE"] = ""  # what of the bone that object decides

    @property
    def replaces(self) -> bool:
        return self.kind == "TRANSFORMS" and not self.local and self.influence > 0.999


class Ride(NamedTuple):
    """What a bone was seen to go with, in place of its parent and constraints. -1 is the armature itself."""

    turns_with: int
    moves_with: int
    is_rigid: bool = False  # it is no control, and keeps its resting place on those


@dataclass(frozen=True, eq=False)
class Rig:
    bones: Bones
    deforms: Array  # (bones,) flags, as are the next seven
    visible: Array
    shaped: Array  # drawn with a custom shape, as controls are
    connected: Array
    inherits_rotation: Array
    inherits_fully: Array  # rotation, scale and shear
    local_location: Array
    movable: Array  # location is neither locked nor connected
    free_axes: Array  # (bones, 3): unlocked rotation
    constraints: tuple[tuple[Constraint, ...], ...]  # those in effect
    rides: dict[int, Ride] = field(default_factory=dict)

    @cached_property
    def rest_in_parent(self) -> Place:
        rest, parents = Place(self.bones.rotations, self.bones.heads), np.array(self.bones.parents)
        inside = Place(rest.rotation[parents], rest.position[parents]).inverse().carry(rest)
        return Place(*(np.where(parents[:, None] < 0, own, local) for own, local in zip(rest, inside)))

    def inputs(self, bone: int) -> list[int]:
        """The bones that this one is placed from."""
        found = [self.bones.parents[bone]]
        for constraint in self.constraints[bone]:
            if constraint.kind != "IK":
                found = [*([] if constraint.replaces else found), constraint.target]
        return [each for each in found if each >= 0]

    def sources(self, bone: int) -> list[int]:
        """`bone`, and every bone that it depends on, nearest first."""
        return list(self._closure([bone], self.inputs))

    def wiring(self, bones: Array) -> list[int]:
        """These bones and all that can move them, through IK too."""
        aims: dict[int, list[int]] = {}
        for solver in (each for own in self.constraints for each in own if each.kind == "IK"):
            for bone in solver.chain:
                aims.setdefault(bone, []).extend(each for each in (solver.target, solver.pole) if each >= 0)
        return sorted(self._closure(bones[bones >= 0].tolist(), lambda bone: self.inputs(bone) + aims.get(bone, [])))

    def state(self, bones: list[int]) -> tuple:
        """How the switches on these bones stand: IK or FK, and which space each control is in."""
        return tuple(
            (bone, each.kind, each.target, each.pole, each.chain, each.holds, round(each.influence, 2))
            for bone in bones
            for each in self.constraints[bone]
            if each.kind != "OTHER" or each.holds
        )

    @staticmethod
    def _closure(start: list[int], inputs: Callable[[int], list[int]]) -> dict[int, None]:
        found, pending = dict.fromkeys(start), list(start)
        for member in pending:
            for each in inputs(member):
                if each not in found:
                    found[each] = None
                    pending.append(each)
        return found


@dataclass(frozen=True, eq=False)
class Sampled:
    """The rig as Blender evaluated it, on some frames."""

    channels: Poses  # each bone's own rotation and location
    poses: Poses  # where each ends up
    scales: Array  # (frames, bones), of the pose
    channel_scales: Array  # (frames, bones, 3)

    @cached_property
    def leftovers(self) -> dict[int, Place | None]:
        """Kept here for every PosedRig of these frames."""
        return {}

    def __getitem__(self, frames: slice | Array) -> "Sampled":
        return Sampled(self.channels[frames], self.poses[frames], self.scales[frames], self.channel_scales[frames])

    def place(self, bone: int) -> Place:
        return Place(self.poses.rotations[:, bone], self.poses.positions[:, bone])
