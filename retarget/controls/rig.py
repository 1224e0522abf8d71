"""A whole armature as plain data: every bone, with what decides how it moves. All in the armature's own space."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ...motion import quat
from ...motion.arrays import Array
from ...motion.skeleton import Poses
from ..bones import Bones, Skin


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

    @property
    def replaces(self) -> bool:
        return self.kind == "TRANSFORMS" and not self.local and self.influence > 0.999


@dataclass(frozen=True, eq=False)
class Rig:
    bones: Bones
    deforms: Array  # (bones,) flags, as are the next six
    shaped: Array  # drawn with a custom shape, as controls are
    connected: Array
    inherits_rotation: Array
    inherits_fully: Array  # rotation, scale and shear
    local_location: Array
    movable: Array  # location is neither locked nor connected
    free_axes: Array  # (bones, 3): unlocked rotation
    constraints: tuple[tuple[Constraint, ...], ...]  # those in effect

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
        found = [bone]
        for member in found:
            found.extend(each for each in dict.fromkeys(self.inputs(member)) if each not in found)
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
        """Kept here for every Posing of these frames."""
        return {}

    def __getitem__(self, frames: slice | Array) -> "Sampled":
        return Sampled(self.channels[frames], self.poses[frames], self.scales[frames], self.channel_scales[frames])

    def place(self, bone: int) -> Place:
        return Place(self.poses.rotations[:, bone], self.poses.positions[:, bone])


def body_bones(bones: Bones, wanted: Array) -> tuple[Bones, Array]:
    """The `wanted` bones as a tree of their own, and their numbers in `bones`.

    A control rig hangs its deforming bones from mechanism bones. Where one of those lies exactly on a wanted bone,
    that bone is the true parent. Other ancestors are kept, since plain rigs often leave their hips undeforming.
    """
    ends, candidates = np.hstack([bones.heads, bones.tails]), np.flatnonzero(wanted)
    tolerance = 1e-5 * float(np.ptp(bones.heads, axis=0).max())
    parents: dict[int, int] = {}
    pending = list(candidates)
    for bone in pending:
        parent = bones.parents[bone]
        while parent >= 0 and not wanted[parent]:
            twins = candidates[np.abs(ends[candidates] - ends[parent]).max(1) <= tolerance]
            if not len(twins):
                pending += [parent] * (parent not in pending)
                break
            usable = [twin for twin in twins if bone not in _ancestry(parents, twin, bones)]
            parent = usable[0] if usable else bones.parents[parent]
        parents[int(bone)] = int(parent)
    order = [bone for bone in sorted(parents) if parents[bone] < 0]
    children: dict[int, list[int]] = {}
    for bone in sorted(parents):
        children.setdefault(parents[bone], []).append(bone)
    for bone in order:
        order.extend(children.get(bone, []))
    place = {-1: -1} | {bone: index for index, bone in enumerate(order)}
    skin: Skin | None = bones.skin and replace(
        bones.skin, weights=bones.skin.weights[order], centres=bones.skin.centres[order]
    )
    names, tree = tuple(bones.names[bone] for bone in order), tuple(place[parents[bone]] for bone in order)
    return Bones(names, tree, bones.heads[order], bones.tails[order], bones.rotations[order], skin), np.array(
        order, int
    )


def _ancestry(chosen: dict[int, int], bone: int, bones: Bones) -> list[int]:
    line: list[int] = []
    while bone >= 0 and bone not in line:
        line.append(bone)
        bone = chosen.get(bone, bones.parents[bone])
    return line
