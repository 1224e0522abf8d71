"""Close fingers on a prop's surface, and follow a prop as hands and hinges move it."""

import numpy as np

from .. import quat
from ..arrays import Array, X, Z, interpolate, norm, smoothstep
from ..beats import Grasp, Grip, Swing
from ..body import Body
from ..skeleton import Poses
from . import fingers

RADIUS, TIP_GAP = 0.008, 0.003  # metres: of a finger, and from its very end to what it holds
TIP = 0.85  # of the bone before it, which is taken for the length of a finger's last bone
OPENS, OPEN_AT, CLOSES = 22, 8, 10  # frames before a grip closes: from relaxed, at its widest; and to let go
WIDE = 0.08  # radians of curl in an open hand
KNUCKLES, CURLS, SWEEPS = np.linspace(-0.25, 1.5, 22), np.linspace(-0.05, 1.45, 16), np.linspace(-0.6, 0.9, 9)


def closed(body: Body, rest: Array, grasp: Grasp) -> dict[int, Array]:
    """The local rotation of each of the hand's finger joints that puts its tip on the prop, and none of it inside."""
    names, found, own = body.skeleton.names, dict[int, Array](), fingers.of_side(body, grasp.side)
    for first in (joint for joint in own if body.skeleton.parents[joint] == body.arms[grasp.side].end):
        chain = [joint for joint in own if body.skeleton.carries[first, joint]]
        is_thumb = names[first].startswith("thumb")
        grids = (KNUCKLES[::2] - 0.4, CURLS[:11:2] - 0.1, SWEEPS) if is_thumb else (KNUCKLES, CURLS, np.zeros(1))
        tried = np.stack(np.meshgrid(*grids), -1).reshape(-1, 3)
        for is_coarse in (True, False):  # the fine grid is round the best of the coarse one
            rotations = _bent(body, rest, chain, tried)
            costs = (
                _costs(body, chain, rotations, grasp.surface)
                + 0.004 * np.abs(tried[:, 2])
                + 0.003 * np.abs(tried[:, 0] - tried[:, 1])
            )
            best = int(costs.argmin())
            if is_coarse:
                steps = [np.linspace(-0.7, 0.7, 5) * (each[1] - each[0]) if len(each) > 1 else each for each in grids]
                tried = tried[best] + np.stack(np.meshgrid(*steps), -1).reshape(-1, 3)
        found |= dict(zip(chain, rotations[best]))
    return found


def _bent(body: Body, rest: Array, chain: list[int], tried: Array) -> Array:
    """(tries, joints, 4), from each try's angle at the knuckle, at the joints beyond, and about the hand's length."""
    angles, own = np.zeros((len(tried), len(body.fingers))), np.array(chain) - body.fingers.start
    angles[:, own] = np.column_stack([tried[:, 0], tried[:, 1], 0.7 * tried[:, 1]])[:, : len(chain)]
    rotations = fingers.curled(body, rest, angles)[:, own]
    rotations[:, 0] = quat.mul(quat.from_axis_angle(X, tried[:, 2]), rotations[:, 0])
    return rotations


def _costs(body: Body, chain: list[int], rotations: Array, surface: Array) -> Array:
    offsets, name = body.skeleton.offsets, body.skeleton.names[chain[0]]
    last = TIP * norm(offsets[chain[-1]]) if len(chain) > 1 else fingers.FINGER
    turn, point, points = quat.IDENTITY, offsets[chain[0]], []
    for number, bone in enumerate([*offsets[chain[1:]], fingers.direction(name) * last]):
        turn = quat.mul(turn, rotations[:, number])
        points += [point + quat.rotate(turn, bone) * share for share in (1 / 3, 2 / 3, 1)]
        point = points[-1]
    along, near = (
        np.stack(points, 1).astype(np.float32),
        surface[norm(surface - offsets[chain[0]]) < 0.14].astype(np.float32),
    )
    if not len(near):
        return np.zeros(len(rotations))
    squared = ((near**2).sum(1) - 2 * along.reshape(-1, 3) @ near.T).min(1).reshape(along.shape[:2]) + (along**2).sum(2)
    distances = np.sqrt(np.maximum(squared, 0))
    # The ball of the thumb is soft, and is left out.
    sunk = np.maximum(np.linspace(RADIUS, 0.6 * RADIUS, len(points) - 1) - distances[:, :-1], 0)[
        :, 2 * name.startswith("thumb") :
    ]
    return (
        np.abs(distances[:, -1] - TIP_GAP)
        + 0.15 * distances[:, 2:-1].sum(1) / max(len(points) - 3, 1)
        + 10 * sunk.sum(1)
    )


def shares(grip: Grip, times: Array) -> tuple[Array, Array]:
    """On these model frames: how far the fingers have left their relaxed pose, and how far they have closed."""
    left = np.inf if grip.left is None else grip.left
    busy = smoothstep((times - grip.closed + OPENS) / (OPENS - OPEN_AT)) * smoothstep(
        (left + OPENS + 6 - times) / OPENS
    )
    return busy, smoothstep((times - grip.closed + OPEN_AT) / OPEN_AT) * smoothstep((left - times) / CLOSES + 1)


def carried(grip: Grip, body: Body, poses: Poses, times: Array) -> Array:
    """(times, 4, 4): the prop's move from where it was taken. `poses` are the body's on those model frames."""
    hands = [body.arms[each.side].end for each in grip.grasps]
    turns = quat.mul(poses.rotations[:, hands[0]], quat.inv(grip.grasps[0].rotation))
    moves = quat.to_transforms(
        turns, poses.positions[:, hands].mean(1) - quat.rotate(turns, np.mean([each.place for each in grip.grasps], 0))
    )
    first = min(int(np.searchsorted(times, grip.lifted - 1e-6)), len(times) - 1)
    last = len(times) - 1 if grip.arrives is None else min(int(np.searchsorted(times, grip.arrives)), len(times) - 1)
    first = max(first - 1, 0)
    return moves[np.arange(len(times)).clip(first, last)] @ np.linalg.inv(moves[first])


def swung(swing: Swing, times: Array) -> Array:
    turns = quat.from_axis_angle(Z, interpolate(swing.times, swing.angles, times))
    return quat.to_transforms(turns, swing.hinge - quat.rotate(turns, swing.hinge))
