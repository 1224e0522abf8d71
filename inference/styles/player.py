"""Play gaits along a path: stride and cadence follow its speed, and one gait blends into the next in step."""

from dataclasses import replace

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, Z, interpolate, norm, smooth, smoothstep, unit, widen
from ...motion.body import ANKLE_HEIGHT, HUMAN, LEG
from ...motion.path import Path, turned
from ...motion.skeleton import FPS, Clip
from ...motion.travel import rootspace
from ..windowed.inputs import LEG_JOINTS
from .gait import ANKLES, PHASES, Gait

LONGEST_STRIDE = 1.6  # metres, unless the gait's own is longer
WIDEST_SIDESTEP = 0.45
DIP = 0.02  # metres that the hips may sink to make a stride longer than the gait's own
BRISKEST = 1.0  # strides a second at 1 m/s, beyond which a stride grows all the same; a plain walk takes 0.82
SLOWEST = 0.7  # of a gait's own cadence; below that, the steps shorten instead
LOW = 0.35  # a body whose hips are under this height goes on its arms as well


def play(
    gaits: list[Gait], weights: Array, path: Path, start: float, stretch: Array | float = 1.0
) -> tuple[Clip, Array]:
    """`weights` is (frames, gaits). `start` is the first frame's phase, in strides. Gives each frame's too.

    The strides are `stretch` times as long as the gaits would make them.
    """
    velocity = turned(np.gradient(path.points, axis=0), -path.headings)
    speed, spin = norm(velocity), np.abs(np.gradient(path.headings))
    active = smooth(widen((speed * FPS > 0.04) | (spin > 0.004), 7) * 1.0, 3.5)
    for end, frames in ((0, np.arange(len(path))), (-1, np.arange(len(path))[::-1])):
        active *= smoothstep(frames / 12) if path.speeds[end] < 0.3 else 1
    direction = unit(smooth(velocity, 4.0) - [0, 1e-7])
    backward = np.where(direction[:, 1] > 0.3, -1.0, 1.0)  # going backward plays the stride in reverse
    # An exaggerated style has a weight over one, and Neutral a negative one. Only its upper body is pushed.
    timing = weights.clip(min=0) / weights.clip(min=0).sum(1, keepdims=True)
    cadence = sum(weight * _cadence(gait, speed, spin, direction) for gait, weight in zip(gaits, timing.T)) / stretch
    phase = start + np.cumsum(cadence * backward * np.sqrt(active))
    stride = direction * (backward * speed / cadence)[:, None]
    parts = [_posed(gait, phase, stride, active) for gait in gaits]
    frames, ankles, spans = (np.einsum("tg,gt...->t...", timing, np.array(each)) for each in zip(*parts))
    upper = np.repeat([joint not in LEG_JOINTS and joint > 0 for joint in range(len(HUMAN.skeleton))], 6)
    pushed = np.einsum("tg,gt...->t...", weights, np.array([part[0][:, rootspace.AXES] for part in parts]))
    frames[:, rootspace.AXES][:, upper] = pushed[:, upper]

    here = Path(0 * path.points, 0 * path.headings, 0 * path.heights)
    clip = rootspace.decode(frames, here)
    world, positions = clip.poses.rotations.copy(), clip.poses.positions
    # The legs stay as bent as they were, so the hips rise over short steps and sink over long ones.
    away = positions[:, [leg.joints[0] for leg in HUMAN.legs]] - ankles
    rise = np.sqrt(np.maximum(spans**2 - norm(away[..., :2]) ** 2, 0)) - away[..., 2]
    rise = smooth(rise.min(1).clip(-0.12, 0.06), 2.5) * smoothstep((clip.root[:, 2] - LOW) / 0.3)
    positions = positions + rise[:, None, None] * Z
    for foot, leg in enumerate(HUMAN.legs):
        ik.reach(world, positions, leg.joints, leg.hinge, ankles[:, foot])
    return rootspace.decode(rootspace.encode(clip.with_world(world, positions[:, 0]), here), path), phase


def _cadence(gait: Gait, speed: Array, spin: Array, direction: Array) -> Array:
    """Strides to a frame. Cadence and length share a change of speed evenly, until the steps would be lunges."""
    low = gait.frames[:, rootspace.HIPS][:, 2].mean() < LOW
    longest = 1.5 * gait.length if low else np.clip(LONGEST_STRIDE, gait.length, 2.6 * gait.length)
    shared = np.maximum(np.sqrt(speed * FPS / gait.speed), SLOWEST) / gait.period
    needed = np.maximum(speed / longest, speed * np.abs(direction[:, 0]) / WIDEST_SIDESTEP)
    if not low:
        brisk = BRISKEST * np.sqrt(speed * FPS) / FPS
        needed = np.maximum(needed, np.minimum(speed / _longest_level_stride(gait), brisk))
    return smooth(np.maximum(np.maximum(shared, needed), spin / 1.8), 3.0)


def _longest_level_stride(gait: Gait) -> float:
    """The stride at which the hips must sink by DIP more than in the gait's own.

    A slow gait keeps both feet down for long, so its strides cannot be stretched far before they become lunges.
    """
    positions = gait.clip.poses.positions
    legs = positions[:, ANKLES] - positions[:, [leg.joints[0] for leg in HUMAN.legs]]
    reach, height = np.abs(legs[..., 1]).max(), -legs[..., 2].mean()
    return gait.length * float(np.sqrt(1 + 2 * DIP * max(height, 0) / max(reach, 0.01) ** 2))


def _posed(gait: Gait, phase: Array, stride: Array, active: Array) -> tuple[Array, Array, Array]:
    """Frames, where their ankles should be for strides of this length and direction, and each leg's span."""
    loop, count = gait.clip, len(gait.frames)
    ankles = loop.poses.positions[:, ANKLES]
    spans = norm(ankles - loop.poses.positions[:, [leg.joints[0] for leg in HUMAN.legs]])
    # A foot is planted only while it goes back under the body at about the body's speed.
    back = (np.roll(ankles, -1, 0) - np.roll(ankles, 1, 0))[..., 1] * PHASES / 2 / gait.length
    table = gait.frames.copy()
    table[:, rootspace.CONTACTS] *= np.repeat(back > 0.25, 2, 1)
    rest, rest_ankles, rest_spans = _at_rest(replace(gait, frames=table), ankles, spans)

    def now(values: Array) -> Array:
        return interpolate(np.arange(count + 1), np.concatenate([values, values[:1]]), phase * PHASES % count)

    amount = (active * np.clip(0.4 + norm(stride) / gait.length, 0, 1))[:, None]
    frames = rest + (now(table) - rest) * amount
    frames[:, rootspace.CONTACTS] = np.where(active[:, None] > 0.2, now(table)[:, rootspace.CONTACTS], 1)
    placed = rest_ankles + (now(ankles) - rest_ankles) * amount[..., None]
    ahead = (ankles.mean(0) - now(ankles))[..., 1] / gait.length
    placed[..., 1] = rest_ankles[:, 1] + (ankles.mean(0) - rest_ankles)[:, 1] * amount
    placed[..., :2] += ahead[..., None] * stride[:, None]
    placed[..., 0] += np.abs(stride[:, :1]) * [0.2, -0.2]  # so that the feet do not cross in a sidestep
    return frames, placed, rest_spans + (now(spans) - rest_spans) * amount


def _at_rest(gait: Gait, ankles: Array, spans: Array) -> tuple[Array, Array, Array]:
    """The gait's mean posture, with its feet down."""
    rest, places = gait.frames.mean(0), ankles.mean(0)
    if rest[rootspace.HIPS][2] < LOW:
        return rest, places, spans.mean(0)
    for foot, leg in enumerate(HUMAN.legs):
        flat = quat.to_matrix(quat.yaw(quat.heading(quat.mean(gait.clip.poses.rotations[:, leg.end]))))
        for joint in (leg.end, leg.toe):
            rest[rootspace.AXES].reshape(-1, 6)[joint] = flat.T[:2].ravel()
        places[foot] = (1 - 2 * foot) * max(abs(places[foot, 0]), 0.1), places[:, 1].mean() / 2, ANKLE_HEIGHT
    return rest, places, np.minimum(np.percentile(spans, 70, axis=0), 0.99 * LEG)
