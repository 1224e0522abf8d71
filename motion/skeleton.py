"""Skeletons and the clips that move them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import quat
from .arrays import Array, interpolate, spline, unit

FPS = 30
GRAVITY = 9.81


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A tree of joints that have no rotation at rest. A parent comes before its children; a root's is -1."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: Array  # (joints, 3), from the parent

    def __len__(self) -> int:
        return len(self.names)

    def index(self, name: str) -> int:
        return self.names.index(name)

    @cached_property
    def levels(self) -> list[tuple[Array, Array]]:
        """(joints, their parents) at each depth below the roots."""
        depths: list[int] = []
        for parent in self.parents:
            depths.append(depths[parent] + 1 if parent >= 0 else 0)
        by_depth = (np.flatnonzero(np.array(depths) == depth) for depth in range(1, max(depths) + 1))
        return [(joints, np.array(self.parents)[joints]) for joints in by_depth]

    @cached_property
    def carries(self) -> Array:
        """(joints, joints): whether turning the first joint moves the second, or is the second."""
        table = np.eye(len(self), dtype=bool)
        for joint, parent in enumerate(self.parents):
            table[:, joint] |= table[:, parent] & (parent >= 0)
        return table

    @cached_property
    def rest(self) -> Array:
        return self.place(quat.identity(1, len(self)), self.offsets[:1])[0]

    def to_world(self, local: Array) -> Array:
        world = local.astype(float)
        for joints, parents in self.levels:
            world[:, joints] = quat.mul(world[:, parents], local[:, joints])
        return world

    def to_local(self, world: Array) -> Array:
        local = quat.mul(quat.inv(world[:, self.parents]), world)
        return np.where(np.array(self.parents)[:, None] < 0, world, local)

    def place(self, world: Array, root: Array, offsets: Array | None = None) -> Array:
        """Joint positions, from world rotations and the first joint's position."""
        positions = quat.rotate(world[:, self.parents], self.offsets if offsets is None else offsets)
        positions[:, 0] = root
        for joints, parents in self.levels:
            positions[:, joints] += positions[:, parents]
        return positions


@dataclass(frozen=True, eq=False)
class Poses:
    """Joints in world space, frame by frame."""

    rotations: Array  # (frames, joints, 4)
    positions: Array  # (frames, joints, 3)

    def __len__(self) -> int:
        return len(self.rotations)

    def __getitem__(self, frames: slice | Array) -> "Poses":
        return Poses(self.rotations[frames], self.positions[frames])

    def turned(self, turn: Array) -> "Poses":
        return Poses(quat.mul(turn, self.rotations), quat.rotate(turn, self.positions))


@dataclass(frozen=True, eq=False)
class Clip:
    skeleton: Skeleton
    rotations: Array  # (frames, joints, 4), each relative to its parent
    root: Array  # (frames, 3), the first joint's position
    contacts: Array | None = None  # (frames, feet, 2): heel and ball, from 0 in the air to 1 planted
    offsets: Array | None = None  # (frames, joints, 3), where bones slide or stretch

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, frames: slice | Array) -> "Clip":
        contacts = None if self.contacts is None else self.contacts[frames]
        offsets = None if self.offsets is None else self.offsets[frames]
        return Clip(self.skeleton, self.rotations[frames], self.root[frames], contacts, offsets)

    @cached_property
    def poses(self) -> Poses:
        world = self.skeleton.to_world(self.rotations)
        return Poses(world, self.skeleton.place(world, self.root, self.offsets))

    @classmethod
    def from_world(
        cls, skeleton: Skeleton, world: Array, root: Array, contacts: Array | None = None, offsets: Array | None = None
    ) -> "Clip":
        clip = cls(skeleton, skeleton.to_local(world), root, contacts, offsets)
        vars(clip)["poses"] = Poses(world, skeleton.place(world, root, offsets))  # spares working them out again
        return clip

    def with_world(self, world: Array, root: Array | None = None) -> "Clip":
        return Clip.from_world(self.skeleton, world, self.root if root is None else root, self.contacts, self.offsets)

    def moved(self, turn: Array, shift: Array) -> "Clip":
        """Turned about the origin, then shifted."""
        rotations = self.rotations.copy()
        rotations[:, 0] = quat.mul(turn, rotations[:, 0])
        return replace(self, rotations=rotations, root=quat.rotate(turn, self.root) + shift)

    def resampled(self, knots: Array, times: Array) -> "Clip":
        """The motion at `times`, given that its frames fall at `knots`."""
        if len(knots) == len(times) and np.allclose(knots, times, rtol=0, atol=1e-6):
            return self
        return Clip(
            self.skeleton,
            unit(spline(knots, quat.unroll(self.rotations), times)),
            spline(knots, self.root, times),
            None if self.contacts is None else interpolate(knots, self.contacts, times),
            None if self.offsets is None else interpolate(knots, self.offsets, times),
        )


def joined(clips: list[Clip]) -> Clip:
    """One after another, without contacts."""
    skeleton, offsets = clips[0].skeleton, None
    if any(each.offsets is not None for each in clips):
        own = (skeleton.offsets if each.offsets is None else each.offsets for each in clips)
        offsets = np.concatenate([np.broadcast_to(one, (len(each), len(skeleton), 3)) for one, each in zip(own, clips)])
    rotations, root = np.concatenate([each.rotations for each in clips]), np.concatenate([each.root for each in clips])
    return Clip(skeleton, rotations, root, offsets=offsets)
