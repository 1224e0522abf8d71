"""Choose where to stand to reach a place: at a comfortable distance, clear of the set, and near the body's way."""

from dataclasses import dataclass

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, Z, norm
from ...motion.body import Body
from ...motion.path import Path, heading_of, turned
from ...motion.request import Request
from ..walking.floor_plan import FloorPlan

HEADINGS = np.arange(24) * np.pi / 12
FURTHER = np.array([0, 0.1, 0.2, 0.32, 0.45])  # metres beyond a comfortable reach, over a table
BOTH = 2  # as a side
CRAMPED = 0.17  # metres from the feet's middle to the set, under which a body cannot stand


@dataclass(frozen=True, eq=False)
class Reach:
    spot: Array  # x, y, heading and height
    side: int
    blocked_by: str = ""  # if no spot has room


def stop_on(path: Path, place: Array) -> int:
    """The path's frame on which a body stops to reach a place: a little short of it."""
    away = norm(path.points - place[:2])
    nearest = int(away.argmin())
    return int(np.flatnonzero(np.append(True, away[:nearest] > np.hypot(away[nearest], 0.35)))[-1])


def choose(
    body: Body,
    request: Request,
    place: Array,
    sides: list[int],
    origin: Array,
    heading: float | None = None,
    onward: Array | None = None,
    slack: float = 0.0,
) -> Reach:
    """`place` is a wrist's, or midway between both. The body comes from the spot `origin`, and goes `onward`.

    It may face up to `slack` radians away from `heading`.
    """
    floor = float(
        request.surface(np.append(place[:2], min(origin[3], place[2]) if place[2] - origin[3] < 2.3 else place[2] - 1))
    )
    arm, rest = body.arms[0], body.rest_pose
    shoulder, length = rest.positions[0, arm.joints[0]] - body.soles(rest)[..., 2].min() * Z, float(arm.length(rest)[0])
    over = max(place[2] - floor - shoulder[2], 0) / length
    usual = length * 0.8 * np.sqrt(max(1 - over**2, 0.1)) * (0.85 if sides == [BOTH] else 1)
    headings = (
        HEADINGS + heading_of(place[:2] - origin[:2])
        if heading is None
        else heading + slack * np.array([0, -0.5, 0.5, -1, 1])
    )
    facing, further, side, wide = (each.ravel() for each in np.meshgrid(headings, FURTHER, sides, (0, 1)))
    aside = np.array([1, -1, 0])[side] * (0.8 * abs(shoulder[0]) + 0.22 * wide)
    points = place[:2] - turned(np.column_stack([aside, -(usual + further - 0.08 * wide)]), facing)
    spots = np.column_stack([points, np.full(len(points), floor)])
    spots[:, 2] = request.surface(spots)

    away = points - origin[:2]
    coming = np.where(norm(away) > 0.5, heading_of(away), origin[2])
    costs = (further / 0.2) ** 2 + 0.4 * wide + 0.15 * (side == 0) + 0.5 * norm(away) + 5 * np.abs(spots[:, 2] - floor)
    costs += 0 if onward is None else 0.4 * norm(points - onward[:2])
    costs += 0 if heading is None else 6 * (facing - heading) ** 2
    if request.path is not None:
        apart = norm(points[:, None] - request.path.points[::2])
        costs, coming = (
            costs + 25 * apart.min(1) ** 2 + 4 * norm(points - request.path.points[stop_on(request.path, place)]) ** 2,
            request.path.headings[::2][apart.argmin(1)],
        )
    costs += 0.7 * quat.wrap(facing - coming) ** 2 / (1 + 2 * (request.path is None))
    plan, is_blocked = FloorPlan.around(spots, 1.6, request.obstacles, request.ground, body), np.zeros(len(spots), bool)
    if plan.obstacles:
        room, shoulders = plan.room(spots), spots + shoulder[2] * Z
        arms = shoulders[:, None] + np.linspace(0, 0.8, 16)[:, None] * (place - shoulders)[:, None]
        is_blocked = room < CRAMPED
        costs += 100 * is_blocked + 8 * plan.crosses(arms) + (np.maximum(plan.radius - 0.02 - room, 0) / 0.06) ** 2
        for end in (each for each in (origin, onward) if each is not None and request.path is None):
            # The metre of the way that is next to the spot should be open.
            ahead = ik.at_most(np.append(end[:2], floor) - spots, 1.0)[:, None] * np.linspace(0.3, 1, 5)[:, None]
            costs += 0.5 * (plan.room((spots[:, None] + ahead).reshape(-1, 3)).reshape(-1, 5) < plan.radius).sum(1)
    best = int(costs.argmin())
    blocking = plan.nearest_obstacle(spots[best]) if is_blocked[best] else None
    spot = np.array([*points[best], origin[2] + quat.wrap(facing[best] - origin[2]), spots[best, 2]])
    return Reach(spot, int(side[best]), blocking.name if blocking else "")
