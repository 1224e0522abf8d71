"""Loose chains, such as hair, ears and tails: they swing behind the body, and keep out of it and of the ground."""

from dataclasses import dataclass

import numpy as np

from ..motion import ik, quat
from ..motion.arrays import Array, Z, cross, norm, smooth
from ..motion.body import Body
from ..motion.path import Ground
from ..motion.skeleton import GRAVITY, Poses
from ..motion.volume import DIRECTIONS, Shape
from .overlap import Spring

GAP = 0.015  # metres that a bone keeps from the body, for the thickness of its own skin
ALONG = (1.0, 0.5)  # the points of a bone that are kept out
ROUNDS = 4
LONGEST_PUSH = 0.6  # radians in one round


@dataclass(frozen=True, eq=False)
class Chains:
    """Parents come first."""

    parents: Array  # (links,): among the links, or -1 for one that hangs from the body
    tips: Array  # (links, 3): the end of each, in its own frame
    rest: Poses  # one frame, in which the body is in its own rest pose
    body_at_rest: Poses


def _planes(shape: Shape, poses: Poses, frames: Array, points: Array) -> Array:
    """(points, DIRECTIONS): how far each is outside each of a shape's planes."""
    local = quat.rotate(quat.inv(poses.rotations[frames, shape.joint]), points - poses.positions[frames, shape.joint])
    return local @ DIRECTIONS.T - shape.planes


def _pushes(shapes: list[Shape], poses: Poses, points: Array, stiff: Array, gaps: Array) -> Array:
    """What takes (frames, links, 3) points out of the body, on the side where they are if the chain is `stiff`."""
    pushes = np.zeros_like(points)
    for shape, own in zip(shapes, gaps):
        centre = poses.positions[:, shape.joint] + quat.rotate(poses.rotations[:, shape.joint], shape.box[0])
        frames, links = np.nonzero(norm(points - centre[:, None]) < norm(shape.box[1]) + GAP)
        planes = _planes(shape, poses, frames, points[frames, links]) - own[links, None]
        if (inside := planes.max(1, initial=-np.inf) < 0).any():
            frames, links, planes = frames[inside], links[inside], planes[inside]
            sides = (planes + 0.5 * _planes(shape, poses, frames, stiff[frames, links])).argmax(1)
            outwards = quat.rotate(poses.rotations[frames, shape.joint], DIRECTIONS[sides])
            pushes[frames, links] -= outwards * planes[np.arange(len(sides)), sides, None]
    return pushes


def _kept_out(
    shapes: list[Shape], poses: Poses, ground: Ground, heads: Array, levers: Array, stiff: Array, gaps: Array
) -> Array:
    """The turns that keep bones clear. `stiff` and `gaps` have a first axis for ALONG."""
    turns = quat.identity(*heads.shape[:2])
    for number in range(ROUNDS):
        vectors = np.zeros_like(levers)
        for share, own_stiff, own_gaps in zip(ALONG, stiff, gaps):
            lever = quat.rotate(quat.mul(quat.from_rotvec(vectors), turns), levers * share)
            pushes = _pushes(shapes, poses, heads + lever, own_stiff, own_gaps)
            floor = np.minimum(ground(own_stiff) + GAP, own_stiff[..., 2].max(0))
            pushes += np.maximum(floor - (heads + lever)[..., 2], 0)[..., None] * Z
            vectors += ik.at_most(cross(lever, pushes) / np.maximum(norm(lever), 0.005)[..., None] ** 2, LONGEST_PUSH)
        if not vectors.any():
            break
        # The first push is spread over the frames round it, so that a chain does not stop dead.
        turns = quat.mul(quat.from_rotvec(vectors if number else smooth(vectors, 1.0)), turns)
    return turns


def swung(
    chains: Chains, stiff: Poses, body: Body, poses: Poses, ground: Ground | None, amounts: Array, loops: bool
) -> Array:
    """(frames, links, 4): world rotations, from those that the chains have if they are `stiff` on the body's `poses`.

    With no `ground`, they keep out of nothing.
    """
    count, parents, lengths = len(chains.parents), chains.parents, norm(chains.tips)
    depths, beyond, roots = np.zeros(count, int), lengths.copy(), np.arange(count)
    for link in np.flatnonzero(parents >= 0):
        depths[link], roots[link] = depths[parents[link]] + 1, roots[parents[link]]
    for link in np.flatnonzero(parents >= 0)[::-1]:
        beyond[parents[link]] = max(beyond[parents[link]], lengths[parents[link]] + beyond[link])
    shapes = [each for each in body.volume if not each.loose]
    shares, stiff_levers = np.array(ALONG)[:, None, None, None], quat.rotate(stiff.rotations, chains.tips)
    # What is inside the body at rest, as the roots of hair are, may stay as deep.
    at_rest = (chains.rest.positions + shares * quat.rotate(chains.rest.rotations, chains.tips))[:, 0]
    gaps = np.array([[_planes(each, chains.body_at_rest, 0 * roots, own).max(1) for each in shapes] for own in at_rest])
    gaps, changes, heads = np.minimum(gaps - 1e-4, GAP), quat.identity(len(stiff), count), stiff.positions.copy()
    for depth in range(depths.max() + 1):
        links = np.flatnonzero(depths == depth)
        if depth:
            above = parents[links]
            changes[:, links] = changes[:, above]
            offsets = stiff.positions[:, links] - stiff.positions[:, above]
            heads[:, links] = heads[:, above] + quat.rotate(changes[:, above], offsets)
        levers, vectors = quat.rotate(changes[:, links], stiff_levers[:, links]), np.zeros((len(stiff), len(links), 3))
        for column, link in enumerate(links):
            # A chain swings as a pendulum of its length does, and each link takes its share of the bend.
            whole = max(float(beyond[roots[link]]), 0.05)
            spring, share = (
                Spring(min(1.7 * np.sqrt(GRAVITY / whole) / (2 * np.pi), 4), 0.3, 0.9),
                lengths[link] / whole,
            )
            lags = spring.lag(heads[:, link] + levers[:, column], loops)
            vectors[:, column] = (
                spring.swing(levers[:, column] / max(share, 1e-3), lags) * share**0.7 * amounts[:, None]
            )
        turns = quat.from_rotvec(vectors)
        if ground is not None:
            points = stiff.positions[:, links] + shares * stiff_levers[:, links]
            clear = _kept_out(
                shapes, poses, ground, heads[:, links], quat.rotate(turns, levers), points, gaps[..., links]
            )
            turns = quat.mul(quat.slerp(quat.IDENTITY, clear, np.minimum(10 * amounts, 1)[:, None]), turns)
        changes[:, links] = quat.mul(turns, changes[:, links])
    return quat.mul(changes, stiff.rotations)
