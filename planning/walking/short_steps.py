"""Short moves from one stand to another, and the steps to dictate where a network glides or hops across one.

In capture, two such poses so close together are mostly caught in passing, or are the ends of a jump.
"""

from dataclasses import dataclass

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, Z, interpolate, norm, runs
from ...motion.body import HUMAN
from ...motion.contacts import tidy
from ...motion.request import OPEN, Keys
from ...motion.skeleton import FPS, Clip
from ..gaps import LONGEST, SAME_PLACE, UPRIGHT, Gap, lowest

QUICKEST = 5  # frames for a step
SLOWEST = 18
STRIDE, BOUND = 0.75, 1.0  # metres, the longest step of a walk and of a dash
BRISK = 1.9 / FPS  # metres a frame from stand to stand, over which a longer way is run
LEDGE = 0.25  # metres up or down, more than a stair
DIP = 0.09  # metres that the hips sink in a step of one metre
SIDEWAYS = 0.25  # the share of a move that must be to one side, for that side's foot to lead


@dataclass(frozen=True, eq=False)
class Move:
    frames: slice
    steps: Array  # (frames, feet): 1 where planted
    changes: Array  # the frames on which one step gives way to the next
    ends: Clip  # the two stands
    lead: int  # the foot that steps first
    walked: bool  # a dash may leave the ground, and between crouches or at a ledge a hop may be meant

    def is_stepped(self, contacts: Array) -> bool:
        """Does every foot that has somewhere to go get a swing, in contacts that start with the move?"""
        planted = np.column_stack([tidy(foot) for foot in (contacts[: len(self.steps)].max(-1) > 0.5).T])
        swings = np.array([max((stop - start for start, stop in runs(~foot)), default=0) for foot in planted.T])
        grounded = planted.any(1).all() or not self.walked
        return bool(grounded and planted[[0, -1]].all() and (swings >= QUICKEST - 1)[(self.steps == 0).any(0)].all())

    def strides(self) -> Keys:
        """The legs at each change, with the hips midway. The first and last steps are half as long as the others."""
        ends, frames = self.ends, self.changes
        step, parts = np.arange(1, len(frames) + 1), max(len(frames), 1)
        middle = ends.resampled(np.arange(2), (step - 0.5) / parts)
        root = middle.root - Z * DIP * (norm(ends.root[1] - ends.root[0]) / parts) ** 2
        world, positions = middle.poses.rotations.copy(), middle.poses.positions + (root - middle.root)[:, None]
        known = np.zeros((len(frames), len(HUMAN.skeleton) + 1), bool)
        known[:, [0, -1]] = True
        for foot, leg in enumerate(HUMAN.legs):
            share = (step - (step + self.lead + foot + 1) % 2) / parts
            ankles = interpolate(np.arange(2), ends.poses.positions[:, leg.end], share)
            ik.reach(world, positions, leg.joints, leg.hinge, ankles)
            known[:, list(leg.joints[:2])] = True
        return Keys(frames, middle.with_world(world, root), known)


def find(keys: Keys, gaps: list[Gap], asked: Array | None, seed: int) -> list[Move]:
    """`asked` is the request's own schedule. Gaps with any of that, or with partial keys, are left as they are."""
    whole, moves = keys[keys.whole], []
    stands, plain = HUMAN.stands(whole.poses.poses), np.diff(np.flatnonzero(keys.whole)) == 1
    for i, gap in enumerate(gaps):
        frames, moving = slice(gap.start, gap.end + 1), np.flatnonzero(gap.strides > 2 * SAME_PLACE)
        dash = gap.travel > 2 * STRIDE and gap.speeds.mean() > BRISK
        count = len(moving) if len(moving) < 2 else 1 + int(np.ceil(gap.strides.max() / (BOUND if dash else STRIDE)))
        fits = count > 0 and QUICKEST * count <= gap.end - gap.start <= LONGEST
        free = plain[i] and (asked is None or (asked[frames] == OPEN).all())
        if fits and free and stands[i : i + 2].all() and not gap.aloft:
            ends = whole.poses[i : i + 2]
            lead = int(moving[0]) if count == 1 else _lead(ends.root, quat.heading(ends.rotations[:, 0]), seed)
            floors = lowest(ends)
            level = (ends.root[:, 2] - floors).min() > UPRIGHT and np.ptp(floors) < LEDGE
            moves.append(_move(gap, ends, count, lead, level and not dash))
    return moves


def _lead(places: Array, headings: Array, seed: int) -> int:
    """The foot on the side to which the body goes or turns, so that the legs do not cross."""
    way = quat.rotate(quat.yaw(-headings[0]), places[1] - places[0])[:2]
    leftwards = way[0] + 0.15 * quat.wrap(headings[1] - headings[0])
    return int(leftwards < 0) if abs(leftwards) > SIDEWAYS * norm(way) else seed % 2


def _move(gap: Gap, ends: Clip, count: int, lead: int, walked: bool) -> Move:
    """Steps of equal time, one foot after the other, with a little of both feet down before, between and after."""
    time = np.arange(gap.start, gap.end + 1)
    span = min((gap.end - gap.start) * 0.9, SLOWEST * count)
    edges = time.mean() + np.linspace(-span / 2, span / 2, count + 1)
    rest, steps = max(0.08 * span / count, 0.5), np.ones((len(time), 2))
    for step in range(count):
        steps[(time >= edges[step] + rest) & (time <= edges[step + 1] - rest), (lead + step) % 2] = 0
    return Move(slice(gap.start, gap.end + 1), steps, edges[1:-1].round().astype(int), ends, lead, walked)
