"""The set: arms, legs and trunk stay out of furniture and walls. What a key pose touches may be touched near it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, bracket, norm, smoothstep, unit
from ...motion.obstacles import Solids
from ...motion.request import Request
from ...motion.skeleton import Poses
from ..kinematics import Corrected, Reference
from ..residuals import ARMS, LEGS, TRUNK, Residuals, Term

GAP, NEAR, DEEPEST = 0.004, 0.04, 0.1  # metres, as for self-collision
SOLID_WITHIN = 1.3  # metres from the hips
UNDERFOOT = 0.07  # metres over the lowest sole, under which a piece is a floor or a rug
THROUGH = 0.02  # metres from the hips to a piece, under which the body is being led through it
KEY_FADE = 14  # frames


@dataclass(frozen=True, eq=False)
class Spheres:
    """Those of one group of unknowns."""

    joints: Array
    centres: Array  # in their joints' frames
    radii: Array
    columns: Array

    def placed(self, poses: Poses) -> Array:
        return poses.positions[:, self.joints] + quat.rotate(poses.rotations[:, self.joints], self.centres)


@dataclass(frozen=True, eq=False)
class Piece:
    name: str
    normals: Array
    planes: Array
    bounds: Array
    frames: Array  # on which the body is near it


def _to_box(points: Array, bounds: Array) -> Array:
    """The distance from each point to a box, which is zero inside it."""
    return norm(points - points.clip(*bounds))


def _pieces(name: str, solids: Solids, hips: Array, floors: Array) -> Iterator[Piece]:
    for planes, bounds in zip(solids.planes, solids.bounds):
        is_near = (_to_box(hips, bounds) < SOLID_WITHIN) & (bounds[1, 2] > floors + UNDERFOOT)
        # Limbs cannot keep out of what the animator sends the whole body through, and would only flail.
        column = hips[is_near, None] - np.array([0, 0.2, 0.4])[:, None] * Z
        is_walked_through = ((column @ solids.normals.T - planes).max(-1) < THROUGH).any(1).sum() >= 2
        is_sat_on = (hips[is_near, 2] - floors[is_near] < 0.8).any()
        if is_near.any() and (is_sat_on or not is_walked_through):
            yield Piece(name, solids.normals, planes, bounds, np.flatnonzero(is_near))


class Obstacles(Term):
    def __init__(self, reference: Reference, request: Request) -> None:
        body, unknowns, hips = reference.body, reference.unknowns, reference.poses.positions[:, 0]
        floors = np.min([each.ankle[:, 2] for each in reference.feet], 0) + min(
            np.asarray(leg.soles)[0, 2] for leg in body.legs
        )
        self.pieces = [
            piece
            for each in request.obstacles
            if each.cut and _to_box(hips, each.bounds).min() < SOLID_WITHIN
            for piece in _pieces(each.name, each.cut(hips[::10]), hips, floors)
        ]
        self.spheres: dict[str, Spheres] = {}
        if not self.pieces:
            return
        carries = body.skeleton.carries
        groups = {ARMS[side]: (carries[arm.joints[0]], unknowns.arm(side)) for side, arm in enumerate(body.arms)}
        groups[LEGS] = (
            carries[[leg.joints[0] for leg in body.legs]].any(0),
            np.concatenate([*unknowns.ankles, unknowns.swivels]),
        )
        rest = ~np.any([joints for joints, _ in groups.values()], 0)
        groups[TRUNK] = rest, np.concatenate([unknowns.root[:2], unknowns.spine.columns])
        for name, (joints, columns) in groups.items():
            if shapes := [each for each in body.volume if joints[each.joint] and not each.loose]:
                table = np.concatenate([each.spheres for each in shapes])
                owners = np.concatenate([[each.joint] * len(each.spheres) for each in shapes])
                self.spheres[name] = Spheres(owners, table[:, :3], table[:, 3], columns)
        self.reference = Corrected(reference, np.zeros((len(hips), unknowns.count))).poses
        # Key poses win, and so do proxies, such as a seat's.
        posed = [request.keys.hard.frames if request.keys else np.zeros(0, int)]
        self.posed = np.unique(np.concatenate(posed + [each.rows for each in request.proxies if each.name]))

    def residuals(self, pose: Corrected, group: str) -> Iterator[Residuals]:
        if (spheres := self.spheres.get(group)) is None:
            return
        centres, at_keys = spheres.placed(pose.poses), spheres.placed(self.reference[self.posed])
        for piece in self.pieces:
            own = centres[piece.frames]
            rows, which = np.nonzero(_to_box(own, piece.bounds) < spheres.radii + NEAR)
            if not len(rows):
                continue
            frames, points = piece.frames[rows], own[rows, which]
            planes = points @ piece.normals.T - piece.planes - spheres.radii[which, None] - GAP
            planes += self._allowed(piece, spheres, at_keys, frames, which)[:, None]
            # A part that is deep inside leaves on the body's own side, or upwards.
            way_out = unit(unit(pose.upper.positions[frames, 0] - points) + Z * (group != TRUNK))
            chosen = (planes + np.maximum(-planes.max(1), 0)[:, None] * (way_out @ piece.normals.T)).argmax(1)
            values, joints = planes[np.arange(len(rows)), chosen], spheres.joints[which]
            jacobian = partial(pose.jacobian, frames, joints, points, piece.normals[chosen])
            tolerance = 0.006 if group in ARMS else 0.012
            yield Residuals(
                frames,
                np.maximum(values, -DEEPEST),
                tolerance,
                jacobian,
                spheres.columns,
                True,
                f'inside "{piece.name}"',
                joints,
            )

    def _allowed(self, piece: Piece, spheres: Spheres, at_keys: Array, frames: Array, which: Array) -> Array:
        """How deep a sphere may be: as deep as on both of the keys round it, or near one key, as deep as on that."""
        if not len(self.posed):
            return np.zeros(len(frames))
        depths, fading = [], []
        for key in bracket(self.posed, frames)[:2]:
            depth = spheres.radii[which] + GAP - (at_keys[key, which] @ piece.normals.T - piece.planes).max(1)
            depths.append(np.maximum(depth, 0))
            fading.append(depths[-1] * (1 - smoothstep(np.abs(frames - self.posed[key]) / KEY_FADE)))
        return np.max([np.min(depths, 0), *fading], 0)
