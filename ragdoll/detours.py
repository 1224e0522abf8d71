"""A way round what stops the body, to where its source has gone."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, norm
from ..motion.body import Body
from ..motion.obstacles import Obstacle, Solids
from ..motion.travel import path_timing
from ..planning.walking.floor_plan import FloorPlan
from .simulator.colliders import THROWN
from .simulator.world import World

WIDEST = 1.5  # metres to either side that the body goes. It waits at anything wider
LONGEST = 6.0  # metres of the source's way that may be barred
SWAY = 0.12  # metres of room that a simulated body needs beyond its width
BEYOND = 0.4  # metres that the source's way has been clear, where the body joins it
_STEPS = np.concatenate([length * quat.rotate(quat.yaw(np.arange(16) * np.pi / 8), X) for length in (0.2, 0.4, 0.6)])


def _standing_about(world: World, frame: int) -> list[Obstacle]:
    """The colliders that are not keyed to move, where they are now."""
    found, poses = [], dict(zip(world.moving, world.collider_poses()))
    for number, each in enumerate(world.colliders):
        if each.surface is not None and (each.group == THROWN or world.is_still(number, frame)):
            pose = poses.get(number, np.append(np.zeros(3), quat.IDENTITY))
            vertices = quat.rotate(pose[3:], each.surface.vertices) + pose[:3]
            found.append(
                Obstacle(each.name, vertices, each.surface.triangles, lambda _: Solids.around([], quat.IDENTITY))
            )
    return found


def way_round(body: Body, world: World, frame: int, here: Array, track: Array) -> tuple[Array, int] | None:
    """From a place on the floor to the first clear one of the (n, 2) points of `track`: the way, and its row."""
    along, obstacles = path_timing.lengths_along(track), _standing_about(world, frame)
    places = np.column_stack([track, np.full(len(track), here[2])])[along < LONGEST]

    def plan_of(points: Array) -> FloorPlan:
        plan = FloorPlan.around(np.vstack([here, points]), WIDEST, obstacles, None, body)
        return replace(plan, radius=plan.radius + SWAY)

    plan, along = plan_of(places), along[: len(places)]
    last_tight = np.maximum.accumulate(np.where(plan.room(places) < plan.radius, along, 0))
    outs = np.vstack([here, here + _STEPS])
    outs = outs[plan.room(outs) >= np.maximum(plan.radius, plan.room(here[None]) + 0.5 * norm(outs - here))]
    if not len(clear := np.flatnonzero(along - last_tight > BEYOND)) or not len(outs):
        return None
    goal = places[clear[0]]
    out = outs[np.argmin(norm(outs - here) + norm(outs - goal))]
    way = plan_of(goal[None]).search(np.array([out, goal]))
    return None if way is None else (np.vstack([here, way[:-1]])[:, :2], int(clear[0]))
