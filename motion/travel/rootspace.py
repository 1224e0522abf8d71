"""Locomotion as one vector a frame, relative to a smooth root on the ground."""

import numpy as np

from .. import quat
from ..arrays import Array, cross, norm, reject, smooth, smoothstep, unit, widen
from ..body import HUMAN, Body
from ..path import GAIT_SPEEDS, Path, turned
from ..skeleton import FPS, Clip


class Layout:
    """Where each part of a body's frame is."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.axes = slice(0, len(body.skeleton) * 6)  # each joint's X and Y axes
        self.hips = slice(self.axes.stop, self.axes.stop + 3)
        self.travel = slice(self.hips.stop, self.hips.stop + 3)  # the root's step to the next frame: x, y and turn
        self.contacts = slice(self.travel.stop, self.travel.stop + 2 * len(body.legs))
        self.width = self.contacts.stop


PERSON = Layout(HUMAN)
AXES, HIPS, TRAVEL, CONTACTS, WIDTH = PERSON.axes, PERSON.hips, PERSON.travel, PERSON.contacts, PERSON.width
ROOT_SMOOTHING = 7.0  # frames


def to_root(points: Array, root: Path) -> Array:
    """World points (frames, count, 3) as each frame's root sees them."""
    level = turned(points[..., :2] - root.points[:, None], -root.headings[:, None])
    return np.concatenate([level, points[..., 2:] - root.heights[:, None, None]], -1)


def encode(clip: Clip, root: Path) -> Array:
    axes = quat.to_matrix(quat.mul(quat.yaw(-root.headings)[:, None], clip.poses.rotations)).swapaxes(-1, -2)
    steps = np.column_stack([turned(np.diff(root.points, axis=0), -root.headings[:-1]), np.diff(root.headings)])
    parts = (
        axes[:, :, :2],
        to_root(clip.root[:, None], root),
        np.vstack([steps, steps[-1:]]),
        np.asarray(clip.contacts),
    )
    return np.hstack([part.reshape(len(clip), -1) for part in parts]).astype(np.float32)


def rotations(axes: Array) -> Array:
    rough = axes.reshape(len(axes), -1, 2, 3).astype(float)
    x = unit(rough[:, :, 0])
    y = unit(reject(rough[:, :, 1], x))
    return quat.from_axes(x, y, cross(x, y))


def steadied(frames: Array) -> Array:
    """Without the frame-to-frame noise of a network that is fed its own output. A run is too quick to blur."""
    pose, speeds = frames[:, : TRAVEL.start], smooth(norm(frames[:, TRAVEL][:, :2]) * FPS, 3.0)
    blur = 1 - smoothstep(speeds - GAIT_SPEEDS[1])[:, None]
    return np.hstack([pose + (smooth(pose, 1.25) - pose) * blur, frames[:, TRAVEL.start :]])


def decode(frames: Array, root: Path, layout: Layout = PERSON) -> Clip:
    world = quat.mul(quat.yaw(root.headings)[:, None], rotations(frames[:, layout.axes]))
    hips = frames[:, layout.hips]
    place = np.column_stack([root.points + turned(hips[:, :2], root.headings), root.heights + hips[:, 2]])
    return Clip.from_world(
        layout.body.skeleton, world, place, frames[:, layout.contacts].reshape(len(frames), -1, 2).clip(0, 1)
    )


def running(clip: Clip) -> Array:
    """(frames,) from 0 to 1: whether captured motion is a jog or run, in which both feet leave the ground each step."""
    aloft = (np.asarray(clip.contacts).max((1, 2)) < 0.5) * 1.0
    return smooth((widen(smooth(aloft, 8.0), 2) > 0.08) * 1.0, 3.0)


def should_run(path: Path) -> Array:
    """The same for a path. A run starts as the body gathers speed for it, and not only once it has."""
    fast = widen(path.speeds, 12) > GAIT_SPEEDS[1]
    return smooth((fast & (path.speeds > 1.3)) * 1.0, 3.0)


def gaits(path: Path, runs: Array) -> Array:
    """(frames, 4): how much a person stands, walks, jogs and runs."""
    moving, fast = smoothstep(path.speeds / 0.3), smoothstep((path.speeds - 2.5) / 1.0)
    return np.column_stack([1 - moving, moving * (1 - runs), moving * runs * (1 - fast), moving * runs * fast])


def ahead(path: Path, frames: Array, points: Array, headings: Array, offsets: Array) -> tuple[Array, Array]:
    """Where the path is and faces at `offsets` from `frames`, as seen from roots at `points` and `headings`."""
    at = np.clip(frames[..., None] + offsets, 0, len(path) - 1)
    turn = path.headings[at] - headings[..., None]
    return turned(path.points[at] - points[..., None, :], -headings[..., None]), np.stack(
        [np.cos(turn), np.sin(turn)], -1
    )
