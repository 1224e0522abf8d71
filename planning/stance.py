"""Find where to stand, and in what pose, to meet some proxies at once."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Y, Z, norm, unit
from ..motion.constraints import Proxy, active
from ..motion.path import Ground, heading_of, turned
from ..motion.skeleton import Clip
from ..retarget.figure import Figure
from ..solver import projection
from . import posture
from .posture import SIZE

WORTH_A_STEP = 3.0  # the saving in cost for which the body leaves its place
UNMET = 0.012  # metres; the limbs' spare reach makes up for less
RAISED = 0.06  # a foot this far over standing bears no weight
UPRIGHT, PERCHED = 0.05, 0.55  # radians that a seated trunk leans: at rest, and as the seat takes or gives its weight
SETTLE = 16  # frames from one to the other
GAZE = 0.5  # of the way to a hand's proxy, which the head turns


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
    ground: Ground

    def at(self, spots: Array) -> Clip:
        """Standing on each of `spots`: x, y, heading and the ground's height."""
        return self.rest[np.zeros(len(spots), int)].moved(quat.yaw(spots[:, 2]), spots[:, [0, 1, 3]])

    def on_ground(self, spot: Array) -> Array:
        return np.append(spot[:3], self.ground(spot[[0, 1, 3]]))

    def meeting(self, wanted: list[Proxy], row: int, spot: Array, may_stay: bool) -> tuple[Clip, Array]:
        """The pose that meets the proxies, and its spot, for a body that comes from `spot`."""
        goal = self.on_ground(self._first_guess(wanted, row, spot))
        guess, cost = posture.least_squares(lambda each: self._costs(each, goal, wanted, row), np.zeros(SIZE + 3))
        if may_stay and not any(each.part.startswith("FOOT") for each in wanted):
            stay, staying = posture.least_squares(lambda each: self._costs(each, spot, wanted, row), np.zeros(SIZE))
            if staying < cost + WORTH_A_STEP:
                guess, goal = np.pad(stay, (0, 3)), spot
        goal = goal + np.append(guess[SIZE:], 0)
        before = self.at(goal[None])
        clip, ankles = posture.bent(self.figure, before, guess[None, :SIZE])
        if np.abs(posture.shortfalls(self.figure, before.poses, clip.poses, ankles, wanted, row)).max() > UNMET:
            if len(wanted) == 1:
                raise wanted[0].refusal(row, "is out of the character's reach. Move it, or give it a tolerance")
            # One body cannot meet them all. It stands for the strictest, and the solver reports the others.
            return self.meeting(sorted(wanted, key=lambda each: each.tolerance)[:-1], row, spot, may_stay)
        clip = self._looking(projection.standing_on(self.figure.body, clip, ankles), wanted, row)
        clip = projection.onto_proxies(clip, self.figure.body, wanted, np.array([row]))
        return self._hands_on_lap(clip, wanted) if _is_seated(wanted) else clip, goal

    def _hands_on_lap(self, clip: Clip, wanted: list[Proxy]) -> Clip:
        for part, arm, leg in zip(("HAND_L", "HAND_R"), self.figure.body.arms, self.figure.body.legs):
            hip, knee = (clip.poses.positions[:, joint] for joint in leg.joints[:2])
            if (hip - knee)[0, 2] < 0.25 and all(each.part != part for each in wanted):
                shoulder, length = clip.poses.positions[:, arm.joints[0]], arm.length(clip.poses)
                away = hip + 0.45 * (knee - hip) + 0.12 * Z - shoulder
                clip = projection.reaching(
                    self.figure.body, clip, arm, shoulder + unit(away) * min(norm(away), 0.92 * length), False
                )
        return clip

    def _first_guess(self, wanted: list[Proxy], row: int, spot: Array) -> Array:
        places = {each.part: each.place(np.array([row]))[0, :2] for each in wanted}
        middle = np.mean(list(places.values()), 0)
        by_hand = all(part.startswith("HAND") for part in places)
        heading = heading_of(middle - spot[:2]) if norm(middle - spot[:2]) > (0.25 if by_hand else 0.9) else spot[2]
        if {"HAND_L", "HAND_R"} <= set(places) and norm(across := places["HAND_L"] - places["HAND_R"]) > 0.15:
            heading = np.arctan2(across[1], across[0])
        for each in wanted:
            if each.rotations is not None and not each.part.startswith("HAND"):
                heading = quat.heading(each.rotation(np.array([row]))[0])
        heading = next((each.heading for each in wanted if each.heading is not None), heading)
        heading = spot[2] + quat.wrap(heading - spot[2])
        return np.array([*(middle + turned(np.array([0, 0.4 * by_hand]), heading)), heading, spot[3]])

    def _costs(self, guesses: Array, spot: Array, wanted: list[Proxy], row: int) -> Array:
        """Each guess is a bend, and may go on with a change of place and heading."""
        figure, moves = self.figure, np.pad(guesses[:, SIZE:], ((0, 0), (0, SIZE + 4 - guesses.shape[1])))
        before, now = self.at(spot + moves), np.array([row])
        clip, ankles = posture.bent(figure, before, guesses[:, :SIZE])
        poses, heading = clip.poses, spot[2] + moves[:, 2]
        costs = [posture.effort(guesses[:, :SIZE]), moves[:, :3] / [2, 2, 0.15]]
        costs.append(posture.shortfalls(figure, before.poses, poses, ankles, wanted, row) * posture.STRICT)
        bearing = np.ones(len(figure.body.legs))
        for proxy in wanted:
            limb, place = figure.body.limb(proxy.part), proxy.place(now)
            if limb in figure.body.arms:
                # A hand works best in front of its own shoulder, on an arm that is not quite straight.
                away, length = place - poses.positions[:, limb.joints[0]], limb.length(poses)
                seen = turned(away[:, :2], -heading) / length[:, None]
                costs += [np.maximum(norm(away) / length - 0.85, 0) * 8, seen[:, 0] * 2]
                costs.append(np.maximum(seen[:, 1] + 0.75 * np.sqrt(1.1 - unit(away)[:, 2] ** 2), 0) * 4)
                costs.append(np.maximum(turned(place[:, :2] - (spot + moves)[:, :2], -heading)[:, 1] + 0.4, 0) * 10)
            elif limb:
                foot = figure.body.legs.index(limb)
                bearing[foot] = place[0, 2] < before.poses.positions[0, limb.end, 2] + RAISED
                costs.append(
                    (turned((place - ankles[:, foot])[:, :2], -heading) + [0, 0.45 * (1 - bearing[foot])])
                    * (2 + 6 * bearing[foot])
                )
                ankles[:, foot] = place
        seated = _is_seated(wanted)
        if bearing.any() and not seated:
            support = (ankles[..., :2] * bearing[:, None]).sum(1) / bearing.sum()
            ahead = turned(np.array([0, -0.02]) * np.ones((len(heading), 1)), heading)
            costs.append((posture.weight_over(figure, poses) - support - ahead) / 0.04)
        if seated:  # a seat bears the weight, so the hips may go anywhere and the trunk need not stoop
            lean = [_seated_lean(wanted, row), 0, 0]
            costs[0] = np.column_stack([(guesses[:, posture.TURN] - lean) * 4, guesses[:, posture.HEELS] * 4])
        return np.column_stack(costs)

    def _looking(self, clip: Clip, wanted: list[Proxy], row: int) -> Clip:
        hands = [
            each.place(np.array([row]))[0] for each in wanted if each.part.startswith("HAND") and not each.tolerance
        ]
        if not hands or any(each.part == "HEAD" for each in wanted):
            return clip
        world, head = clip.poses.rotations.copy(), self.figure.neck[-1][0]
        turn = quat.between(quat.rotate(world[0, head], -Y), np.mean(hands, 0) - clip.poses.positions[0, head])
        for joint, share in self.figure.neck[1:]:
            world[0, joint] = quat.mul(quat.slerp(quat.IDENTITY, turn, GAZE * share), world[0, joint])
        return replace(clip, rotations=clip.skeleton.to_local(world))
