"""Stretch a little capture of an animal: match its strides to made-up paths, and bend and retime its takes."""

from dataclasses import fields

import numpy as np

from ...inference.mann import trajectory
from ...inference.mann.quadruped import LAYOUT, PAWS, standing
from ...motion import ik, quat
from ...motion.arrays import Array, Y, norm, runs, smooth, smoothstep
from ...motion.errors import FootfallError
from ...motion.path import Path, turned
from ...motion.quadruped import ANIMAL, led
from ...motion.skeleton import FPS, Clip
from ...motion.travel import rootspace
from .quadruped_capture import replanted
from .quadruped_strides import GALLOP, LEG_JOINTS, SAMPLES, TROT, WALK, Stride, root_of

SPEED_MATCH = 0.15  # the relative difference in speed over which a stride's weight falls away
LONGEST_PERIOD = 34
LONGEST_STANCE = 1.0  # metres that the body goes over a planted paw
EXTRA_LIFT = 0.05  # metres; the dog skims the floor, which reads as a shuffle on other animals
FIRST_PHASE = 0.72  # at which a walk sets off, with the left foreleg
# How much each joint turns with a bend of the path, in radians for each radian a metre.
BENDS = {
    "hips": -0.3,
    "spine": -0.12,
    "spine1": 0.1,
    "chest": 0.3,
    "neck": 0.55,
    "head": 0.75,
    "tail": -0.45,
    "tail1": -0.6,
    "tail2": -0.7,
}


def random_path(random: np.random.Generator, frames: int = 420) -> Path:
    """From a stand, through a few speeds and bends. Some also stop, turn on the spot, back up or go sideways."""
    speeds, spins, drift, at = np.zeros(frames), np.zeros(frames), np.zeros(frames), 20
    while at < frames:
        span, kind = slice(at, at := at + random.integers(45, 130)), random.random()
        speeds[span] = (
            0
            if kind < 0.2
            else np.exp(random.uniform(np.log(0.25), np.log(2.4)))
            if kind < 0.55
            else random.uniform(2, 9)
        )
        if 0.12 < kind < 0.2:
            spins[span] = random.uniform(-1.8, 1.8)
        if 0.2 < kind < 0.27:
            speeds[span], drift[span] = random.uniform(0.3, 1.3), random.choice([np.pi, np.pi, np.pi / 2, -np.pi / 2])
    gain = random.uniform(1.5, 9) / FPS
    wanted, velocity = turned(np.array([0, -1.0]), drift) * speeds[:, None], np.zeros((frames, 2))
    for frame in range(1, frames):
        velocity[frame] = velocity[frame - 1] + ik.at_most(
            wanted[frame] - velocity[frame - 1], gain * (0.3 + norm(velocity[frame - 1]) / 4).clip(0, 1)
        )
    velocity = smooth(velocity, 2.0)
    speeds = norm(velocity)
    weave = np.tanh(smooth(random.normal(size=frames), 18.0) * 6) * random.choice([0.2, 1, 1])
    headings = (
        np.cumsum(weave * np.minimum(np.minimum(speeds, 2.0), 10 / np.maximum(speeds, 1)) + smooth(spins, 6.0)) / FPS
    )
    return led(Path(np.cumsum(turned(velocity, headings), 0) / FPS, headings, np.zeros(frames)))


def _matched(pool: list[Stride], path: Path) -> dict[str, Array]:
    """Each of a stride's fields on each frame: a mix of the strides of the right gait that are nearest in speed."""
    gaits, speeds = np.array([each.gait for each in pool]), np.array([each.speed for each in pool])
    if lacking := [name for gait, name in ((WALK, "walk"), (TROT, "trot"), (GALLOP, "gallop")) if gait not in gaits]:
        raise FootfallError(f"The clips hold no steady {lacking[0]}. Add a take that does.")
    moving = trajectory.animal_gaits(path)[:, 1:] + [1e-6, 0, 0]
    weights = np.zeros((len(path), len(pool)))
    for gait in (WALK, TROT, GALLOP):
        own = speeds[gaits == gait]
        near = np.exp(-0.5 * (np.log(path.speeds.clip(own.min(), own.max())[:, None] / own) / SPEED_MATCH) ** 2)
        weights[:, gaits == gait] = near / near.sum(1, keepdims=True) * (moving[:, gait] / moving.sum(1))[:, None]
    tables = {each.name: np.array([getattr(stride, each.name) for stride in pool]) for each in fields(Stride)}
    # A landing just before the stride's start counts as just after its end, so that mixing moves it the short way.
    tables["landings"][:, 3] += (gaits == TROT) & (tables["landings"][:, 3] < 0.5)
    return {name: np.tensordot(weights, table, 1) for name, table in tables.items()} | {
        "gaits": weights @ np.eye(3)[gaits]
    }


def _sampled(tables: Array, phase: Array) -> Array:
    """From each frame's own loop, by a cubic."""
    at, rows = phase % 1 * SAMPLES, np.arange(len(phase))
    a, b, c, d = (tables[rows, (at.astype(int) + step) % SAMPLES] for step in (-1, 0, 1, 2))
    s = (at % 1)[:, None]
    return b + 0.5 * s * (c - a + s * (2 * a - 5 * b + 4 * c - d + s * (3 * (b - c) + d - a)))


def rolled_out(pool: list[Stride], path: Path) -> Clip:
    mix, rest, active = _matched(pool, path), standing(), trajectory.stirring(path)
    here = Path(0 * path.points, 0 * path.headings, 0 * path.heights)
    resting = rootspace.decode(rest[None], here[:1], LAYOUT).poses.positions[0, PAWS]
    velocity, spin = turned(np.gradient(path.points, axis=0), -path.headings), np.gradient(path.headings)
    passing = velocity[:, None] + spin[:, None, None] * resting[:, 1::-1] * [-1, 1]  # the ground under each paw
    pace = np.maximum(norm(passing).max(1) * FPS, 0.05)
    # A slow walk spaces its four beats evenly, and keeps three paws down.
    slow = (mix["gaits"][:, WALK] * smoothstep((1.9 - pace) / 1.0))[:, None]
    landings = mix["landings"] + slow * ([0, 0.5, 0.25, 0.75] - mix["landings"])
    duties = mix["duties"] + slow * (0.7 - mix["duties"])
    # At 30 frames a second a galloping paw seems down for longer than it is, which would hide the flight.
    galloping = mix["gaits"][:, GALLOP, None]
    landings, duties = landings * (1 - 0.1 * galloping), duties * (1 - 0.22 * galloping)
    period = np.minimum(mix["period"] * (mix["speed"] / pace) ** 0.4, LONGEST_PERIOD)
    awkward = np.maximum(np.abs(passing[..., 0]).max(1) * 2.5, velocity[:, 1] * 1.5)
    period = smooth(np.minimum(period, LONGEST_STANCE / np.maximum(awkward * duties.max(1), 1e-6)), 3.0)
    duties = np.minimum(duties, (LONGEST_STANCE * 1.15 * FPS / (pace * period))[:, None])
    phase = np.full(len(path), FIRST_PHASE)
    for start, stop in runs(active > 0.02):
        phase[start:stop] += np.cumsum(np.sqrt(active[start:stop]) / period[start:stop])
    amount = (active * np.clip(0.45 + pace / mix["speed"], 0, 1))[:, None]

    frames = rest + (_sampled(mix["trunk"], phase) - rest) * amount
    paws, planted = np.zeros((len(path), 4, 3)), np.zeros((len(path), 4))
    for foot, joints in enumerate(LEG_JOINTS):
        own, duty = (phase - landings[:, foot]) % 1, duties[:, foot]
        clock = np.where(own < duty, own / duty, 1 + (own - duty) / (1 - duty)) / 2
        columns = (6 * np.array(joints)[:, None] + np.arange(6)).ravel()
        frames[:, columns] = (
            rest[columns] + (_sampled(mix["legs"][:, foot][..., columns], clock) - rest[columns]) * amount
        )
        track = _sampled(mix["paws"][:, foot], clock)
        paws[:, foot] = (
            resting[foot]
            + (np.column_stack([track[:, 0], mix["middles"][:, foot], track[:, 2]]) - resting[foot]) * amount
        )
        paws[:, foot, 2] += (EXTRA_LIFT * (1 - galloping) * amount)[:, 0] * np.sin(
            np.pi * np.maximum(2 * clock - 1, 0)
        ) ** 1.5
        paws[:, foot, :2] -= (track[:, 1] * duty / mix["duties"][:, foot] * period)[:, None] * passing[:, foot]
        planted[:, foot] = (own < duty) | (active < 0.25)
    frames[:, LAYOUT.contacts] = planted.repeat(2, 1)

    clip = rootspace.decode(frames, here, LAYOUT)
    world = clip.poses.rotations.copy()
    bend = smooth(np.tanh(spin / np.maximum(norm(velocity), 0.04)), 4.0)
    for name, share in BENDS.items():
        world[:, ANIMAL.skeleton.index(name)] = quat.mul(
            quat.yaw(bend * share * 0.6), world[:, ANIMAL.skeleton.index(name)]
        )
    lean = smooth(np.arctan(-spin * velocity[:, 1] * FPS**2 / 9.81), 4.0) * 0.35
    upright, tilt = world[:, PAWS], quat.from_axis_angle(Y, lean)
    world = quat.mul(tilt[:, None], world)
    world[:, PAWS] = upright
    paws[..., 0] -= (0.8 * np.sin(lean))[:, None]
    positions = ANIMAL.skeleton.place(world, clip.root - np.outer(0.8 * (1 - np.cos(lean)), [0, 0, 1]))
    for foot, leg in enumerate(ANIMAL.legs):
        hip = positions[:, leg.joints[0]]
        ik.reach(
            world, positions, leg.joints, leg.hinge, hip + ik.at_most(paws[:, foot] - hip, leg.longest(ANIMAL.skeleton))
        )
    return replanted(rootspace.decode(rootspace.encode(clip.with_world(world, positions[:, 0]), here), path, LAYOUT))


def bent(clip: Clip, curvature: float, rate: float) -> tuple[Clip, Path]:
    """A take played at another rate round a curve, in radians a metre, with its paws planted again."""
    clip = clip.resampled(np.arange(len(clip)), np.arange(0, len(clip) - 1, rate))
    root = root_of(clip)
    turn = np.cumsum(curvature * root.speeds / np.maximum(root.speeds / 2.5, 1)) / FPS
    path = Path(np.cumsum(turned(np.gradient(root.points, axis=0), turn), 0), root.headings + turn, root.heights)
    return replanted(rootspace.decode(rootspace.encode(clip, root), path, LAYOUT)), path
