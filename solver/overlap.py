"""Follow-through: the spine, the head, the arms and loose chains trail behind what carries them, and then settle.

Each tip is a mass on a damped spring. That is a linear filter, so a whole clip takes a few array operations a bone.
"""

from dataclasses import dataclass

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Y, Z, cross, norm, smooth, unit, widen
from ..motion.body import Body
from ..motion.skeleton import FPS, Clip

SETTLED = 2 * FPS  # frames after which a spring has forgotten a push
ACTIVE = 0.5 / FPS  # radians a frame; a joint that is turned this fast takes half of its follow-through


@dataclass(frozen=True)
class Spring:
    hertz: float
    damping: float  # a share of the critical one
    most: float  # radians

    def lag(self, tips: Array, loops: bool = False) -> Array:
        """How far masses hang from (frames, ..., 3) `tips`."""
        rate, time = 2 * np.pi * self.hertz / FPS, np.arange(SETTLED)
        ringing = rate * np.sqrt(1 - self.damping**2)
        kernel = -np.exp(-self.damping * rate * time) * np.sin(ringing * time) / ringing
        felt = np.zeros_like(tips)
        felt[1:-1] = np.diff(tips, 2, axis=0)
        earlier = felt[np.arange(1 - SETTLED, 0) % max(len(tips) - 1, 1)] * loops
        return np.lib.stride_tricks.sliding_window_view(np.concatenate([earlier, felt]), SETTLED, axis=0) @ kernel[::-1]

    def swing(self, levers: Array, lags: Array) -> Array:
        """The rotation vectors that take levers towards their masses."""
        vectors = cross(levers, lags) / np.maximum(norm(levers), 0.01)[..., None] ** 2
        return unit(vectors) * self.most * np.tanh(norm(vectors) / self.most)[..., None]


SPINE, NECK, TAIL = Spring(2.6, 0.5, 0.14), Spring(2.8, 0.45, 0.18), Spring(1.6, 0.4, 0.8)
UPPER_ARM, FOREARM, HAND = Spring(2.2, 0.45, 0.22), Spring(2.6, 0.45, 0.25), Spring(3.2, 0.45, 0.3)


def _parts(body: Body) -> list[tuple[Spring, list[int], int, Array]]:
    """From the trunk outwards: each spring, the joints that share its swing, and its tip as a joint and an offset."""
    head, offsets, tail = body.joint("HEAD"), body.skeleton.offsets, body.joints_of("tail")
    parts = [(NECK, body.joints_of("neck", "head"), head, 0.15 * (-Y if body.is_animal else Z))]
    parts += [(TAIL, tail, each, offsets[each]) for each in tail[-1:]]
    for arm in body.arms:
        top, elbow, hand = arm.joints[0], arm.joints[1], arm.end
        parts += [(UPPER_ARM, [top], elbow, offsets[hand] / 2), (FOREARM, [elbow], hand, 0 * Z)]
        parts.append((HAND, [hand], hand, 0.1 * unit(offsets[hand])))
    # Legs must stay where they are, and they hang from the spine of an animal, and of some people's rigs.
    has_legs = body.skeleton.carries[:, [leg.end for leg in body.legs]].any(1)
    parts.insert(0, (SPINE, body.joints_of("spine", "chest"), head, 0 * Z))
    return [(spring, [each for each in joints if not has_legs[each]], end, tip) for spring, joints, end, tip in parts]


def followed_through(clip: Clip, body: Body, amounts: Array, loops: bool = False) -> Clip:
    """`amounts` is (frames, joints). A joint that the motion turns briskly is driven by muscle, and is left to it.

    That is why capture, which has its own follow-through, hardly changes.
    """
    skeleton, world, places = clip.skeleton, clip.poses.rotations.copy(), clip.poses.positions.copy()
    speeds = quat.angle(clip.rotations[1:], clip.rotations[:-1])
    speeds = np.vstack([speeds[:1], speeds])
    for spring, joints, end, offset in (each for each in _parts(body) if each[1] and amounts[:, each[1]].any()):
        tips = places[:, end] + quat.rotate(world[:, end], offset)
        passive = smooth(1 / (1 + (widen(speeds[:, joints].sum(1), 1) / ACTIVE) ** 2), 2.0)
        swings = spring.swing(tips - places[:, joints[0]], spring.lag(tips, loops=loops)) * passive[:, None]
        for joint in joints:
            change = quat.from_rotvec(swings * amounts[:, joint, None] / len(joints))[:, None]
            below, pivot = np.flatnonzero(skeleton.carries[joint]), places[:, joint, None]
            world[:, below] = quat.mul(change, world[:, below])
            places[:, below] = pivot + quat.rotate(change, places[:, below] - pivot)
    return clip.with_world(world)
