"""Plan how a standing body bends towards its proxies: crouch, lean, twist and rise on tiptoe, with the least effort."""

from collections.abc import Callable

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, norm
from ..motion.constraints import MARGIN, Proxy
from ..motion.skeleton import Clip, Poses
from ..retarget.figure import Figure

# A bend is the hips' shift and the trunk's turn, both as the body faces, and then how far the heels rise.
SHIFT, TURN, HEELS, SIZE = slice(0, 3), slice(3, 6), 6, 7
EFFORTS = 1 / np.array([0.1, 0.14, 0.3, 0.8, 0.3, 0.55, 0.5])
STRICT = 1 / 0.003
STRAIGHTEST, TIGHTEST = 0.97, 0.3  # of a limb's length


def _shares(figure: Figure) -> Array:
    """How much of the trunk's turn each joint takes. The arms go on hanging, and the head stays nearer level."""
    given = {joint: 0.55 + 0.45 * share for joint, share in figure.spine}
    given |= {joint: 1 - 0.4 * share for joint, share in figure.neck}
    given |= {arm.joints[0]: 0.2 for arm in figure.body.arms} | {leg.joints[0]: 0.0 for leg in figure.body.legs}
    shares: list[float] = []
    for joint, parent in enumerate(figure.skeleton.parents):
        shares.append(given[joint] if joint in given else shares[parent])
    return np.array(shares)


def bent(figure: Figure, clip: Clip, bends: Array) -> tuple[Clip, Array]:
    """The clip with a bend on each frame, and where its ankles belong. The legs have yet to reach there."""
    poses, facing = clip.poses, quat.yaw(quat.heading(clip.rotations[:, 0]))
    turn = quat.from_rotvec(quat.rotate(facing, bends[:, TURN])[:, None] * _shares(figure)[:, None])
    world, ankles = quat.mul(turn, poses.rotations), []
    sink = np.maximum(-bends[:, 2:3], 0)
    for side, (arm, leg) in zip((1, -1), zip(figure.body.arms, figure.body.legs)):
        # In a crouch the knees part, and the arms come forward and out, clear of the thighs.
        for joints, way in ((arm.joints, [-0.8, -0.45 * side, 0]), (leg.joints[:2], [0, 0, 0.5 * side])):
            swing = quat.from_rotvec(quat.rotate(facing, sink * way))
            world[:, list(joints)] = quat.mul(swing[:, None], world[:, list(joints)])
        foot, ball = poses.rotations[:, leg.end], np.asarray(leg.soles)[1]
        world[:, leg.end] = quat.mul(foot, quat.from_axis_angle(X, np.maximum(bends[:, HEELS], 0)))
        ankles.append(poses.positions[:, leg.end] + quat.rotate(foot, ball) - quat.rotate(world[:, leg.end], ball))
    centre = figure.body.centre(poses)
    root = centre + quat.rotate(turn[:, 0], clip.root - centre) + quat.rotate(facing, bends[:, SHIFT])
    return clip.with_world(world, root), np.stack(ankles, 1)


def weight_over(figure: Figure, poses: Poses) -> Array:
    """Roughly where the body's weight is, over the ground."""
    chest, head = (poses.positions[:, joint] for joint in (figure.neck[0][0], figure.neck[-1][0]))
    return (0.55 * figure.body.centre(poses) + 0.3 * chest + 0.15 * head)[:, :2]


def shortfalls(figure: Figure, before: Poses, poses: Poses, ankles: Array, proxies: list[Proxy], row: int) -> Array:
    """(frames, n) metres by which a bent body cannot keep its feet down or meet the proxies. `before` is unbent."""
    ends = {leg: (ankles[:, foot], 0.0) for foot, leg in enumerate(figure.body.legs)}
    found, now = [], np.full(len(poses), row)
    for proxy in proxies:
        if limb := figure.body.limb(proxy.part):
            ends[limb] = proxy.place(now), MARGIN * proxy.tolerance
        else:
            points = poses.positions[:, figure.body.joint(proxy.part)]
            found += [*(points - proxy.aim(now, points)).T]
    for limb, (place, slack) in ends.items():
        length, span = limb.length(poses), norm(place - poses.positions[:, limb.joints[0]])
        was = norm(before.positions[:, limb.end] - before.positions[:, limb.joints[0]])
        longest = np.maximum(STRAIGHTEST * length, was)
        found.append(
            np.maximum(span - longest - slack, 0) + np.maximum(np.minimum(TIGHTEST * length, was) - span - slack, 0)
        )
    return np.column_stack(found)


def effort(bends: Array) -> Array:
    """Knees and back share a stoop. Bending backwards, or beyond what a body can, is far harder."""
    sink, pitch = -bends[:, 2], bends[:, 3]
    limits = [
        np.minimum(pitch + 0.1, 0) * 6,
        np.maximum(pitch - 1.45, 0) * 60,
        np.maximum(bends[:, HEELS] - 0.7, 0) * 80,
    ]
    limits += [np.maximum(np.abs(bends[:, 4:6]) - [0.6, 0.9], 0) * 60]
    return np.column_stack([bends * EFFORTS, (pitch - 2 * np.maximum(sink, 0)) / 0.6, *limits])


def least_squares(residuals: Callable[[Array], Array], start: Array) -> tuple[Array, float]:
    """Levenberg-Marquardt, and the cost that it ends on. `residuals` takes a row for each guess."""
    guess, nudges = start, np.vstack([np.zeros(len(start)), np.eye(len(start)) * 1e-5])
    for _ in range(40):
        values = residuals(guess + nudges)
        slopes, cost = (values[1:] - values[0]) / 1e-5, float(values[0] @ values[0])
        normal = slopes @ slopes.T + np.logspace(-2, 5, 8)[:, None, None] * np.eye(len(start))
        steps = np.linalg.solve(normal, np.tile(slopes @ values[0], (len(normal), 1))[..., None])[..., 0]
        tried = guess - np.concatenate([steps, steps[:4] * 0.3])
        costs = np.square(residuals(tried)).sum(1)
        if costs.min() > cost - 1e-3:
            break
        guess, cost = tried[costs.argmin()], float(costs.min())
    return guess, cost


def solve(figure: Figure, pose: Clip, proxies: list[Proxy], row: int, start: Array) -> tuple[Array, float]:
    """The bend that brings the proxies within reach of one frame, with its feet where they are, and its cost."""

    def residuals(bends: Array) -> Array:
        before = pose[np.zeros(len(bends), int)]
        clip, ankles = bent(figure, before, bends)
        tipping = weight_over(figure, clip.poses) - weight_over(figure, before.poses)
        missed = shortfalls(figure, before.poses, clip.poses, ankles, proxies, row)
        return np.column_stack([effort(bends), tipping / 0.08, missed * STRICT])

    if np.abs(residuals(np.zeros((1, SIZE)))).max() < 0.05:
        return np.zeros(SIZE), 0.0
    return least_squares(residuals, start)
