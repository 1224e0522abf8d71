"""Turn the chest and head to what the character looks at, before the solve that keeps the arms and feet right."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, Y, Z, freedom, interpolate, norm, smooth, smoothstep
from ..motion.beats import EYE_HEIGHT
from ..motion.body import Body
from ..motion.path import heading_of
from ..motion.request import Request
from ..motion.skeleton import FPS, Clip, Poses
from .terms.pose import fixed, meet

TURNING_IN, TURNING_OUT = 13, 17  # frames before and after a gaze
EYES_LEAD = 5  # frames by which the eyes get there first
NECK, CHEST, EYES = 1.25, 0.6, 0.5  # radians that each turns sideways, at most
UP, DOWN = 0.7, 0.85  # radians
LEFT_TO_EYES = 0.12  # radians, at most
BEHIND = 2.4  # radians from straight ahead, at which the body gives up
ANTICIPATION, AHEAD = 0.55, 12  # the share of the turn that is so many frames ahead, by which the head leads it


def _weights(request: Request, lead: int = 0) -> list[tuple[Array, Array]]:
    """How much each gaze counts on each frame, and where it is. The later ones win."""
    time, found = np.arange(request.length), []
    for gaze in sorted(request.gazes, key=lambda each: (each.strength, each.times[0])):
        rising = smoothstep((time - gaze.times[0]) / (TURNING_IN - lead) + 1 + lead / (TURNING_IN - lead))
        falling = smoothstep((gaze.times[-1] - time) / TURNING_OUT + 1)
        found.append((rising * falling * gaze.strength, interpolate(gaze.times, gaze.places, time)))
    return found


def _angles(direction: Array) -> Array:
    """(frames, 2): heading, and pitch downwards."""
    return np.column_stack([heading_of(direction), np.arctan2(-direction[:, 2], norm(direction[:, :2]))])


def with_head_turned(clip: Clip, body: Body, request: Request) -> tuple[Clip, Request]:
    """The clip with its head turned, and the request with the same turn in its guide poses, which would undo it."""
    leading = _anticipation(request)
    if body.is_animal or body.joint("HEAD") == 0 or not (request.gazes or leading.any()):
        return clip, request
    clip, keys = _looking(meet(clip, request.keys), body, request, leading), request.keys
    if keys is not None:
        rotations = np.where(keys.is_soft[:, None, None], clip.rotations[keys.frames], keys.poses.rotations)
        keys = replace(keys, poses=replace(keys.poses, rotations=rotations))
    return clip, replace(request, keys=keys)


def _looking(clip: Clip, body: Body, request: Request, leading: Array) -> Clip:
    """`leading` is the head's turn where it has no gaze."""
    head = body.joint("HEAD")
    poses, turn = clip.poses, np.column_stack([leading, np.zeros(len(clip))])
    # The quick movements of the head stay, and only its slow course is changed.
    hips = smooth(np.unwrap(body.heading(poses)), 6.0)
    now = smooth(quat.wrap(_angles(quat.rotate(poses.rotations[:, head], -Y)) - hips[:, None] * [1, 0]), 3.0)
    for weight, places in _weights(request):
        wanted = quat.wrap(_angles(places - poses.positions[:, head] - EYE_HEIGHT * Z) - hips[:, None] * [1, 0])
        weight = weight * smooth(smoothstep((BEHIND + 0.4 - np.abs(wanted[:, 0])) / 0.4), 3.0)
        wanted = (wanted - LEFT_TO_EYES * np.tanh(wanted / 0.8)).clip([-NECK - CHEST, -UP], [NECK + CHEST, DOWN])
        turn += (wanted - now - turn) * weight[:, None]
    turn = smooth(turn, 1.5) * freedom(fixed(request.keys and request.keys.hard, [head], len(clip)), 12)[:, None]
    chest = np.sign(turn[:, 0]) * np.clip(
        np.maximum(0.25 * np.abs(turn[:, 0]) - 0.05, np.abs(turn[:, 0]) - NECK), 0, CHEST
    )
    world, spine, neck = poses.rotations.copy(), body.joints_of("spine", "chest"), body.joints_of("neck", "head")
    twist, nod = (
        quat.yaw(chest * bool(spine)),
        quat.from_axis_angle(quat.rotate(quat.yaw(hips + now[:, 0]), X), turn[:, 1]),
    )
    rest = quat.mul(quat.mul(quat.yaw(turn[:, 0]), nod), quat.inv(twist))
    for joints, change in ((spine, twist), (neck, rest)):
        for joint in joints:
            below = body.skeleton.carries[joint]
            world[:, below] = quat.mul(quat.slerp(quat.IDENTITY, change, 1 / len(joints))[:, None], world[:, below])
    return clip.with_world(world)


def _anticipation(request: Request) -> Array:
    """Radians by which the head turns ahead of the body, on each frame of a path or a planned walk."""
    found = np.zeros(request.length)
    for start, path in [(0, request.path)] if request.path else [(each.start, each.path) for each in request.walks]:
        coming = np.interp(np.arange(len(path)) + AHEAD, np.arange(len(path)), path.headings) - path.headings
        found[start : start + len(path)] = 0.6 * np.tanh(ANTICIPATION * coming / 0.6) * (np.abs(coming) * FPS > 0.1)
    return found * (not request.loop)


def eyes(poses: Poses, body: Body, request: Request) -> Array:
    """(frames, 4): the turn of the eyes in the head's frame, which makes up what the head lacks."""
    head, angles = body.joint("HEAD"), np.zeros((len(poses), 2))
    for weight, places in _weights(request, EYES_LEAD):
        seen = quat.rotate(quat.inv(poses.rotations[:, head]), places - poses.positions[:, head]) - EYE_HEIGHT * Z
        weight = np.minimum(weight / 0.7, 1) * smoothstep((2.2 - np.abs(heading_of(seen))) / 0.6)
        angles += (_angles(seen).clip([-EYES, -0.3], [EYES, 0.4]) - angles) * weight[:, None]
    return quat.mul(quat.yaw(angles[:, 0]), quat.from_axis_angle(X, angles[:, 1]))
