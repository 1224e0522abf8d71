"""Body plans, and the skeleton that the models of people are trained on."""

from dataclasses import dataclass

import numpy as np

from . import quat
from .arrays import Array, X, Z, norm
from .skeleton import Clip, Poses, Skeleton

LEG = 0.85  # thigh plus shin; every body is scaled to this
BALL = 0.16 * LEG  # from the heel, which is under the ankle
SIDES = ("L", "R")


@dataclass(frozen=True, eq=False)
class Limb:
    joints: tuple[int, ...]  # from hip or shoulder to ankle or wrist
    hinge: Array  # the axis that bends it, in the first joint's frame
    toe: int | None = None
    soles: Array | None = None  # (2, 3): heel and ball, in the last joint's frame

    @property
    def end(self) -> int:
        return self.joints[-1]

    def sole_positions(self, poses: Poses) -> Array:
        """(frames, 2, 3)."""
        assert self.soles is not None
        return poses.positions[:, self.end, None] + quat.rotate(poses.rotations[:, self.end, None], self.soles)


@dataclass(frozen=True, eq=False)
class Body:
    """A skeleton whose joints are named for their roles, and whose rest is a T-pose."""

    skeleton: Skeleton
    legs: tuple[Limb, ...]
    arms: tuple[Limb, ...]

    def soles(self, poses: Poses) -> Array:
        """(frames, feet, 2, 3)."""
        return np.stack([leg.sole_positions(poses) for leg in self.legs], 1)

    def stands(self, poses: Poses) -> Array:
        """Which poses have all feet flat at one level and close together, as a body at rest has."""
        soles = self.soles(poses)
        return (np.ptp(soles[..., 2], axis=(1, 2)) < 0.025) & (norm(np.ptp(soles[:, :, 0], axis=1)) < 0.45)

    def centre(self, poses: Poses) -> Array:
        """The point between the hip joints. Unlike a hips bone, it is the same place on every rig."""
        return poses.positions[:, [leg.joints[0] for leg in self.legs]].mean(1)


def biped(skeleton: Skeleton, soles: list[Array]) -> Body:
    def chain(side: str, *roles: str) -> tuple[int, ...]:
        return tuple(skeleton.index(f"{role}.{side}") for role in roles)

    def toe(side: str) -> int | None:
        return skeleton.index(f"toe.{side}") if f"toe.{side}" in skeleton.names else None

    legs = (Limb(chain(side, "thigh", "shin", "foot"), X, toe(side), sole) for side, sole in zip(SIDES, soles))
    arms = (Limb(chain(side, "upper_arm", "forearm", "hand"), hinge) for side, hinge in zip(SIDES, (-Z, Z)))
    return Body(skeleton, tuple(legs), tuple(arms))


ANKLE_HEIGHT = 0.08
_TRUNK = [
    ("hips", "", (0, 0, 0)),
    ("spine", "hips", (0, 0.01, 0.12)),
    ("spine1", "spine", (0, 0, 0.11)),
    ("chest", "spine1", (0, 0, 0.11)),
    ("neck", "chest", (0, 0.01, 0.17)),
    ("head", "neck", (0, -0.01, 0.11)),
]
_LEFT_SIDE = [
    ("clavicle", "chest", (0.04, 0.01, 0.12)),
    ("upper_arm", "clavicle", (0.13, 0, 0)),
    ("forearm", "upper_arm", (0.28, 0, 0)),
    ("hand", "forearm", (0.25, 0, 0)),
    ("thigh", "hips", (0.095, 0, 0)),
    ("shin", "thigh", (0, 0, -0.43)),
    ("foot", "shin", (0, 0, -0.42)),
    ("toe", "foot", (0, -BALL, -0.06)),
]


def _human() -> Body:
    rows: list[tuple[str, str, tuple[float, ...]]] = list(_TRUNK)
    for side, sign in zip(SIDES, (1, -1)):
        for role, parent, (x, y, z) in _LEFT_SIDE:
            rows.append(
                (f"{role}.{side}", parent if parent in ("hips", "chest") else f"{parent}.{side}", (sign * x, y, z))
            )
    names = tuple(row[0] for row in rows)
    parents = tuple(names.index(row[1]) if row[1] else -1 for row in rows)
    soles = np.array([[0, 0, -ANKLE_HEIGHT], [0, -BALL, -ANKLE_HEIGHT]])
    return biped(Skeleton(names, parents, np.array([row[2] for row in rows], float)), [soles, soles])


HUMAN = _human()


def other_side(role: str) -> str:
    return role[:-1] + {"L": "R", "R": "L"}[role[-1]] if role[-2:] in (".L", ".R") else role


MIRRORED_JOINTS = [HUMAN.skeleton.index(other_side(name)) for name in HUMAN.skeleton.names]


def mirror(clip: Clip) -> Clip:
    """A clip on the model skeleton, with left and right exchanged."""
    contacts = None if clip.contacts is None else clip.contacts[:, ::-1]
    return Clip(clip.skeleton, clip.rotations[:, MIRRORED_JOINTS] * [1, 1, -1, -1], clip.root * [-1, 1, 1], contacts)
