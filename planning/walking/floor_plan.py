"""A plan of the floor round some places: how much room there is at each point, and the ways between obstacles."""

import heapq
from dataclasses import dataclass, field

import numpy as np

from ...motion.arrays import Array, Z, interpolate, norm, smooth
from ...motion.body import Body
from ...motion.obstacles import Obstacle
from ...motion.path import Ground
from ...motion.travel.path_timing import lengths_along

CELL = 0.05  # metres. A search goes by every other cell
ROOMY = 0.25  # metres beyond a body's radius, from which more room is no better
UNDERFOOT, STEP, LEDGE = 0.06, 0.36, 0.55  # metres: what is walked over, stepped onto, and is a wall or a drop
LEVELS = 0.1  # metres between the heights that have a plan each
MOST_CELLS = 250_000  # that a search visits
_AROUND = 0.28 * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
_MOVES = [(i, j, float(np.hypot(i, j)) * CELL) for i in (-2, 0, 2) for j in (-2, 0, 2) if i or j]


def radius_of(body: Body) -> float:
    """Half of the width that a body needs to walk through."""
    return float(np.clip(abs(body.skeleton.rest[body.arms[0].joints[0], 0]) + 0.07, 0.2, 0.6))


def height_of(body: Body) -> float:
    rest = body.skeleton.rest
    top = max((rest[each.joint, 2] + each.corners[:, 2].max() for each in body.volume if not each.loose), default=0.7)
    return float(top - body.soles(body.rest_pose)[..., 2].min())


@dataclass(eq=False)
class FloorPlan:
    obstacles: list[Obstacle]
    ground: Ground | None
    radius: float
    height: float
    low: Array  # the corners of the window, with the heights of the lowest and highest floors
    high: Array
    _rooms: dict[int, Array] = field(default_factory=dict)
    _points: dict[bool, Array] = field(default_factory=dict)

    @classmethod
    def around(
        cls, places: Array, margin: float, obstacles: list[Obstacle], ground: Ground | None, body: Body
    ) -> "FloorPlan":
        spare = np.array([margin, margin, 0 if ground is None else margin])
        low, high, height = places.min(0) - spare, places.max(0) + spare, height_of(body)
        near = [each for each in obstacles if each.touches(low + UNDERFOOT * Z, high + height * Z)]
        return cls(near, ground, radius_of(body), height, low, high)

    def _surface(self, of_ground: bool) -> Array:
        if of_ground not in self._points:
            low, high = self.low + UNDERFOOT * Z, self.high + self.height * Z
            found = [each.coarse_points(low, high) for each in self.obstacles if each.is_ground == of_ground]
            self._points[of_ground] = np.concatenate([np.zeros((0, 3)), *found])
        return self._points[of_ground]

    def _level(self, height: float) -> int:
        return 0 if self.ground is None else round((height - self.low[2]) / LEVELS)

    def _room(self, level: int) -> Array:
        """The distance from each cell to the nearest thing that a body on this level would walk into."""
        if level not in self._rooms:
            floor, (things, steep) = self.low[2] + level * LEVELS, (self._surface(each) for each in (False, True))
            over = things[:, 2] - floor
            things = things[(over > UNDERFOOT + LEVELS * (self.ground is not None)) & (over < self.height)]
            steep = steep[np.abs(steep[:, 2] - floor - LEDGE - 0.3) < 0.3]
            cells, reach = self._cells(np.concatenate([things, steep])), int((self.radius + ROOMY) / CELL) + 1
            squared = np.full(self._cells(self.high[None])[0] + 1, reach**2, np.int16)
            squared[cells[:, 0], cells[:, 1]] = 0
            for _ in range(2 * bool(len(cells))):
                source = squared.copy()
                for away in range(1, reach):
                    np.minimum(squared[away:], source[:-away] + away**2, out=squared[away:])
                    np.minimum(squared[:-away], source[away:] + away**2, out=squared[:-away])
                squared = np.ascontiguousarray(squared.T)
            self._rooms[level] = np.sqrt(squared) * CELL
        return self._rooms[level]

    def _cells(self, places: Array) -> Array:
        return ((places[:, :2].clip(self.low[:2], self.high[:2]) - self.low[:2]) / CELL).round().astype(int)

    def room(self, places: Array) -> Array:
        """For (n, 3) places on the floor."""
        cells, found = self._cells(places), np.zeros(len(places))
        levels = np.array([self._level(each) for each in places[:, 2].tolist()])
        for level in np.unique(levels).tolist():
            found[levels == level] = self._room(level)[tuple(cells[levels == level].T)]
        return found

    def crosses(self, lines: Array) -> Array:
        """Which of (n, points, 3) lines in the air pass through an obstacle's surface."""
        taken, asked = (
            np.floor(each / (1.5 * CELL)).astype(np.int64) @ [1, 2**21, 2**42] for each in (self._surface(False), lines)
        )
        return np.isin(asked, taken).any(1)

    def nearest_obstacle(self, place: Array) -> Obstacle | None:
        """The obstacle that is nearest to a body standing there, if any is near."""
        spare = np.array([self.radius + ROOMY] * 2 + [0])
        low, high = place - spare + UNDERFOOT * Z, place + spare + self.height * Z
        near = {each: each.coarse_points(low, high) for each in self.obstacles if not each.is_ground}
        distances = {each: norm((points - place)[:, :2]).min() for each, points in near.items() if len(points)}
        return min(distances, key=lambda each: distances[each], default=None)

    def laid(self, points: Array, first: float) -> Array:
        """(n, 3): a line of points put on the ground, from a floor at the height `first`."""
        heights = [first]
        for point in points[1:, :2]:
            heights.append(first if self.ground is None else float(self.ground(np.append(point, heights[-1]))))
        return np.column_stack([points[:, :2], heights])

    def needed(self, places: Array, ends: Array) -> Array:
        """The room that a way must have. It may start and end nearer to things, as beside a table or at a chair."""
        away = norm(places[:, None, :2] - ends[:, :2])
        return np.minimum((self.room(ends) - CELL + 0.6 * np.maximum(away - 0.3, 0)).min(1), self.radius)

    def is_open(self, way: Array, ends: Array) -> Array:
        """Flags for the points of a way that a body can pass."""
        steps = np.abs(np.diff(way[:, 2], append=ends[1, 2]))
        return (self.room(way) >= self.needed(way, ends)) & (steps < STEP)

    def _is_brink(self, x: float, y: float, z: float) -> bool:
        """Whether the ground drops away, or ends, within a foot's width or so."""
        if self.ground is None:
            return False
        asked = z + 1e-4  # the ground gives back the height that it was asked about where there is none
        heights = self.ground(np.array([x, y, asked]) + _AROUND)
        return bool(((heights < z - LEDGE) | (heights == asked)).any())

    def search(self, ends: Array) -> Array | None:
        """The smooth way from one place on the floor to another that is shortest with room to spare, by A*."""
        (i, j), (goal_i, goal_j) = self._cells(ends).tolist()
        (start_x, start_y, z), (goal_x, goal_y, goal_z) = ends.tolist()
        start_room, goal_room = (self.room(ends) - CELL).tolist()
        (low_x, low_y), (wide, deep) = self.low[:2].tolist(), self._room(self._level(z)).shape
        came: dict[tuple[int, int, int], tuple] = {}
        waiting: list[tuple[float, float, int, int, float, tuple]] = [(0.0, 0.0, i, j, z, ())]
        best: dict[tuple[int, int, int], float] = {}
        while waiting and len(came) < MOST_CELLS:
            _, cost, i, j, z, before = heapq.heappop(waiting)
            if (here := (i, j, round(z))) in came:
                continue
            came[here] = trail = (low_x + i * CELL, low_y + j * CELL, z, before)
            if abs(i - goal_i) < 2 and abs(j - goal_j) < 2 and abs(z - goal_z) < STEP:
                points = [ends[1]]
                while (trail := trail[3]) and trail[3]:
                    points.append(trail[:3])
                return self._tightened(np.array([*points, ends[0]])[::-1], ends)
            cost += 10 * CELL * self._is_brink(*trail[:3])
            for step_i, step_j, length in _MOVES:
                next_i, next_j = i + step_i, j + step_j
                if not (0 <= next_i < wide and 0 <= next_j < deep) or (next_i, next_j, here[2]) in came:
                    continue
                x, y = low_x + next_i * CELL, low_y + next_j * CELL
                next_z = z if self.ground is None else float(self.ground(np.array([x, y, z])))
                gone, left = abs(complex(x - start_x, y - start_y)), abs(complex(x - goal_x, y - goal_y))
                room = self._room(self._level(next_z)).item(next_i, next_j)
                needed = min(self.radius, start_room + 0.6 * max(gone - 0.3, 0), goal_room + 0.6 * max(left - 0.3, 0))
                total = cost + length * (1 + 3 * (max(self.radius + ROOMY - room, 0) / ROOMY) ** 2)
                if (
                    room >= needed
                    and abs(next_z - z) < STEP
                    and total < best.get((next_i, next_j, round(next_z)), np.inf)
                ):
                    best[next_i, next_j, round(next_z)] = total
                    heapq.heappush(waiting, (total + 1.2 * left, total, next_i, next_j, next_z, came[here]))
        return None

    def _tightened(self, way: Array, ends: Array) -> Array:
        """Pull a way taut and round its corners, wherever that costs it no room and keeps it on its floor."""
        for sigma in (6.0, 6.0, 4.0, 4.0, 2.0, 2.0):
            along = lengths_along(way[:, :2]) + 1e-9 * np.arange(len(way))
            way = interpolate(along, way, np.linspace(0, along[-1], int(along[-1] / (2 * CELL)) + 3))
            line = np.linspace(way[0], way[-1], len(way))
            bent = np.pad(way - line, ((len(way) - 1,) * 2, (0, 0)), "reflect", reflect_type="odd")
            pull = (smooth(bent, sigma)[len(way) - 1 : 2 * len(way) - 1] + line - way) * (1 - Z)
            least, shares = np.minimum(self.room(way), self.radius + ROOMY / 2), np.zeros(len(way))
            for share in (0.25, 0.5, 1.0):
                tried = way + share * pull
                is_level = self.ground is None or np.abs(self.ground(tried) - way[:, 2]) < STEP
                shares[(self.room(tried) >= least) & is_level & (shares >= share / 2 - 0.125 * (share < 0.5))] = share
            way = way + np.minimum(smooth(shares, 2.0), shares + 0.15)[:, None] * pull
        return self.laid(way, ends[0, 2])
