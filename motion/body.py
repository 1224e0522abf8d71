"""Body plans, and the skeleton that the models of people are trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import quat
from .arrays import Array, X, Z, norm
from .skeleton import Clip, Poses, Skeleton
from .volume import Shape, capsule

LEG = 0.85  # thigh plus shin; every body is scaled to this
BALL = 0.16 * LEG  # from the heel, which is under the ankle
SIDES = ("L", "R")
# The radius of each part of a slim body, by role, for a rig that has no skin.
RADII = {
    **dict.fromkeys(("hips", "pelvis", "spine", "chest", "head"), 0.09),
    **{"neck": 0.04, "tail": 0.02, "upper_arm": 0.04, "forearm": 0.03, "wrist": 0.025, "hand": 0.02},
    **{"thigh": 0.06, "shin": 0.04, "hock": 0.025, "foot": 0.035},
}


@dataclass(frozen=True, eq=False)
class Limb:
    joints: tuple[int, ...]  # from hip or shoulder to ankle, wrist or paw
    hinge: Array  # the axis that bends it, in the first joint's frame
    toe: int | None = None
    soles: Array | None = None  # (2, 3): heel and ball, in the last joint's frame
    knuckle: Array | None = None  # the middle of a hand's knuckles, in the same frame

    @property
    def end(self) -> int:
        return self.joints[-1]

    def length(self, poses: Poses) -> Array:
        """The sum of its bones' lengths on each frame."""
        return norm(np.diff(poses.positions[:, list(self.joints)], axis=1)).sum(1)

    def longest(self, skeleton: Skeleton) -> float:
        """The furthest that a leg of three bones reaches: it never straightens, unless it stands so."""
        bones = skeleton.offsets[list(self.joints[1:])]
        return max(0.965 * float(norm(bones).sum()), float(norm(bones.sum(0))))

    def sole_positions(self, poses: Poses) -> Array:
        """(frames, 2, 3)."""
        assert self.soles is not None
        return poses.positions[:, self.end, None] + quat.rotate(poses.rotations[:, self.end, None], self.soles)


@dataclass(frozen=True, eq=False)
class Body:
    """A skeleton whose joints are named for their roles, and whose rest is a T-pose, or an animal's stand.

    Legs come in pairs, left first, and the hind pair before the fore.
    """

    skeleton: Skeleton
    legs: tuple[Limb, ...]
    arms: tuple[Limb, ...]
    skin: tuple[Shape, ...] | None = None  # the volume that was fitted to its mesh

    @cached_property
    def roles(self) -> list[str]:
        """Each joint's name without its side or number."""
        return [name.partition(".")[0].rstrip("0123456789") for name in self.skeleton.names]

    def joints_of(self, *roles: str) -> list[int]:
        return [joint for joint, role in enumerate(self.roles) if role in roles]

    def limb(self, part: str) -> Limb | None:
        """The limb that a proxy's part, such as HAND_L, is the end of."""
        limbs = {"HAND": self.arms, "FOOT": self.legs}.get(part[:-2])
        return limbs[SIDES.index(part[-1])] if limbs else None

    def joint(self, part: str) -> int:
        if limb := self.limb(part):
            return limb.end
        return self.joints_of("hips", "spine", "chest", "neck", "head")[-1] if part == "HEAD" else 0

    @property
    def rest_pose(self) -> Poses:
        """One frame, with the first joint at the origin."""
        return Poses(quat.identity(1, len(self.skeleton)), self.skeleton.rest[None])

    @property
    def fingers(self) -> range:
        """They are the last joints."""
        last_leg = self.legs[-1]
        return range((last_leg.end if last_leg.toe is None else last_leg.toe) + 1, len(self.skeleton))

    def without_fingers(self) -> "Body":
        kept, skeleton = slice(self.fingers.start), self.skeleton
        return replace(self, skeleton=Skeleton(skeleton.names[kept], skeleton.parents[kept], skeleton.offsets[kept]))

    @cached_property
    def volume(self) -> tuple[Shape, ...]:
        """The shapes of its skin, or else capsules that follow its proportions."""
        if self.skin is not None:
            return self.skin
        feet = {leg.end: np.asarray(leg.soles) for leg in self.legs}
        shapes, offsets = [], self.skeleton.offsets
        for joint in self.joints_of(*RADII):
            role, start = self.roles[joint], np.zeros(3)
            children = [child for child, parent in enumerate(self.skeleton.parents) if parent == joint]
            if joint in feet:
                start, end = feet[joint] + RADII[role] * Z
            elif role in ("hips", "pelvis"):
                start, end = 0.6 * (
                    self.skeleton.rest[[leg.joints[0] for leg in self.legs[:2]]] - self.skeleton.rest[joint]
                )
            elif role == "head":
                start, end = 0.06 * Z, 0.1 * Z
            elif role == "hand" or not children:
                end = 0.5 * offsets[joint]
            else:
                end = offsets[children[0]]
            shapes.append(capsule(self.skeleton.names[joint], joint, start, end, RADII[role]))
        return tuple(shapes)

    def soles(self, poses: Poses) -> Array:
        """(frames, feet, 2, 3)."""
        return np.stack([leg.sole_positions(poses) for leg in self.legs], 1)

    def lowest(self, poses: Poses) -> Array:
        """The height of the lowest point of its trunk, head and legs on each frame."""
        ups = quat.rotate(quat.inv(poses.rotations), Z)
        solid = (
            each for each in self.volume if not each.loose and not any(each.joint in arm.joints for arm in self.arms)
        )
        heights = [poses.positions[:, each.joint, 2] + (ups[:, each.joint] @ each.corners.T).min(1) for each in solid]
        return np.min(heights or [self.soles(poses)[..., 2].min((1, 2))], 0)

    def stands(self, poses: Poses) -> Array:
        """Which poses have all feet flat at one level and close together, as a body at rest has."""
        soles = self.soles(poses)
        apart = norm(soles[:, ::2, 0] - soles[:, 1::2, 0]).max(1)
        return (np.ptp(soles[..., 2], axis=(1, 2)) < 0.025) & (apart < 0.45)

    def centre(self, poses: Poses) -> Array:
        """The point between the hip joints. Unlike a hips bone, it is the same place on every rig."""
        return poses.positions[:, [leg.joints[0] for leg in self.legs[:2]]].mean(1)

    @property
    def is_animal(self) -> bool:
        return len(self.legs) > 2

    def girdles(self, positions: Array) -> Array:
        """(frames, pairs, 3): the point between each pair of legs."""
        tops = positions[:, [leg.joints[0] for leg in self.legs]]
        return (tops[:, ::2] + tops[:, 1::2]) / 2

    def heading(self, poses: Poses) -> Array:
        """That of a person's hips, or of the line from an animal's hips to its shoulders."""
        if not self.is_animal:
            return quat.heading(poses.rotations[:, 0])
        back = np.diff(self.girdles(poses.positions), axis=1)[:, 0]
        return np.arctan2(back[:, 0], -back[:, 1])

    def lift(self, world: Array, positions: Array, rises: Array) -> None:
        """Raise each pair of legs by (frames, pairs) metres, in place. With two pairs, the whole body pitches."""
        if self.is_animal:
            hind, fore = self.girdles(positions).swapaxes(0, 1)
            turn = quat.between(fore - hind, fore - hind + np.diff(rises) * Z)[:, None]
            ends, before = [leg.end for leg in self.legs], world.copy()
            world[:], positions[:] = quat.mul(turn, world), hind[:, None] + quat.rotate(turn, positions - hind[:, None])
            world[:, ends] = before[:, ends]
        positions[..., 2] += rises[:, :1]


def part_name(body: Body, joint: int) -> str:
    """A joint in an animator's words: "left forearm"."""
    side = {".L": "left ", ".R": "right "}.get(body.skeleton.names[joint][-2:], "")
    return side + body.roles[joint].replace("_", " ")


def biped(skeleton: Skeleton, soles: list[Array]) -> Body:
    def chain(side: str, *roles: str) -> tuple[int, ...]:
        return tuple(skeleton.index(name) for role in roles if (name := f"{role}.{side}") in skeleton.names)

    def toe(side: str) -> int | None:
        return skeleton.index(f"toe.{side}") if f"toe.{side}" in skeleton.names else None

    def knuckle(side: str) -> Array | None:
        own = [each.endswith(f".0.{side}") and not each.startswith("thumb") for each in skeleton.names]
        return skeleton.offsets[own].mean(0) if any(own) else None

    legs = (Limb(chain(side, "thigh", "shin", "hock", "foot"), X, toe(side), sole) for side, sole in zip(SIDES, soles))
    arms = (
        Limb(chain(side, "upper_arm", "forearm", "hand"), hinge, knuckle=knuckle(side))
        for side, hinge in zip(SIDES, (-Z, Z))
    )
    return Body(skeleton, tuple(legs), tuple(arms))


def quadruped(skeleton: Skeleton, soles: list[Array], hinges: list[Array]) -> Body:
    chains = (
        tuple(skeleton.index(name) for role in roles if (name := f"{role}.{side}") in skeleton.names)
        for roles in (("thigh", "shin", "hock", "foot"), ("upper_arm", "forearm", "wrist", "hand"))
        for side in SIDES
    )
    return Body(
        skeleton, tuple(Limb(chain, hinge, None, sole) for chain, hinge, sole in zip(chains, hinges, soles)), ()
    )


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


Rows = Sequence[tuple[str, str, tuple[float, ...]]]  # each joint's role, its parent's, and its offset


def symmetric(trunk: Rows, left_side: Rows) -> Skeleton:
    rows = list(trunk)
    for side, sign in zip(SIDES, (1, -1)):
        for role, parent, (x, y, z) in left_side:
            rows.append(
                (f"{role}.{side}", parent if parent in ("hips", "chest") else f"{parent}.{side}", (sign * x, y, z))
            )
    names = tuple(row[0] for row in rows)
    parents = tuple(names.index(row[1]) if row[1] else -1 for row in rows)
    return Skeleton(names, parents, np.array([row[2] for row in rows], float))


HUMAN = biped(symmetric(_TRUNK, _LEFT_SIDE), [np.array([[0, 0, -ANKLE_HEIGHT], [0, -BALL, -ANKLE_HEIGHT]])] * 2)


def other_side(role: str) -> str:
    return role[:-1] + {"L": "R", "R": "L"}[role[-1]] if role[-2:] in (".L", ".R") else role


def mirrored_joints(skeleton: Skeleton) -> list[int]:
    return [skeleton.index(other_side(name)) for name in skeleton.names]


def mirror(clip: Clip) -> Clip:
    """A clip on a model skeleton, with left and right exchanged."""
    contacts = None if clip.contacts is None else clip.contacts[:, np.arange(clip.contacts.shape[1]) ^ 1]
    rotations = clip.rotations[:, mirrored_joints(clip.skeleton)] * [1, 1, -1, -1]
    return Clip(clip.skeleton, rotations, clip.root * [-1, 1, 1], contacts)
