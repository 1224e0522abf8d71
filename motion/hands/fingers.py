"""Fingers that nobody has posed: they rest half curled, and trail the hand as it moves."""

import numpy as np

from .. import quat
from ..arrays import Array, X, Y, Z, cross, dot, norm, smooth, smoothstep, unit
from ..body import SIDES, Body
from ..path import Ground
from ..skeleton import FPS, Poses
from ..volume import DIRECTIONS

RELAXED = (0.33, 0.5, 0.28)  # radians at each joint of a middle finger, from the knuckle outwards
THUMB, TUCKED = (0.0, 0.1, 0.1), 0.45  # the same, and the share of the way that a thumb lies in towards the fingers
SHARES = {"index": 0.75, "middle": 1.0, "ring": 1.17, "little": 1.33}
WRIST_PULL = 0.55  # of the relaxed curl for each radian that the wrist bends back, which draws on the tendons
DRAG = 0.22  # of the relaxed curl for each m/s of the hand's speed towards its palm
LAGS = (1.5, 2.5, 3.5)  # frames by which each joint trails the hand
FINGER = 0.085  # metres from a knuckle to the tip


def of_side(body: Body, side: int) -> list[int]:
    return [joint for joint in body.fingers if body.skeleton.names[joint].endswith(SIDES[side])]


def direction(name: str) -> Array:
    """The way that a finger's joint points when it is straight, in its own frame."""
    out = X if name.endswith("L") else -X
    return unit(out - Y) if name.startswith("thumb") else out


def hinge(name: str) -> Array:
    """The axis about which it curls. A thumb closes across the palm."""
    return unit(cross(direction(name), Y - Z if name.startswith("thumb") else -Z))


def relaxed_angle(name: str) -> float:
    finger, number, _ = name.split(".")
    return THUMB[int(number)] if finger == "thumb" else RELAXED[int(number)] * SHARES[finger]


def curled(body: Body, rest: Array, angles: Array) -> Array:
    """(frames, fingers, 4) local rotations, with each joint curled to its angle. It keeps the spread of its `rest`."""
    names = [body.skeleton.names[joint] for joint in body.fingers]
    hinges = np.array([hinge(name) for name in names])
    # A thumb's place at rest is its modeller's, and no straight line stands for it.
    already = dot(quat.to_rotvec(rest), hinges) * [not name.startswith("thumb") for name in names]
    return quat.mul(rest, quat.from_axis_angle(hinges, angles - already))


def with_thumbs_in(body: Body, rest: Array) -> Array:
    """The fingers' local rotations at `rest`, with each thumb drawn in. Modellers spread them wide."""
    rest = rest.copy()
    for number, name in enumerate(body.skeleton.names[body.fingers.start :]):
        if name.startswith("thumb.0"):
            turn = quat.between(quat.rotate(rest[number], direction(name)), direction(f"index.0{name[-2:]}"))
            rest[number] = quat.mul(quat.slerp(quat.IDENTITY, turn, TUCKED), rest[number])
    return rest


def following(body: Body, poses: Poses, life: Array, ground: Ground) -> Array:
    """(frames, fingers): the angle of each joint, for a body that moves so."""
    angles, time = np.zeros((len(poses), len(body.fingers))), np.arange(len(poses))
    for side, arm in enumerate(body.arms):
        hand, wrist = poses.rotations[:, arm.end], poses.positions[:, arm.end]
        palm, forearm = quat.rotate(hand, -Z), unit(wrist - poses.positions[:, arm.joints[1]])
        velocity = np.gradient(wrist - poses.positions[:, 0], axis=0) * FPS
        pull = WRIST_PULL * np.arcsin(dot(forearm, palm).clip(-1, 1))
        moving = np.tanh(DRAG * dot(velocity, palm)) + 0.25 * np.tanh(norm(velocity) / 1.5)
        room = _room(body, poses, side, ground)
        wanted = np.maximum(1 + pull - np.maximum(life, 0.5) * moving, 0.1)
        lagging = [np.interp(time - lag, time, smooth(wanted, 1.5)) * room for lag in LAGS]
        for joint in of_side(body, side):
            name = body.skeleton.names[joint]
            angles[:, joint - body.fingers.start] = relaxed_angle(name) * lagging[int(name.split(".")[1])]
    return angles


def _room(body: Body, poses: Poses, side: int, ground: Ground) -> Array:
    """How far the fingers can curl, from 0 to 1, before their tips enter the ground or the body that they rest on."""
    arm, own = body.arms[side], of_side(body, side)
    if not own:
        return np.ones(len(poses))
    knuckle = np.mean([body.skeleton.offsets[joint] for joint in own if body.skeleton.parents[joint] == arm.end], 0)
    tip = knuckle + FINGER * (0.75 * (1 - 2 * side) * X - 0.6 * Z)
    tips = poses.positions[:, arm.end] + quat.rotate(poses.rotations[:, arm.end], tip)
    clear = tips[:, 2] - ground(tips + 0.2 * Z)
    for shape in (each for each in body.volume if not each.loose and each.joint not in arm.joints):
        away = tips - poses.positions[:, shape.joint]
        if len(near := np.flatnonzero(norm(away) < norm(shape.corners).max())):
            local = quat.rotate(quat.inv(poses.rotations[near, shape.joint]), away[near])
            clear[near] = np.minimum(clear[near], (local @ DIRECTIONS.T - shape.planes).max(1))
    return smooth(smoothstep(1 + (clear - 0.005) / (0.6 * FINGER)), 1.5)
