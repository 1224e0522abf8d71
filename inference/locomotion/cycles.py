"""Cycles that blend: every direction is one stride of the engine's, turned, so all share their timing exactly.

A cycle starts with the hips over the left foot, and that foot is in mid-swing half-way through.
"""

from dataclasses import replace

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, X, Y, Z, norm, spline
from ...motion.body import BALL, HUMAN, LEG, mirror
from ...motion.errors import FootfallError
from ...motion.path import GAIT_SPEEDS, Path
from ...motion.request import Progress, Request
from ...motion.skeleton import FPS, Clip
from ...motion.travel import rootspace
from ...planning.walking.steps import RUN_STANCE, WALK_STANCE, cadence
from .. import generate as engines
from ..styles import gait as gaits
from ..styles.gait import ANKLES, PHASES, Gait

# The way that each cycle goes, as a turn to the left from straight ahead, in eighths of a circle.
DIRECTIONS = {"F": 0, "FL": 1, "L": 2, "BL": 3, "B": 4, "BR": -3, "R": -2, "FR": -1}
STRIDES = 5  # that the engine is asked for
LONGEST_STANCE = 0.85  # metres that a runner goes over one foot
CADENCE_SHARE = 0.4  # of a change of speed, as a power; the stride's length takes the rest
# How far each part turns towards the way that it goes. The head keeps looking ahead.
TURNS = {"hips": 0.5, "spine": 0.38, "spine1": 0.26, "chest": 0.14, "neck": 0.06, "head": 0.0}
LEG_TURN = 0.68
ROOM = 0.06  # metres by which a foot that is square to its track would move out, so that the other can pass it


def steady(request: Request, speed: float, natural: tuple[float, float], progress: Progress, notes: list[str]) -> Gait:
    """The engine's average stride at `speed`. Beyond the `natural` speeds, it is the nearest one's, stretched."""
    made_at = float(np.clip(speed, *natural))
    count = round(STRIDES * 2 * FPS / float(cadence(np.array(made_at))))
    path = Path(np.outer(np.arange(count) * made_at / FPS, [0, -1]), np.zeros(count), np.zeros(count))
    styles = None if request.styles is None else np.full(count, request.styles[0])
    request = replace(request, length=count, path=path, styles=styles)
    if not request.has_style:
        request = replace(request, steps=_even_steps(count, made_at, request.dial("stride")[0])).without_dial("stride")
    clip = engines.generate(request, HUMAN, progress, notes)
    if not (found := gaits.strides(clip)):
        raise FootfallError("The engine found no steady stride at that speed. Try another speed, style or seed.")
    typical = found[: max(2, 2 * len(found) // 3)]
    period, length = np.mean([(each.period, each.length) for each in typical], 0).tolist()
    gait = _in_phase(Gait(np.mean([each.frames for each in typical], 0), period, length))
    gait = gait if request.has_style else _symmetric(gait)
    return replace(gait, period=period * (made_at / speed) ** CADENCE_SHARE)


def _even_steps(count: int, speed: float, stride: float) -> Array:
    """(frames, feet): when each is down, at the cadence that people have at this speed."""
    pace = float(cadence(np.array(speed))) / stride
    stance = WALK_STANCE if speed < GAIT_SPEEDS[1] else min(RUN_STANCE, LONGEST_STANCE / 2 * pace / speed)
    phases = np.arange(count)[:, None] * pace / FPS + np.arange(len(ANKLES))
    return (np.abs(phases % 2 - 1) < stance).astype(int)


def _in_phase(gait: Gait) -> Gait:
    ankle = gait.clip.poses.positions[:, ANKLES[0]]
    speeds = norm((np.roll(ankle, -1, 0) - np.roll(ankle, 1, 0)) / 2 - Y * gait.length / PHASES)
    swing = np.angle(np.exp(2j * np.pi * np.arange(PHASES) / PHASES) @ speeds**2) / (2 * np.pi)
    return replace(gait, frames=_at(gait, np.arange(PHASES) / PHASES + swing - 0.5))


def _symmetric(gait: Gait) -> Gait:
    """Each step like the other. A habit of one side would look like a limp, as a cycle repeats it."""
    other = rootspace.encode(mirror(gait.clip), on_the_spot(PHASES))
    return replace(gait, frames=(gait.frames + np.roll(other, PHASES // 2, 0)) / 2)


def _at(gait: Gait, phases: Array) -> Array:
    return spline(np.arange(-PHASES, 2 * PHASES), np.tile(gait.frames, (3, 1)), phases % 1 * PHASES)


def on_the_spot(count: int) -> Path:
    return Path(np.zeros((count, 2)), np.zeros(count), np.zeros(count))


def cycle(gait: Gait, direction: str, frames: int, length: float) -> tuple[Clip, Array]:
    """A stride of `length` that takes so many frames, and its root's (frames + 1, 3) places.

    Going backward plays the stride in reverse. Going to one side turns the hips and legs part of the way.
    """
    angle = DIRECTIONS[direction] * np.pi / 4
    sign = -1 if abs(DIRECTIONS[direction]) > 2 else 1
    turn = float(quat.wrap(angle + np.pi * (sign < 0)))
    clip = rootspace.decode(_at(gait, sign * np.arange(frames + 1) / frames), on_the_spot(frames + 1))
    poses, names = clip.poses, HUMAN.skeleton.names

    shares = np.array([TURNS.get(name, TURNS["chest"]) for name in names])
    shares[[joint for leg in HUMAN.legs for joint in (*leg.joints, leg.toe)]] = LEG_TURN
    # The middle of each sole keeps its place on a track that is turned the whole way.
    middles = HUMAN.soles(poses)[:, :, 1] + BALL / 2 * Y
    tracks = middles + (middles - middles.mean(0)) * Y * (length / gait.length - 1)
    tracks = tracks + np.outer([1, -1], X) * ROOM * abs(np.sin((1 - LEG_TURN) * turn))
    ankles = quat.rotate(quat.yaw(turn), tracks)
    ankles = ankles + quat.rotate(quat.yaw(LEG_TURN * turn), poses.positions[:, ANKLES] - middles)
    turned = clip.with_world(quat.mul(quat.yaw(shares * turn), poses.rotations), quat.rotate(quat.yaw(turn), clip.root))

    places = np.outer(np.linspace(0, length, frames + 1), quat.rotate(quat.yaw(angle), -Y))
    standing = on_ankles(turned, ankles, clip)
    return replace(standing, root=standing.root + places), places


def on_ankles(clip: Clip, ankles: Array, before: Clip) -> Clip:
    """The clip with its ankles there, and its hips low enough that no planted leg is straighter than `before`."""
    tops = [leg.joints[0] for leg in HUMAN.legs]
    spans = np.maximum(norm(before.poses.positions[:, tops] - before.poses.positions[:, ANKLES]).max(), 0.9 * LEG)
    away = clip.poses.positions[:, tops] - ankles
    rises = np.sqrt(np.maximum(spans**2 - norm(away[..., :2]) ** 2, 0.25 * spans**2)) - away[..., 2]
    rise = rises[np.asarray(clip.contacts).max(-1) > 0.5].min(initial=0)
    world, positions = clip.poses.rotations.copy(), clip.poses.positions + rise * Z
    for foot, leg in enumerate(HUMAN.legs):
        ik.reach(world, positions, leg.joints, leg.hinge, ankles[:, foot])
    return clip.with_world(world, positions[:, 0])
