"""Carry motion from one animal to another: the same changes from standing, and each paw moved as far."""

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, X, Z, dot, norm, unit
from ..motion.body import Body
from ..motion.skeleton import Clip, Poses
from .figure import Figure


def _standing(body: Body) -> tuple[Array, Array]:
    """Where its joints are at rest over a floor at zero, and the middle of each leg's girdle."""
    rest = body.skeleton.rest
    rest = rest - np.mean([rest[leg.end] + np.asarray(leg.soles)[0] for leg in body.legs], 0)[2] * Z
    return rest, body.girdles(rest[None])[0].repeat(2, 0)


def onto(clip: Clip, world: Array, source: Figure, target: Figure) -> Clip:
    """`world` is the source's rotations, already on the target's joints."""
    (theirs, their_girdles), (ours, our_girdles) = _standing(source.body), _standing(target.body)
    poses, skeleton = clip.poses, target.skeleton
    if min(len(source.tail), len(target.tail)) > 2:
        # Riggers often lay a tail out straight. It points as the source's does, unless it rests quite another way,
        # or is so long that it would drag.
        wanted, own = (
            rest[tail[-1][0]] - rest[tail[1][0]] for rest, tail in ((theirs, source.tail), (ours, target.tail))
        )
        joints = [joint for joint, _ in target.tail[1:]]
        if dot(unit(wanted), unit(own)) > 0.3 and ours[joints[0], 2] + norm(own) * unit(wanted)[2] > 0:
            world[:, joints] = quat.mul(world[:, joints], quat.between(own, wanted))
    facing = quat.yaw(source.body.heading(poses))[:, None]
    positions = skeleton.place(world, np.zeros(3))
    shift = source.body.centre(poses) - target.body.centre(Poses(world, positions))
    positions += (shift + (our_girdles - their_girdles)[0, 2] * Z)[:, None]
    # A longer back would swing the shoulders further than the source's, so the body pitches back by the difference.
    girdles = source.body.girdles(poses.positions)
    rises = (girdles + (our_girdles - their_girdles)[::2] - target.body.girdles(positions))[..., 2]
    target.body.lift(world, positions, rises)

    their_ends, our_ends = ([leg.end for leg in figure.body.legs] for figure in (source, target))
    moved = (
        poses.positions[:, their_ends] - girdles.repeat(2, 1) - quat.rotate(facing, theirs[their_ends] - their_girdles)
    )
    paws = target.body.girdles(positions).repeat(2, 1) + quat.rotate(facing, ours[our_ends] - our_girdles) + moved
    # The width between a pair of paws is scaled instead, so that a narrow animal does not cross its legs.
    left = quat.rotate(facing, X)
    widths = dot(poses.positions[:, their_ends[::2]] - poses.positions[:, their_ends[1::2]], left)
    our_width, their_width = (
        rest[ends[::2], 0] - rest[ends[1::2], 0] for rest, ends in ((ours, our_ends), (theirs, their_ends))
    )
    change = (widths - their_width) * (np.clip(our_width / np.maximum(their_width, 1e-6), 0.3, 1.5) - 1) / 2
    paws += (change.repeat(2, 1) * [1, -1, 1, -1])[..., None] * left
    for foot, leg in enumerate(target.body.legs):
        hip = positions[:, leg.joints[0]]
        ik.reach(world, positions, leg.joints, leg.hinge, hip + ik.at_most(paws[:, foot] - hip, leg.longest(skeleton)))
    return Clip.from_world(skeleton, world, positions[:, 0], clip.contacts)
