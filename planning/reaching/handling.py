"""Turn the beats that handle things into proxies for the hands, grips, swings of doors and glances."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, norm, smoothstep, unit
from ...motion.beats import Gaze, Grasp, Grip, Handling, Swing
from ...motion.constraints import HANDS, Proxy
from ...motion.obstacles import Obstacle, Solids, Surface
from ...motion.path import heading_of, turned
from ...motion.request import Request
from ...retarget.figure import Figure
from ..expected import spot_of
from . import grasps, spots

SIDES = {"LEFT": [0], "RIGHT": [1], "BOTH": [spots.BOTH], "AUTO": [0, 1]}
GLANCE, GLANCE_SHARE = 22, 0.75  # frames before a hand arrives from which the head turns, and how far
ASIDE = 0.1  # metres to its own left of where the hands meet, at which a partner stands
DOOR_OPEN, DOOR_FRAMES = 1.62, 50  # radians, and the frames that it takes to swing there
PUSH = 0.42  # radians for which the hand goes with the door
PUMP, PUMP_FRAMES = 0.035, 13  # a handshake's height in metres, and its period


def planned(figure: Figure, request: Request) -> Request:
    plan = _Plan(figure, request)
    planners = {"PICK_UP": plan.pick_up, "PUT_DOWN": plan.put_down, "OPEN": plan.open, "SHAKE_HANDS": plan.shake}
    for beat in sorted(request.handlings, key=lambda each: each.row):
        planners[beat.kind](beat)
        if beat.partner is not None:
            face = beat.partner + ASIDE * np.cross(unit((beat.partner - beat.place) * (1 - Z)), Z)
            plan.add(gazes=Gaze.at(face, beat.row - 2 * GLANCE, beat.row + beat.hold + 12))
    return plan.request


@dataclass(eq=False)
class _Plan:
    figure: Figure
    request: Request
    moved: dict[str, Surface] = field(default_factory=dict)  # the props that have been handled, where they last stood

    def add(self, **items: Any) -> None:
        """Append one item to each of the request's lists that is named."""
        longer: dict[str, Any] = {name: [*getattr(self.request, name), each] for name, each in items.items()}
        self.request = replace(self.request, **longer)

    @property
    def held(self) -> list[Grip]:
        return [each for each in self.request.grips if each.left is None]

    def origin(self, beat: Handling) -> Array:
        """The spot that the body comes from: that of its last key pose or proxy, or a little way back on its path."""
        keys, path = self.request.keys, self.request.path
        if path is not None:
            nearest = int(norm(path.points - beat.place[:2]).argmin())
            row = int(np.flatnonzero(np.append(True, norm(path.points[:nearest] - path.points[nearest])[1:] > 1))[-1])
            return np.array([*path.points[row], path.headings[row], path.heights[nearest]])
        assert keys is not None
        whole = keys[keys.whole & (keys.frames <= max(beat.row, keys.frames[0]))]
        spot, since = spot_of(self.figure, whole.poses[-1:]), whole.frames[-1]
        for proxy in sorted(
            (each for each in self.request.proxies if since < each.times[-1] < beat.row),
            key=lambda each: each.times[-1],
        ):
            spot = np.array([*proxy.places[-1, :2], *spot[2:]]) if proxy.spot is None else proxy.spot
        return spot

    def onward(self, beat: Handling) -> Array | None:
        """The next place that the body is asked to be at."""
        request, keys = self.request, self.request.keys
        later = [(each.row, each.place) for each in request.handlings]
        later += [(each.times[0], each.places[0]) for each in (*request.proxies, *(one.hips for one in request.ghosts))]
        later += list(zip(keys.frames[keys.whole], keys.poses.root[keys.whole])) if keys else []
        return min(
            (each for each in later if each[0] > beat.row + beat.hold), key=lambda each: each[0], default=(0, None)
        )[1]

    def free(self, beat: Handling, wanted: list[int]) -> list[int]:
        busy = {grasp.side for grip in self.held for grasp in grip.grasps}
        if sides := [side for side in wanted if not busy & ({0, 1} if side == spots.BOTH else {side})]:
            return sides
        raise beat.refusal(f'needs a hand that is holding "{self.held[-1].prop}". Put that down first')

    def reach(self, beat: Handling, place: Array, sides: list[int], heading: float | None = None) -> spots.Reach:
        slack = 0.6 * (beat.partner is None and beat.kind != "OPEN" and sides != [spots.BOTH])
        if beat.partner is not None:
            heading = float(heading_of(beat.partner[:2] - beat.place[:2]))
        found = spots.choose(
            self.figure.body, self.request, place, sides, self.origin(beat), heading, self.onward(beat), slack
        )
        if found.blocked_by:
            raise beat.refusal(f'is too far to reach: "{found.blocked_by}" leaves nowhere to stand. Move it to an edge')
        return found

    def hold(self, beat: Handling, side: int, spot: Array, rows: Array, places: Array, rotations: Array) -> None:
        frames = np.full(len(rows), beat.frame)
        places, rotations = np.broadcast_to(places, (len(rows), 3)), np.broadcast_to(rotations, (len(rows), 4))
        self.add(proxies=Proxy(beat.name, HANDS[side], frames, rows * 1.0, places, rotations, 0.0, spot[2], spot=spot))

    def rows(self, beat: Handling) -> Array:
        return np.arange(beat.row, min(beat.row + beat.hold, self.request.length - 1) + 1)

    def glance(self, beat: Handling, place: Array) -> None:
        if beat.partner is None:
            self.add(gazes=Gaze.at(place, beat.row - GLANCE, beat.row + 2, GLANCE_SHARE))

    def pick_up(self, beat: Handling) -> None:
        assert beat.prop is not None
        body, prop = self.figure.body, self.moved.get(beat.prop.name, beat.prop)
        if any(each.prop == prop.name for each in self.held):
            raise beat.refusal(f'picks up "{prop.name}", which is already in hand. Put it down first')
        (narrow, wide, tall), middle = grasps.sizes(prop), prop.bounds.mean(0)
        if narrow > grasps.LARGEST[0] or max(wide, tall) > grasps.LARGEST[1]:
            raise beat.refusal(
                f'cannot hold "{prop.name}", which is {narrow:.1f} m across and {max(wide, tall):.1f} m long, '
                f"scaled to a person. The most is {grasps.LARGEST[0]} by {grasps.LARGEST[1]}"
            )
        if narrow > grasps.WIDEST and beat.hand in ("LEFT", "RIGHT"):
            raise beat.refusal(f'cannot hold "{prop.name}" in one hand, as it is too wide. Set Hand to Both')
        sides = self.free(beat, SIDES["BOTH" if narrow > grasps.WIDEST else beat.hand])
        reach = self.reach(beat, middle, sides)
        if reach.side == spots.BOTH:
            held = grasps.two_hands(body, prop, heading := grasps.squared(prop, reach.spot[2]))
        else:
            held = (grasps.one_hand(body, prop, reach.side, heading := reach.spot[2]),)
        wrists = np.mean([each.place for each in held], 0)
        spot, rows = self.reach(beat, wrists, [reach.side], heading).spot, self.rows(beat)
        for grasp in held:
            self.hold(beat, grasp.side, spot, rows, grasp.place, grasp.rotation)
        towards_body = float(turned((prop.vertices - wrists)[:, :2], -heading)[:, 1].max())
        self.add(
            grips=Grip(prop.name, held, heading, beat.row + 2, int(rows[-1]), towards_body, max(wide, tall) / 2 + 0.06)
        )
        self.moved[prop.name] = prop
        self.glance(beat, middle)

    def put_down(self, beat: Handling) -> None:
        named = [each for each in self.held if beat.prop is None or each.prop == beat.prop.name]
        if not (
            named := [
                each
                for each in named
                if beat.hand == "AUTO" or each.grasps[0].side in SIDES[beat.hand] or each.grasps[1:]
            ]
        ):
            raise beat.refusal("has nothing in hand. Add a Pick Up before it")
        grip, rows = named[-1], self.rows(beat)
        prop, side = self.moved[grip.prop], spots.BOTH if grip.grasps[1:] else grip.grasps[0].side
        base = np.append(prop.bounds.mean(0)[:2], prop.bounds[0, 2] if beat.partner is None else prop.bounds.mean(0)[2])
        wrists = np.mean([each.place for each in grip.grasps], 0) - base
        heading = self.reach(beat, beat.place + wrists[2] * Z, [side]).spot[2]
        turn = quat.yaw(heading - grip.heading)
        spot, shift = (
            self.reach(beat, beat.place + quat.rotate(turn, wrists), [side], heading).spot,
            beat.place - quat.rotate(turn, base),
        )
        for grasp in grip.grasps:
            self.hold(
                beat, grasp.side, spot, rows, quat.rotate(turn, grasp.place) + shift, quat.mul(turn, grasp.rotation)
            )
        left = int(rows[-1]) if beat.partner is not None else int(rows[0] + rows[-1]) // 2
        ended = replace(grip, arrives=beat.row, left=left, put=(turn, shift))
        self.request = replace(self.request, grips=[ended if each is grip else each for each in self.request.grips])
        self.moved[prop.name] = replace(prop, vertices=quat.rotate(turn, prop.vertices) + shift)
        self.glance(beat, beat.place)

    def open(self, beat: Handling) -> None:
        """The door is pushed, so it swings away from the body."""
        assert beat.prop is not None
        door, hinge, origin = beat.prop, beat.place, self.origin(beat)
        leaf = unit((door.bounds.mean(0) - hinge) * (1 - Z))
        if (width := float(((door.vertices - hinge) @ leaf).max())) < 0.3 or norm(
            (door.bounds.mean(0) - hinge)[:2]
        ) < 0.15:
            raise beat.refusal(f'needs "{door.name}" to have its origin on its hinge. Move the origin to that edge')
        sign = -float(np.sign(np.cross(Z, leaf)[:2] @ (origin[:2] - hinge[:2])) or 1)
        ahead, floor = sign * np.cross(Z, leaf), max(origin[3], door.bounds[0, 2] - 0.3)
        face, heading = float(((door.vertices - hinge) @ ahead).min()), float(heading_of(ahead))
        latch_side = int(turned(leaf[:2], -heading)[0] < 0)
        free = self.free(beat, SIDES["AUTO" if beat.hand == "BOTH" else beat.hand])
        side = latch_side if latch_side in free else free[0]
        # The body stands before the middle of the doorway, ready to go through.
        middle = hinge * (1 - Z) + width / 2 * leaf + (face - 0.075) * ahead
        wrist = middle + (0.15 if side == latch_side else -0.12) * leaf + min(floor + 1.2, door.bounds[1, 2] - 0.2) * Z
        reach = self.reach(beat, wrist, [side], heading)
        times = beat.row + np.arange(DOOR_FRAMES + 1)
        share = np.linspace(0, 1, len(times))
        angles = sign * DOOR_OPEN * smoothstep(1 - (1 - share) ** 1.25)
        pushed = (np.abs(angles) <= PUSH) & (times < self.request.length)
        turns = quat.yaw(angles[pushed])
        palm = quat.mul(
            quat.yaw(heading),
            quat.aim(
                np.array([1.0 - 2 * reach.side, 0, 0]),
                -Z,
                unit(np.array([0, -0.25, 1])),
                unit(np.array([0, -1, -0.25])),
            ),
        )
        places = hinge + quat.rotate(turns, wrist - hinge)
        self.hold(beat, reach.side, reach.spot, times[pushed], places, quat.mul(turns, palm))
        last = int(times[pushed][-1])
        self.add(
            grips=Grip("", (grasps.at(self.figure.body, door, side, wrist, palm),), heading, beat.row, last, left=last)
        )
        self.add(swings=Swing(door.name, hinge, times * 1.0, angles))
        opened = hinge + quat.rotate(quat.yaw(angles[-1]), door.vertices - hinge)
        solids = Solids.around([opened], quat.yaw(heading + angles[-1]))
        self.add(obstacles=Obstacle(door.name, opened, door.triangles, lambda _: solids))
        self.glance(beat, wrist)

    def shake(self, beat: Handling) -> None:
        assert beat.partner is not None
        side, heading = (
            self.free(beat, [int(beat.hand != "LEFT")])[0],
            float(heading_of(beat.partner[:2] - beat.place[:2])),
        )
        grasp: Grasp = grasps.shaking(self.figure.body, side, beat.place, heading)
        rows, spot = self.rows(beat), self.reach(beat, grasp.place, [side]).spot
        since = (rows - beat.row) / max(beat.hold, 1)
        pump = PUMP * np.sin(np.pi * since) ** 2 * np.sin(2 * np.pi * (rows - beat.row) / PUMP_FRAMES)
        self.hold(beat, side, spot, rows, grasp.place + pump[:, None] * Z, grasp.rotation)
        self.add(grips=Grip("", (grasp,), heading, beat.row + 2, int(rows[-1]), left=int(rows[-1])))
