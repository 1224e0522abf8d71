"""The things that the body meets, as plain data and as shapes in a MuJoCo model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, norm
from ...motion.obstacles import Surface
from ...motion.skeleton import FPS
from . import mujoco_model
from .mujoco_model import WORLD

IMMOVABLE = 1e5  # kg, of an animated collider
THROWN_FRICTION = 0.25  # as between two of Blender's rigid bodies with default settings
JUMP = 60.0  # m/s: a collider keyed to go faster is cut to its new place, and not swung there
FIXED, ANIMATED, THROWN, OWN = range(4)  # groups of shapes, which rays can tell apart


@dataclass(frozen=True, eq=False)
class Tile:
    """A square of rolling ground."""

    middle: Array  # (2,)
    width: float
    heights: Array  # (along Y, along X)


@dataclass(frozen=True, eq=False)
class Collider:
    name: str  # for messages only
    pieces: list[Array]  # each is the corners of a convex solid: on the stage, or if it moves in its own frame
    places: Array | None = None  # (frames, 3), if it moves
    turns: Array | None = None
    release: int | None = None  # if it is thrown, the frame from which physics has it
    mass: float = 0.0
    velocity: Array = field(default_factory=lambda: np.zeros(3))  # added on release
    tiles: list[Tile] = field(default_factory=list)
    surface: Surface | None = None  # in the same frame as its pieces, for planning a way round it. The ground has none

    @property
    def group(self) -> int:
        return FIXED if self.places is None else ANIMATED if self.release is None else THROWN


def _as_box(corners: Array) -> dict[str, Any] | None:
    """A box's contacts are exact and quick, where a mesh's are searched for."""
    if len(corners) != 8:
        return None
    edges = corners[1:] - corners[0]
    sides: list[Array] = []
    for edge in edges[np.argsort(norm(edges))]:
        if all(abs(edge @ side) < 1e-3 * norm(edge) * norm(side) for side in sides):
            sides.append(edge)
    if len(sides) != 3 or norm(np.array(sides)).min() < 1e-4:
        return None
    size = norm(np.array(sides)) / 2
    axes = np.array(sides) / (2 * size[:, None])
    axes[2] *= np.sign(np.linalg.det(axes))
    if np.abs(np.abs((corners - corners.mean(0)) @ axes.T) - size).max() > 1e-3:
        return None
    return {"pos": corners.mean(0), "quat": quat.from_matrix(axes.T), "size": size}


def add(spec: Any, collider: Collider) -> list[Any]:
    mujoco, body, geoms = mujoco_model.library(), spec.worldbody, []
    if collider.group != FIXED:
        body = body.add_body(gravcomp=float(collider.group == ANIMATED))
        body.add_freejoint()
    if collider.group == ANIMATED:  # a free body, and not a mocap one, so that contacts know its speed
        body.explicitinertial, body.mass, body.inertia, body.ipos = True, IMMOVABLE, [IMMOVABLE] * 3, [0, 0, 0]
    for corners in collider.pieces:
        if box := _as_box(corners):
            geoms.append(body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, **box))
        else:
            middle = corners.mean(0)
            mesh = spec.add_mesh(name=str(len(spec.meshes)), uservert=(corners - middle).ravel())
            mesh.inertia, mesh.maxhullvert = mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX, 256
            geoms.append(body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, pos=middle))
        geoms[-1].group = collider.group
        if collider.group == THROWN:
            geoms[-1].mass, geoms[-1].conaffinity = collider.mass / len(collider.pieces), WORLD
            geoms[-1].priority, geoms[-1].friction[0] = 1, THROWN_FRICTION
    for tile in collider.tiles:
        low, (rows, columns) = tile.heights.min(), tile.heights.shape
        size = [tile.width / 2, tile.width / 2, max(np.ptp(tile.heights), 1e-4), 0.3]
        heights = spec.add_hfield(name=str(len(spec.hfields)), size=size, nrow=rows, ncol=columns)
        heights.userdata = (tile.heights - low).ravel()
        geoms.append(body.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=heights.name, pos=[*tile.middle, low]))
    return geoms


def rates_of(collider: Collider) -> Array:
    """(frames, 6): its velocity, and its spin in its own frame, from each frame to the next."""
    assert collider.places is not None and collider.turns is not None
    spins = quat.to_rotvec(quat.mul(quat.inv(collider.turns[:-1]), collider.turns[1:]))
    rates = np.pad(np.hstack([np.diff(collider.places, axis=0), spins]), ((0, 1), (0, 0)), "edge") * FPS
    rates[norm(rates[:, :3]) > JUMP] = 0
    if collider.release is not None and collider.release < len(rates):
        rates[collider.release] = rates[max(collider.release - 1, 0)] + np.pad(collider.velocity, (0, 3))
    return rates
