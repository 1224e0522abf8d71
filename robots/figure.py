"""A robot's armature as a Figure, whose joints turn freely, and as the hinges that have to follow them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, Y, Z, cross, dot, norm, reject, unit
from ..motion.body import BALL, LEG, SIDES, biped
from ..motion.skeleton import Poses, Skeleton
from ..retarget.bones import Bones
from ..retarget.controls.discover import Controls
from ..retarget.figure import Figure
from .anatomy import room_to_bend, straightest
from .description import Joint

ARM, LEG_ROLES = ("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot")
ROLES = ("hips", "chest", "head", *(f"{role}.{side}" for side in SIDES for role in (*ARM, *LEG_ROLES)))
_LIMB_PARENTS = (1, 3, 4, 0, 6, 7, 1, 9, 10, 0, 12, 13)


@dataclass(frozen=True, eq=False)
class Linkage:
    """The root link and the hinges that move the body, at rest, in standard metres. Parents come first."""

    bones: Array  # (links,)
    parents: Array
    pivots: Array  # (links, 3)
    axes: Array  # (links, 3); zero for the root
    joints: tuple[Joint, ...]  # one for each link but the root
    straight: Array  # (links,): the angle that straightens a knee or an elbow
    folds: Array  # (links,): 1 or -1, by the way that its angle goes from there. 0 for any other hinge
    riders: Array  # (figure's joints,): the link that each rides on
    centres: Array  # (figure's joints, 3)
    frames: Array  # (figure's joints, 4): their rotations at rest

    @cached_property
    def tree(self) -> Skeleton:
        offsets = self.pivots - self.pivots[self.parents]
        return Skeleton(("",) * len(self.bones), tuple(self.parents.tolist()), offsets)

    def links(self, turn: Array, place: Array, angles: Array) -> Poses:
        """How far each link is turned from its rest, and its pivot, given the root's and (frames, hinges) angles."""
        world = self.tree.to_world(np.concatenate([turn[:, None], quat.from_axis_angle(self.axes[1:], angles)], 1))
        return Poses(world, self.tree.place(world, place))

    def figure_poses(self, links: Poses) -> Poses:
        turns, offsets = links.rotations[:, self.riders], self.centres - self.pivots[self.riders]
        return Poses(quat.mul(turns, self.frames), links.positions[:, self.riders] + quat.rotate(turns, offsets))

    @cached_property
    def of_joint(self) -> Array:
        """(figure's joints, links): the hinges between each joint and its parent. The root goes with the hips."""
        above = self.tree.carries[:, self.riders].T
        own = above ^ above[[0, 0, 1, *_LIMB_PARENTS]]
        own[0, 0] = True
        return own


@dataclass(frozen=True, eq=False)
class Hinges(Controls):
    """The controls of a robot."""

    linkage: Linkage = field(kw_only=True)
    fps: float = field(kw_only=True)  # the scene's

    def of_joint(self, figure: Figure) -> list[set[int]]:
        return [set(self.linkage.bones[each].tolist()) for each in self.linkage.of_joint]


def _fold(points: Array, axis: Array, joint: Joint, usual: Array) -> float:
    """The way that a limb's hinge folds it: where there is more room, or else as it is bent, or else as a person's."""
    room, bent = room_to_bend(points, axis, joint.low, joint.high), -straightest(points, axis)
    return float(np.sign(room if abs(room) > 0.5 else bent if abs(bent) > 0.5 else dot(axis, usual) or 1))


def measure(
    bones: Bones, root: int, hinges: dict[int, Joint], roles: dict[str, int], floor: float
) -> tuple[Figure, Linkage]:
    """Each hinge turns its bone about X. The root's bone has the body's axes, and is `floor` above the soles."""
    own, facing = np.array([roles[role] for role in ROLES]), bones.rotations[root]
    points, left = bones.heads[own], quat.rotate(facing, X)
    links = sorted({root, *(link for bone in own for link in bones.lineage(bone) if link in hinges)})

    def rider(bone: int) -> int:
        return max((links.index(link) for link in bones.lineage(bone) if link in links), default=-1)

    riders, axes = np.array([rider(bone) for bone in own]), quat.rotate(bones.rotations[links], X)
    axes[0] = 0
    frames, (straight, folds) = np.tile(facing, (len(ROLES), 1)), np.zeros((2, len(links)))
    for top, direction, hinge in ((3, X, -Z), (6, -Z, X), (9, -X, Z), (12, -Z, X)):
        limb, link, is_leg = points[top : top + 3], riders[top + 1], direction[2] < 0
        upper, lower = unit(np.diff(limb, axis=0))
        axis = left if is_leg else unit(cross(upper, quat.rotate(facing, -Y)))
        if link != riders[top]:
            straight[link] = straightest(limb, axes[link])
            folds[link] = np.sign(axes[link] @ left) if is_leg else _fold(limb, axes[link], hinges[links[link]], axis)
            axis = axes[link] * folds[link]
        frames[top], frames[top + 1] = (quat.aim(direction, hinge, each, axis) for each in (upper, lower))
        frames[top + 2] = facing if is_leg else frames[top + 1]

    legs, parents = points[[[6, 7, 8], [12, 13, 14]]], (-1, 0, 1, *_LIMB_PARENTS)
    scale, up = float(norm(np.diff(legs, axis=1)).sum(1).mean()) / LEG, quat.rotate(facing, Z)
    offsets = quat.rotate(quat.inv(frames[list(parents)]), points - points[list(parents)]) / scale
    offsets[0] = 0
    level = float(bones.heads[root] @ up) - floor
    soles = [np.array([[0, 0, 0], [0, -BALL, 0]]) - Z * (ankle @ up - level) / scale for ankle in legs[:, 2]]
    figure = Figure(
        body=biped(Skeleton(ROLES, parents, offsets), soles),
        bones=own,
        align=quat.mul(quat.inv(frames), bones.rotations[own]),
        scale=scale,
        facing=facing,
        ground=reject(legs[:, 2].mean(0), up) + level * up,
        spine=((0, 0.0), (1, 1.0)),
        neck=((1, 0.0), (2, 1.0)),
    )
    linkage = Linkage(
        bones=np.array(links),
        parents=np.array([rider(bones.parents[link]) for link in links]),
        pivots=bones.heads[links] / scale,
        axes=axes,
        joints=tuple(hinges[link] for link in links[1:]),
        straight=straight,
        folds=folds,
        riders=riders,
        centres=points / scale,
        frames=frames,
    )
    return figure, linkage
