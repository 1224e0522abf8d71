"""Pose a whole body from a few targets: the poser suggests a natural pose, and the solver makes it exact."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, Z, norm, smoothstep
from ..motion.body import Limb
from ..motion.errors import FootfallError
from ..motion.skeleton import Clip
from ..motion.targets import PARTS, Target, joint_of
from ..retarget.figure import Figure
from ..solver import single_pose

# The learned poser: from a figure, targets, the body's rough heading and the floor's height, to one frame.
Poser = Callable[[Figure, list[Target], float, float], Clip]

PLANTED = 0.05  # metres over the lowest sole, up to which a foot stays where it is
FORGETS = 0.7  # metres of drag after which the parts that move keep nothing of the pose that they had
FOLLOWS = 0.2  # of the poser's move for an arm with no target, which it would otherwise have mirror the other
FEET = ("FOOT_L", "FOOT_R")


def label(part: str) -> str:
    return {"_L": "left ", "_R": "right "}.get(part[-2:], "") + part.removesuffix("_L").removesuffix("_R").lower()


@dataclass(frozen=True, eq=False)
class Posing:
    """Changes to one pose. Only the difference that the targets make to the poser's answer is applied to it."""

    figure: Figure
    present: Clip  # one frame
    poser: Poser

    @cached_property
    def floor(self) -> float:
        body, poses = self.figure.body, self.present.poses
        return float(min(body.soles(poses)[..., 2].min(), poses.positions[..., 2].min()))

    @cached_property
    def _reach(self) -> float:
        """The length of the back and an arm. The poser has seen no hand further than this from the feet, sideways."""
        body = self.figure.body
        shoulder = body.skeleton.rest[body.arms[0].joints[0]] - body.centre(body.rest_pose)[0]
        return float(norm(shoulder) + body.arms[0].length(body.rest_pose)[0]) + 0.1

    @cached_property
    def _answers(self) -> dict[tuple, Clip]:
        return {}

    def where(self, part: str) -> Array:
        return self.present.poses.positions[0, joint_of(self.figure.body, part)]

    def held(self, part: str) -> Target:
        """The target that keeps a part as it is. A foot also keeps its angle."""
        rotation = self.present.poses.rotations[0, joint_of(self.figure.body, part)]
        return Target(part, self.where(part), rotation if part in FEET else None)

    def posed(self, targets: list[Target], balanced: bool = True) -> Clip:
        """Planted feet stay, unless they have targets."""
        body, heights = self.figure.body, self.figure.body.soles(self.present.poses)[0, ..., 2].min(-1)
        named = {each.part for each in targets}
        planted = [self.held(part) for part, z in zip(FEET, heights) if z < self.floor + PLANTED and part not in named]
        targets = [*planted, *targets]
        if all(each.place is None for each in targets):
            targets = [self.held("HIPS"), *targets]
        heading = float(quat.heading(self.present.poses.rotations[0, 0]))
        kinds = tuple(
            (each.part, *(value is None for value in (each.place, each.rotation, each.aim))) for each in targets
        )
        if kinds not in self._answers:
            self._answers[kinds] = self.poser(
                self.figure, [self._familiar(self._as_now(each), planted) for each in targets], heading, self.floor
            )
        asked = [self._familiar(each, planted) for each in targets]
        after = self.poser(self.figure, asked, heading + self._turn(targets), self.floor)
        pose = self._changed(self._answers[kinds], after, targets)
        travel = max((self._moved(each) for each in targets if each.part in FEET), default=0.0)
        # Two feet that have both been sent somewhere may be in mid-stride, which is no balance.
        balanced &= bool(planted) or travel < 1e-6
        if len(planted) == 2 and all(each.part.startswith("HAND") and each.place is not None for each in targets[2:]):
            # The poser's mean pose bends the knees for every reach. A person does so only for what is low.
            lowest = min((np.asarray(each.place)[2] for each in targets[2:]), default=0.0) - self.floor
            drop = max(self.present.root[0, 2] - pose.root[0, 2], 0) * smoothstep((lowest - 0.45) / 0.3)
            pose = replace(pose, root=pose.root + 0.8 * drop * Z)
        return single_pose.solve(pose, body, targets, self.floor, balanced)

    def _as_now(self, target: Target) -> Target:
        rotation, place = (
            self.present.poses.rotations[0, joint_of(self.figure.body, target.part)],
            self.where(target.part),
        )
        now = (place, rotation, place + 2 * quat.rotate(rotation, PARTS[target.part][1]))
        given = (target.place, target.rotation, target.aim)
        there, turn, aim = (None if old is None else new for old, new in zip(given, now))
        return Target(target.part, there, turn, aim)

    def _familiar(self, target: Target, planted: list[Target]) -> Target:
        """The target, drawn in to where a body on those feet can be."""
        if target.place is None:
            return target
        place = np.append(
            target.place[:2], self.floor + np.clip(target.place[2] - self.floor, 0.03, 0.95 + self._reach)
        )
        if planted:
            away = (place - np.mean([self.where(each.part) for each in planted], 0)) * (1 - Z)
            place = place - away * (
                1 - self._reach * np.tanh((norm(away) / self._reach) ** 3) ** (1 / 3) / max(norm(away), 1e-9)
            )
        return replace(target, place=place)

    def _moved(self, target: Target) -> float:
        return 0.0 if target.place is None else float(norm(target.place - self.where(target.part)))

    def _turn(self, targets: list[Target]) -> float:
        """How far the body is to turn, going by where its left and right sides are sent, if both of its feet are."""
        wanted = {each.part: each for each in targets}
        rotation = self.present.poses.rotations[0, 0]
        if "HIPS" in wanted and wanted["HIPS"].rotation is not None:
            return float(quat.wrap(quat.heading(wanted["HIPS"].rotation) - quat.heading(rotation)))
        places = {part: each.place for part, each in wanted.items() if each.place is not None}
        if not set(FEET) <= places.keys():
            return 0.0
        pairs = [(part, part[:-1] + "R") for part in places if part.endswith("_L") and part[:-1] + "R" in places]
        across = sum((places[left] - places[right]) * (0.5 if left in FEET else 1) for left, right in pairs)
        share = smoothstep(min(self._moved(wanted[part]) for part in FEET) / 0.1)
        x, y, _ = quat.rotate(quat.yaw(-quat.heading(rotation)), share * np.asarray(across)) + 0.05 * X
        return float(np.arctan2(y, x))

    def _changed(self, before: Clip, after: Clip, targets: list[Target]) -> Clip:
        """`after`, with what the present pose has that the poser would not give it. A long drag forgets that."""
        body, present = self.figure.body, self.present
        moved = {each.part: self._moved(each) for each in targets}
        kept = 1 - smoothstep(max(moved.values()) / FORGETS)
        own = quat.slerp(quat.IDENTITY, quat.mul(quat.inv(before.rotations), present.rotations), kept)
        rotations, root = quat.mul(after.rotations, own), after.root + (present.root - before.root) * kept
        chest = self.figure.neck[0][0]
        lean = quat.mul(body.skeleton.to_world(rotations)[:, chest], quat.inv(present.poses.rotations[:, chest]))
        for side, arm in zip("LR", body.arms):
            rotations[:, arm.end] = present.rotations[:, arm.end]  # capture says little about a wrist
            if f"HAND_{side}" not in moved and f"ELBOW_{side}" not in moved:
                joints = [body.skeleton.parents[arm.joints[0]], *arm.joints[:2]][
                    body.skeleton.parents[arm.joints[0]] == chest :
                ]
                rotations[:, joints] = quat.slerp(self._carried(arm, lean)[:, joints], rotations[:, joints], FOLLOWS)
        return replace(present, rotations=rotations, root=root)

    def _carried(self, arm: Limb, lean: Array) -> Array:
        """The present rotations, with an arm that hangs still hanging when the chest has turned by `lean`."""
        poses, rotations, top = self.present.poses, self.present.rotations.copy(), arm.joints[0]
        hangs = smoothstep(
            ((poses.positions[:, top] - poses.positions[:, arm.end])[:, 2] / arm.length(poses) - 0.75) / 0.15
        )
        above = poses.rotations[:, self.figure.skeleton.parents[top]]
        back = quat.slerp(quat.IDENTITY, quat.between(Z, quat.rotate(quat.inv(lean), Z)), 0.85 * hangs)
        rotations[:, top] = quat.mul(quat.inv(above), quat.mul(back, poses.rotations[:, top]))
        return rotations


def refuse_conflicts(figure: Figure, targets: list[Target]) -> None:
    """Refuse two parts that are sent further apart than the body stretches."""
    skeleton, lengths = figure.skeleton, norm(figure.skeleton.offsets)
    for one, other in combinations(targets, 2):
        if one.place is not None and other.place is not None:
            first, second = (skeleton.carries[:, joint_of(figure.body, each.part)] for each in (one, other))
            chain, apart = first ^ second, float(norm(one.place - other.place))
            excess = apart - lengths[chain].sum()
            excess = abs(excess) - 0.01 if chain.sum() == 1 else excess
            if excess > one.tolerance + other.tolerance:
                raise FootfallError(
                    f"The targets of the {label(one.part)} and the {label(other.part)} conflict: one body would miss "
                    f"them by {100 * excess:.0f} cm, scaled to a person. Move one, or leave it out."
                )
