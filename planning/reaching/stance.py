"""Find where to stand, and in what pose, to meet some proxies at once."""

from dataclasses import dataclass, replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, Z, norm, smoothstep, unit
from ...motion.constraints import Proxy, active
from ...motion.path import heading_of, turned
from ...motion.request import Request
from ...motion.skeleton import Clip
from ...motion.targets import Target
from ...retarget.figure import Figure
from ...solver import projection, single_pose
from ..expected import spot_of
from ..posing import Poser, Posing
from . import spots

WORTH_A_STEP = 0.14  # metres more that the head must move, from which the body leaves its place
TURNS = 1.3  # radians, from which it turns its feet to a proxy
HEELS = (0.0, 0.35, 0.7)  # radians that the heels rise for what is high
UNMET = 0.012  # metres; the limbs' spare reach makes up for less
RAISED = 0.06  # a foot this far over standing bears no weight
UPRIGHT, PERCHED = 0.05, 0.55  # radians that a seated trunk leans: at rest, and as the seat takes or gives its weight
SETTLE = 16  # frames from one to the other


def _is_seated(wanted: list[Proxy]) -> bool:
    return {"HIPS", "FOOT_L", "FOOT_R"} <= {each.part for each in wanted}


def _sitting(wanted: list[Proxy]) -> tuple[int, int] | None:
    """The first and last rows of a sit that is long enough to settle into."""
    if not _is_seated(wanted):
        return None
    rows = next(each.rows for each in wanted if each.part == "HIPS")
    return (int(rows[0]), int(rows[-1])) if len(rows) > 2 * SETTLE + 4 else None


def settled_rows(group: list[Proxy]) -> set[int]:
    """Where a body that sits has straightened up, and where it starts to lean forward to rise."""
    sits = (_sitting(active(group, int(each.rows[0]))) for each in group)
    return {row for sit in sits if sit for row in (sit[0] + SETTLE, sit[1] - SETTLE)}


def _seated_lean(wanted: list[Proxy], row: int) -> float:
    sit = _sitting(wanted)
    return float(np.interp(min(row - sit[0], sit[1] - row), [0, SETTLE], [PERCHED, UPRIGHT])) if sit else UPRIGHT


@dataclass(frozen=True, eq=False)
class Stander:
    figure: Figure
    rest: Clip  # one standing frame, at the origin and facing -Y
    request: Request
    poser: Poser

    def at(self, spots: Array) -> Clip:
        """Standing on each of `spots`: x, y, heading and the ground's height."""
        return self.rest[np.zeros(len(spots), int)].moved(quat.yaw(spots[:, 2]), spots[:, [0, 1, 3]])

    def meeting(self, wanted: list[Proxy], row: int, spot: Array, may_stay: bool) -> tuple[Clip, Array]:
        """The pose that meets the proxies, and its spot, for a body that comes from `spot`."""
        targets, now = [_target(each, row) for each in wanted], np.array([row])
        goal = self._spot(wanted, targets, spot)
        clip, miss = self._posed(goal, targets, wanted, row)
        is_free = all(each.spot is None and not each.part.startswith("FOOT") for each in wanted)
        if may_stay and is_free and norm((goal - spot)[:2]) < 0.6 and abs(quat.wrap(goal[2] - spot[2])) < TURNS:
            staying, missed = self._posed(spot, targets, wanted, row)
            if missed < UNMET and self._bend(staying, spot) < self._bend(clip, goal) + WORTH_A_STEP:
                clip, goal, miss = staying, spot, missed
        if miss > UNMET:
            if len({each.name for each in wanted}) == 1:
                raise wanted[0].refusal(row, "is out of the character's reach. Move it, or give it a tolerance")
            # One body cannot meet them all. It stands for the strictest, and the solver reports the others.
            return self.meeting(sorted(wanted, key=lambda each: each.tolerance)[:-1], row, spot, may_stay)
        clip = projection.onto_proxies(self._idle_arms_down(clip, goal, wanted), self.figure.body, wanted, now)
        return self._hands_on_lap(clip, wanted) if _is_seated(wanted) else clip, goal

    def _posed(self, spot: Array, targets: list[Target], wanted: list[Proxy], row: int) -> tuple[Clip, float]:
        """The poser's pose on a spot, on tiptoe if it must be, and the most that it misses a target by."""
        body, standing = self.figure.body, self.at(spot[None])
        posing, more = Posing(self.figure, standing, self.poser), list[Target]()
        if _is_seated(wanted):
            lean = quat.mul(
                quat.yaw(spot[2]), quat.from_axis_angle(X, _seated_lean(wanted, row) * np.array([0.6, 1.0]))
            )
            targets = [
                replace(each, rotation=lean[0]) if each.part == "HIPS" and each.rotation is None else each
                for each in targets
            ]
            more = [Target("CHEST", rotation=lean[1])]
        # A tolerance is spent on staying as near to standing as it allows.
        aims = (each.aim(np.array([row]), posing.where(each.part)[None])[0] for each in wanted)
        targets = [replace(each, place=aim, tolerance=0.1 * each.tolerance) for each, aim in zip(targets, aims)]
        # A foot that stands on its proxy is flat.
        floor = posing.where("FOOT_L")[2] + RAISED
        targets = [
            replace(each, rotation=posing.held(each.part).rotation)
            if each.part.startswith("FOOT") and each.rotation is None and np.asarray(each.place)[2] < floor
            else each
            for each in targets
        ]
        for heels in HEELS:
            feet = [
                _on_tiptoe(posing.held(part), np.asarray(leg.soles)[1], heels)
                for part, leg in zip(("FOOT_L", "FOOT_R"), body.legs)
                if heels and all(each.part != part for each in targets)
            ]
            clip = posing.posed([*targets, *more, *feet], balanced=not _is_seated(wanted))
            miss = max(single_pose.misses(clip, body, targets).values())
            if miss < UNMET / 2 or max(np.asarray(each.place)[2] for each in targets) < standing.root[0, 2] + 0.1:
                break
        return clip, miss

    def _bend(self, clip: Clip, spot: Array) -> float:
        """How far the head is from where it is in a stand."""
        head = self.figure.neck[-1][0]
        return float(norm(clip.poses.positions[0, head] - self.at(spot[None]).poses.positions[0, head]))

    def _spot(self, wanted: list[Proxy], targets: list[Target], origin: Array) -> Array:
        if (chosen := next((each.spot for each in wanted if each.spot is not None), None)) is not None:
            return np.array([*chosen[:2], origin[2] + quat.wrap(chosen[2] - origin[2]), chosen[3]])
        places = {each.part: np.asarray(each.place) for each in targets}
        middle, heading = np.mean(list(places.values()), 0), None
        if {"HAND_L", "HAND_R"} <= set(places) and norm(across := (places["HAND_L"] - places["HAND_R"])[:2]) > 0.15:
            heading = float(np.arctan2(across[1], across[0]))
        for each in targets:
            if each.rotation is not None and not each.part.startswith("HAND"):
                heading = float(quat.heading(each.rotation))
        heading = next((each.heading for each in wanted if each.heading is not None), heading)
        if all(part.startswith("HAND") for part in places):
            side = spots.BOTH if len(places) > 1 else int("HAND_R" in places)
            return spots.choose(self.figure.body, self.request, middle, [side], origin, heading).spot
        if heading is None:
            heading = float(heading_of(middle[:2] - origin[:2]) if norm(middle[:2] - origin[:2]) > 0.9 else origin[2])
        spot = np.array([*middle[:2], origin[2] + quat.wrap(heading - origin[2]), origin[3]])
        spot[3] = self.request.surface(spot[[0, 1, 3]])
        spot[:2] = self._feet_for(targets, spot)
        return np.append(spot[:3], self.request.surface(spot[[0, 1, 3]]))

    def _feet_for(self, targets: list[Target], spot: Array) -> Array:
        """Where the feet go: beside any that stands on its proxy, or else where the poser puts them."""
        body, standing = self.figure.body, self.at(np.array([[0, 0, *spot[2:]]])).poses
        by_feet, by_trunk = [], []
        for target in targets:
            away = np.asarray(target.place) - standing.positions[0, body.joint(target.part)]
            if target.part.startswith("FOOT"):
                by_feet.append((away[2] > RAISED, away[:2] + turned(np.array([0, 0.4 * (away[2] > RAISED)]), spot[2])))
            elif not target.part.startswith("HAND") and away[2] > -RAISED:
                by_trunk.append(away[:2])
        if placed := [place for is_raised, place in by_feet if not is_raised] or by_trunk:
            return np.mean(placed, 0)
        if len(by_feet) == len(targets):
            return np.mean([place for _, place in by_feet], 0)
        return spot_of(self.figure, self.poser(self.figure, targets, spot[2], spot[3]))[:2]

    def _idle_arms_down(self, clip: Clip, spot: Array, wanted: list[Proxy]) -> Clip:
        """An arm with no proxy hangs as it does in a stand, unless the body bends and needs it for balance."""
        rotations, share = clip.rotations.copy(), 1 - smoothstep(self._bend(clip, spot) / WORTH_A_STEP - 1)
        for part, arm in zip(("HAND_L", "HAND_R"), self.figure.body.arms):
            if all(each.part != part for each in wanted):
                rotations[:, arm.joints] = quat.slerp(
                    rotations[:, arm.joints], self.rest.rotations[:, arm.joints], share
                )
        return replace(clip, rotations=rotations)

    def _hands_on_lap(self, clip: Clip, wanted: list[Proxy]) -> Clip:
        for part, arm, leg in zip(("HAND_L", "HAND_R"), self.figure.body.arms, self.figure.body.legs):
            hip, knee = (clip.poses.positions[:, joint] for joint in leg.joints[:2])
            if (hip - knee)[0, 2] < 0.25 and all(each.part != part for each in wanted):
                shoulder, length = clip.poses.positions[:, arm.joints[0]], arm.length(clip.poses)
                away = hip + 0.72 * (knee - hip) + 0.115 * Z - shoulder
                clip = projection.reaching(
                    self.figure.body, clip, arm, shoulder + unit(away) * min(norm(away), 0.92 * length), False
                )
        return clip


def _target(proxy: Proxy, row: int) -> Target:
    now = np.array([row])
    rotation = None if proxy.rotations is None else proxy.rotation(now)[0]
    return Target(proxy.part, proxy.place(now)[0], rotation, tolerance=proxy.tolerance)


def _on_tiptoe(foot: Target, ball: Array, angle: float) -> Target:
    assert foot.place is not None and foot.rotation is not None
    rotation = quat.mul(foot.rotation, quat.from_axis_angle(X, angle))
    return Target(foot.part, foot.place + quat.rotate(foot.rotation, ball) - quat.rotate(rotation, ball), rotation)
