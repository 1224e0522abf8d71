"""How a body's mass is spread through its volume, and the centre and angular momentum that follow from that."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .. import quat
from ..arrays import Array, cross
from ..body import Body
from ..skeleton import Poses
from ..volume import DIRECTIONS, Shape

_STEPS = (np.arange(7) - 3) / 3.5
GRID = np.stack(np.meshgrid(_STEPS, _STEPS, _STEPS), -1).reshape(-1, 3)  # the middles of a box's cells, from -1 to 1
BARE_TRUNK = 1.4  # how much more a trunk weighs than the slim capsules of a rig with no skin


@dataclass(frozen=True, eq=False)
class Masses:
    """The whole body weighs one."""

    joints: Array  # (parts,)
    shares: Array  # (parts,)
    centres: Array  # (parts, 3), in each joint's frame
    inertias: Array  # (parts, 3, 3), about those centres

    def places(self, poses: Poses) -> Array:
        return poses.positions[:, self.joints] + quat.rotate(poses.rotations[:, self.joints], self.centres)

    def centre(self, poses: Poses) -> Array:
        """(frames, 3)."""
        return self.shares @ self.places(poses)

    def _about_centre(self, poses: Poses) -> Array:
        places = self.places(poses)
        return places - (self.shares @ places)[:, None]

    def inertia(self, poses: Poses) -> Array:
        """(frames, 3, 3), about the centre and in the world's axes."""
        arms, axes = self._about_centre(poses), quat.to_matrix(poses.rotations[:, self.joints])
        spread = (arms * self.shares[:, None]).swapaxes(1, 2) @ arms
        return _inertia(spread) + (axes @ self.inertias @ axes.swapaxes(2, 3)).sum(1)

    def momentum(self, poses: Poses) -> Array:
        """(frames - 1, 3): the angular momentum about the centre from each frame to the next. Time is in frames."""
        arms, turns = self._about_centre(poses), poses.rotations[:, self.joints]
        spins = quat.to_rotvec(quat.mul(quat.inv(turns[:-1]), turns[1:]))
        own = np.einsum("pij,fpj->fpi", self.inertias, spins)
        halves = quat.rotate(turns[:-1], own) + quat.rotate(turns[1:], own)
        return self.shares @ cross(arms[:-1], arms[1:]) + halves.sum(1) / 2


def _inertia(spread: Array) -> Array:
    """From second moments."""
    return np.trace(spread, axis1=-2, axis2=-1)[..., None, None] * np.eye(3) - spread


def _inside(shape: Shape, points: Array) -> Array:
    inside = (np.abs(points - shape.box[0]) <= shape.box[1]).all(1)
    inside[inside] = (points[inside] @ DIRECTIONS.T <= shape.planes).all(1)
    return inside


@lru_cache(maxsize=4)
def masses(body: Body) -> Masses:
    """The volume is evenly dense. Shapes that overlap at rest share that space, and hair and cloth weigh nothing."""
    solid, rest = [each for each in body.volume if not each.loose], body.skeleton.rest
    if not {limb.joints[0] for limb in body.legs} <= {each.joint for each in solid}:  # a skin of only some parts
        return masses(Body(body.skeleton, body.legs, body.arms))
    cells = [(points := each.box[0] + GRID * each.box[1])[_inside(each, points)] for each in solid]
    every = np.concatenate([points + rest[each.joint] for each, points in zip(solid, cells)])
    covers = np.maximum(np.sum([_inside(each, every - rest[each.joint]) for each in solid], 0), 1)
    weights, centres, spreads = [], [], []
    for shape, points, shared in zip(solid, cells, np.split(covers, np.cumsum([len(each) for each in cells])[:-1])):
        is_slim = body.skin is None and body.roles[shape.joint] in ("hips", "pelvis", "spine", "chest")
        own = (shape.box[1].prod() + 1e-12) / shared * (BARE_TRUNK if is_slim else 1)
        weights.append(own.sum())
        centres.append(own @ points / max(own.sum(), 1e-30))
        spreads.append((points - centres[-1]).T * own @ (points - centres[-1]))
    total, joints = sum(weights), np.array([each.joint for each in solid])
    return Masses(joints, np.array(weights) / total, np.array(centres), _inertia(np.array(spreads)) / total)
