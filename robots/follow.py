"""Find the hinge angles that follow a figure's motion, for a whole clip at once, within their limits and speeds.

It is Gauss-Newton. The unknowns of a frame are the root's shift and turn from where the motion has it, and the angles.
Neighbouring frames are tied, which carries a joint smoothly through the poses where two of its axes line up.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, along_frames, cross, norm, smooth, smoothstep, widen
from ..motion.body import Body
from ..motion.skeleton import FPS, Poses
from ..solver.numerics import banded
from .figure import Linkage

ROOT = 6  # unknowns
# Tolerances, by role: the miss in standard metres or radians that costs as much as any other.
PLACES = {"hips": 0.02, "head": 0.06, "forearm": 0.04, "hand": 0.03, "shin": 0.03}
TURNS = {"hips": 0.1, "chest": 0.1, "head": 0.3, "upper_arm": 0.4, "forearm": 0.4, "hand": 0.3, "foot": 0.1}
SWINGING, PLANTED, HELD = 0.008, 0.0003, 0.0003
STEADY, STEADY_ROOT = 0.25, 0.02  # of the change over a thirtieth of a second
USUAL, DAMPING = 4.0, 0.7  # of an angle from the first guess, and of one step
STOP, MARGIN = 0.0005, 0.003  # of a limit, and how far inside it the angle is kept
BENT = 0.04  # radians that a knee or an elbow stays short of straight, where it could fold either way
SPEED_SHARE = 0.97
MOST_STEPS, SOFT_STEPS, MOST_ROUNDS = 30, 5, 3
LONGEST_STEP, SMALL_STEP = 0.4, 0.002
WINDOW, AHEAD = 1200, 30  # frames that are solved together, and those of them that the next window solves again


@dataclass(frozen=True, eq=False)
class Task:
    """Every array has a row for each frame."""

    goal: Poses  # of the figure's joints
    seconds: Array
    start: Array  # (frames, unknowns): the first guess
    fixed: Array  # flags for the values of `start` that must stay
    low: Array  # (frames, hinges)
    high: Array
    held: Array  # (frames, joints): how much each joint's exact place matters
    planted: Array  # (frames, feet, 2): the same for each heel and ball

    def __getitem__(self, frames: slice) -> "Task":
        return Task(**{name: value[frames] for name, value in vars(self).items()})


def planted(body: Body, goal: Poses, seconds: Array) -> Array:
    """How still each sole point is, eased over the frames before and after. Of two, the lower one counts more."""
    soles = body.soles(goal)
    share = 1 - 0.9 * smoothstep((soles[..., 2] - soles[..., 2].min(2, keepdims=True)) / 0.02)
    if len(soles) < 2:
        return share
    speeds = norm(np.diff(soles, axis=0)) / np.diff(seconds)[:, None, None]
    still = 1 - smoothstep(np.minimum(speeds[[0, *range(len(speeds))]], speeds[[*range(len(speeds)), -1]]) / 0.4)
    return np.maximum(still, smooth(still, FPS**-1 / np.diff(seconds).mean())) * share


def root_of(linkage: Linkage, goal: Poses) -> tuple[Array, Array]:
    """The root link's turn and pivot, if it moves as one with the hips, or with the chest where it carries that."""
    joint = int(linkage.riders[1] == 0 != linkage.riders[0])
    turn = quat.mul(goal.rotations[:, joint], quat.inv(linkage.frames[joint]))
    return turn, goal.positions[:, joint] + quat.rotate(turn, linkage.pivots[0] - linkage.centres[joint])


def links_of(linkage: Linkage, goal: Poses, values: Array) -> Poses:
    turn, place = root_of(linkage, goal)
    return linkage.links(quat.mul(quat.from_rotvec(values[:, 3:ROOT]), turn), place + values[:, :3], values[:, ROOT:])


def speed_limits(linkage: Linkage, seconds: Array) -> Array:
    """(frames - 1, hinges): the most that each angle may change from one frame to the next."""
    return np.diff(seconds)[:, None] * [each.speed for each in linkage.joints]


class _Window:
    def __init__(self, linkage: Linkage, body: Body, task: Task) -> None:
        self.linkage, self.task, roles = linkage, task, body.roles
        has_arms = linkage.riders[body.arms[0].end] != linkage.riders[1]
        real = [each for each in range(len(roles)) if has_arms or all(each not in arm.joints for arm in body.arms)]
        placed = [each for each in real if roles[each] in PLACES]
        self.placed = np.array([*placed, *(leg.end for leg in body.legs for _ in range(2))])
        self.offsets = np.vstack([np.zeros((len(placed), 3)), *(np.asarray(leg.soles) for leg in body.legs)])
        self.wanted = self._points(task.goal)
        shares = np.column_stack([task.held[:, placed], task.planted.reshape(len(task.goal), -1)])
        for foot, leg in enumerate(body.legs):
            own = len(placed) + 2 * foot + np.arange(2)
            shares[:, own] = np.maximum(shares[:, own], task.held[:, leg.end, None])
        self.loose = np.array([*(PLACES[roles[each]] for each in placed), *[SWINGING] * 2 * len(body.legs)])
        self.tight = (
            self.loose * (np.array([*[HELD] * len(placed), *[PLANTED] * 2 * len(body.legs)]) / self.loose) ** shares
        )
        # A part with too few hinges to be turned every way must not wrench the rest of the body round.
        self.turned = np.array([each for each in real if roles[each] in TURNS])
        counts = linkage.of_joint[self.turned].sum(1)
        slack = [
            4 if count < {"foot": 2, "hand": 2, "head": 1}.get(roles[each], 0) else 1
            for each, count in zip(self.turned, counts)
        ]
        self.turn_weights = 1 / (np.array([TURNS[roles[each]] for each in self.turned]) * slack)
        self.ties = np.append(np.full(ROOT, STEADY_ROOT**-2), np.full(len(linkage.joints), STEADY**-2))
        self.ties = self.ties / (FPS * np.diff(task.seconds)[:, None]) ** 2
        self.ties[:, 3:ROOT] /= 25  # a turn of the root moves its limbs by about a fifth of a metre
        self.fastest = SPEED_SHARE * speed_limits(linkage, task.seconds)
        room = np.minimum(MARGIN, (task.high - task.low) / 2)
        self.low, self.high = task.low + room, task.high - room

    def _points(self, poses: Poses) -> Array:
        return poses.positions[:, self.placed] + quat.rotate(poses.rotations[:, self.placed], self.offsets)

    def _rows(self, values: Array, firmness: float) -> tuple[Array, Array]:
        """(frames, rows) residuals and their (frames, unknowns, rows) derivatives, over their tolerances."""
        linkage, goal, frames = self.linkage, self.task.goal, len(values)
        links = links_of(linkage, goal, values)
        poses = linkage.figure_poses(links)
        points = self._points(poses)
        # The root's turn is three more hinges, about the world's axes.
        axes = quat.rotate(links.rotations[:, 1:], linkage.axes[1:])
        axes = np.concatenate([np.broadcast_to(np.eye(3), (frames, 3, 3)), axes], 1)[:, :, None]
        owners = np.append([0, 0], np.arange(len(linkage.bones)))
        moves = linkage.tree.carries[owners][:, linkage.riders, None]
        by_point = cross(axes, points[:, None] - links.positions[:, owners, None]) * moves[:, self.placed]
        slopes = np.zeros((frames, values.shape[1], len(self.placed) + len(self.turned), 3))
        slopes[:, :3, : len(self.placed)] = np.eye(3)[:, None]
        slopes[:, 3:] = np.concatenate([by_point, axes * moves[:, self.turned]], 2)
        turns = quat.to_rotvec(quat.mul(poses.rotations[:, self.turned], quat.inv(goal.rotations[:, self.turned])))
        weights = self.loose ** (firmness - 1) / self.tight**firmness
        weights = np.column_stack([weights, np.tile(self.turn_weights, (frames, 1))])[..., None]
        misses = np.concatenate([points - self.wanted, turns], 1) * weights
        return misses.reshape(frames, -1), (slopes * weights[:, None]).reshape(frames, values.shape[1], -1)

    def _couplings(self, values: Array) -> tuple[Array, Array]:
        """The (rows, unknowns) slopes and (frames, rows) misses of the hinges that follow others."""
        pairs = coupled(self.linkage)
        slopes = np.zeros((len(pairs), values.shape[1]))
        for row, (follower, leader, ratio, _) in enumerate(pairs):
            slopes[row, ROOT + np.array([follower, leader])] = 1 / STOP, -ratio / STOP
        return slopes, values @ slopes.T - [offset / STOP for *_, offset in pairs]

    def _step(self, values: Array, firmness: float, trial: Array) -> Array:
        """`trial` is where the last step ended, which shows the limits that are likely to be met."""
        (misses, slopes), (tied, untied) = self._rows(values, firmness), self._couplings(values)
        normal, gradient = slopes @ slopes.swapaxes(1, 2) + tied.T @ tied, (slopes @ misses[..., None])[..., 0]
        gradient += untied @ tied
        gradient[:, ROOT:] += (values - self.task.start)[:, ROOT:] / USUAL**2
        changes, free, each = np.diff(values, axis=0), ~self.task.fixed, np.arange(values.shape[1])
        pulls = self.ties * changes
        gradient[1:-1] += pulls[:-1] - pulls[1:]  # the two end frames take none, or they would lag behind the motion
        stops, brakes = self._broken(trial)
        for _ in range(MOST_ROUNDS):
            own, ties, right = np.full(values.shape, DAMPING**-2), self.ties.copy(), -gradient
            own[:, ROOT:] += (stops != 0) / STOP**2
            beyond = values[:, ROOT:] - np.where(stops < 0, self.low, np.where(stops > 0, self.high, values[:, ROOT:]))
            right[:, ROOT:] -= beyond / STOP**2
            ties[:, ROOT:] += (brakes != 0) / STOP**2
            excess = (brakes != 0) * (changes[:, ROOT:] - brakes * self.fastest) / STOP**2
            right[1:, ROOT:] -= excess
            right[:-1, ROOT:] += excess
            own[1:] += ties
            own[:-1] += ties
            diagonal, upper = normal * free[:, :, None] * free[:, None], np.zeros_like(normal)
            diagonal[:, each, each] += own
            upper[:-1, each, each] = -ties * free[1:] * free[:-1]
            step = banded.solve_tridiagonal(diagonal, upper, (right * free)[..., None])[..., 0]
            now = self._broken(values + step)
            if np.array_equal(now[0], stops) and np.array_equal(now[1], brakes):
                break
            stops, brakes = now
        return step

    def _broken(self, values: Array) -> tuple[Array, Array]:
        """-1 or 1 for each angle that is past a limit, and for each change of angle that is too fast."""
        angles = values[:, ROOT:]
        changes = np.diff(angles, axis=0)
        return 1 * (angles > self.high) - (angles < self.low), np.sign(changes) * (np.abs(changes) > self.fastest)

    def solve(self) -> Array:
        values = trial = self.task.start
        for number in range(MOST_STEPS):
            step = self._step(values, min(number / SOFT_STEPS, 1), trial)
            sizes, trial = np.abs(step).max(1), values + step
            # A frame that has not settled by the end is made to, with ever shorter steps.
            longest = LONGEST_STEP * min(1, 0.7 ** (number - MOST_STEPS // 2))
            values = values + step * along_frames(longest / np.maximum(widen(sizes, 1), longest), step)
            if number >= SOFT_STEPS and sizes.max() < SMALL_STEP:
                break
        return values


def coupled(linkage: Linkage) -> list[tuple[int, int, float, float]]:
    """For each hinge that follows another: its number, that one's, the ratio and the offset."""
    numbers = {each.column: number for number, each in enumerate(linkage.joints)}
    return [
        (number, numbers[each.follows.column], each.follows.ratio, each.follows.offset)
        for number, each in enumerate(linkage.joints)
        if each.follows and each.follows.column in numbers
    ]


def _within_limits(linkage: Linkage, task: Task, angles: Array) -> Array:
    """Makes exact what the solve has brought near. Only fixed angles can still be too far apart."""
    fixed, most = task.fixed[:, ROOT:], 0.999 * speed_limits(linkage, task.seconds)
    angles = np.where(fixed, angles, np.clip(angles, task.low, task.high))
    if (np.abs(np.diff(angles, axis=0)) > most).any():
        for frames, back in ((range(1, len(angles)), -1), (range(len(angles) - 2, -1, -1), 1)):
            for frame in frames:
                near, reach = angles[frame + back], most[min(frame, frame + back)]
                angles[frame] = np.where(
                    fixed[frame], angles[frame], np.clip(angles[frame], near - reach, near + reach)
                )
    for follower, leader, ratio, offset in coupled(linkage):
        angles[:, follower] = np.where(fixed[:, follower], angles[:, follower], ratio * angles[:, leader] + offset)
    return angles


def solve(linkage: Linkage, body: Body, task: Task) -> Array:
    """(frames, unknowns)."""
    values, fixed = task.start.copy(), task.fixed.copy()
    for first in range(0, max(len(values) - AHEAD, 1), WINDOW - AHEAD):
        frames = slice(first, first + WINDOW)
        values[frames] = _Window(linkage, body, replace(task, start=values, fixed=fixed)[frames]).solve()
        fixed[: first + WINDOW - AHEAD + 1] = True
    values[:, ROOT:] = _within_limits(linkage, task, values[:, ROOT:])
    return values
