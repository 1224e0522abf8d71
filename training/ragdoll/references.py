"""The motions that the balance policy learns to follow, each over its own ground and on one of a range of bodies."""

from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path as FilePath

import numpy as np

from ... import pipeline
from ...inference.matching import database
from ...inference.matching.database import Database
from ...motion import ik, quat, stances
from ...motion.arrays import Array, X, Y, Z, smooth
from ...motion.body import HUMAN, LEG
from ...motion.path import Ground, Path, level_ground
from ...motion.request import Request
from ...motion.skeleton import FPS, Clip
from ...motion.travel import random_paths
from ...ragdoll import attachment, catch_steps, reference
from ...ragdoll.policy import State
from ...ragdoll.reference import Reference
from ...ragdoll.simulator.body import MASS, SKELETON
from ...ragdoll.simulator.build import HEAVIEST, STANDARD, Build, proportioned
from ...retarget.transfer import MODEL_FIGURE, transfer
from ...solver.solve import plant_feet
from ..data import augment
from ..data.corpus import Sample

FRAMES = 20 * FPS
BRIEF = 50  # a take this short is always played from its start
CELL = 0.3  # the ground is a row of strips this wide, along Y; each is level or slopes
CELLS = 256
BUILDS, PERSONS = 24, 0.25  # how many bodies there are, and the share of takes that is kept for the first
STYLES = ("ZOMBIE", "INJURED", "CROUCH")
UNSUITABLE = {"terrain", "stairs", "climb", "sit", "lie", "getup", "fall", "crawl", "acrobatics", "two_person", "step"}
UNSUITABLE |= {"jump", "dance", "sport", "exercise", "push", "skip"}


@dataclass(frozen=True, eq=False)
class Takes:
    motion: Reference  # all of them, end to end
    starts: Array  # (takes + 1,)
    strips: Array  # (takes, CELLS, 2): the height of each strip's middle, and its slope
    builds: Array  # (takes,): the number of the body that does each, among `bodies()`


def strip_of(y: Array) -> Array:
    return np.clip(np.floor(y / CELL).astype(int) + CELLS // 2, 0, CELLS - 1)


def middle_of(strip: Array) -> Array:
    return (strip - CELLS // 2 + 0.5) * CELL


def heights(strips: Array, take: Array | int, y: Array) -> Array:
    strip = strip_of(y)
    found = strips[take, strip]
    return found[..., 0] + found[..., 1] * (y - middle_of(strip))


def _random_strips(random: np.random.Generator, stairs: bool) -> Array:
    """Flights of steps between landings, or rolling slopes. All of it is over zero, where the level floor is."""
    if stairs:
        rises: list[float] = []
        while len(rises) < CELLS:
            step = [random.uniform(0.08, 0.19) * random.choice([-1, 1])] + [0.0] * (random.random() < 0.2)
            rises += step * random.integers(1, 9) + [0.0] * random.integers(2, 7)
        levels, slopes = np.cumsum(rises[:CELLS]), np.zeros(CELLS)
    else:
        slopes = np.clip(smooth(random.normal(size=CELLS), 3.0) * random.uniform(0.3, 0.7), -0.35, 0.35)
        levels = (np.cumsum(slopes) - slopes / 2) * CELL
    return np.column_stack([levels - levels.min() + 0.3, slopes])


def _generated(random: np.random.Generator, library: Database) -> tuple[Clip, Array]:
    kind = random.choice(["walk", "run", "style", "stairs", "slopes"], p=[0.5, 0.1, 0.06, 0.24, 0.1])
    strips = np.zeros((CELLS, 2))
    if kind in ("stairs", "slopes"):
        strips = _random_strips(random, kind == "stairs")
    speeds = {"run": (1.8, 3.6), "stairs": (0.5, 1.2), "style": (0.5, 1.1)}.get(kind, (0.4, 1.9))
    path = random_paths.wander(random, FRAMES, speeds, 0.2 if kind == "stairs" else 1.0, kind == "walk")
    ground: Ground = lambda points: heights(strips[None], 0, points[..., 1])  # noqa: E731
    path = Path(path.points, path.headings, ground(np.pad(path.points, ((0, 0), (0, 1)))))
    engine = "DIRECT" if kind == "style" else random.choice(["MATCHING", "DIRECT", "PFNN"], p=[0.4, 0.5, 0.1])
    styles = np.full(len(path), random.choice(STYLES) if kind == "style" else "NEUTRAL")
    matched = library if engine == "MATCHING" else None
    seed = int(random.integers(1000))
    request = Request.along(path, styles=styles, seed=seed, ground=ground, engine=engine, library=matched, avoid=False)
    return pipeline.generate(MODEL_FIGURE, request).clip, strips


def _captured(random: np.random.Generator, samples: list[Sample]) -> Clip:
    weights = np.array([each.weight * min(len(each.clip), FRAMES) for each in samples])
    clip = samples[random.choice(len(samples), p=weights / weights.sum())].clip
    start = random.integers(max(len(clip) - FRAMES // 2, 1))
    clip = clip[start : start + FRAMES // 2]
    clip = replace(clip, root=clip.root - clip.root[0] * [1, 1, 0])
    return plant_feet(clip, HUMAN)


def _posed(random: np.random.Generator, clip: Clip) -> Clip:
    """A stance held stock still, as keyed poses are and capture never is."""
    standing = np.flatnonzero(HUMAN.stands(clip.poses))
    return clip[np.full(4 * FPS, random.choice(standing))] if len(standing) else clip


def _rebuilt(random: np.random.Generator, clip: Clip) -> Clip:
    """With another posture and width of stance, as rigs of other builds give."""
    world, ankles = clip.poses.rotations.copy(), clip.poses.positions
    for joints, spread in (([0], 0.07), ([1, 2, 3], 0.06), ([4, 5], 0.1)):
        world[:, joints] = quat.mul(world[:, joints], quat.from_axis_angle(X, random.normal() * spread))
    raised, width = random.normal(0.05, 0.15), random.normal(0.004, 0.012)
    for arm, side in zip(HUMAN.arms, (-1, 1)):
        spread_out = quat.from_axis_angle(quat.rotate(world[:, 3], Y), np.array(side * raised))
        world[:, arm.joints] = quat.mul(spread_out[:, None], world[:, arm.joints])
    root = clip.root - abs(random.normal()) * 0.008 * Z
    positions = clip.skeleton.place(world, root)
    for leg, side in zip(HUMAN.legs, (1, -1)):
        outward = quat.rotate(quat.yaw(quat.heading(world[:, leg.end])), X) * side
        ik.reach(world, positions, leg.joints, leg.hinge, ankles[:, leg.end] + width * outward)
    return clip.with_world(world, root)


def _staggering(random: np.random.Generator) -> Clip:
    """The steps that are planned for a standing body which has just been pushed."""
    stance = stances.Stance(
        sink=random.uniform(0.008, 0.05), feet_ahead=(random.normal(0, 0.06), random.normal(0, 0.06))
    )
    upright, angle = stances.pose([stance]), random.uniform(0, 2 * np.pi)
    velocity = np.array([np.cos(angle), np.sin(angle), 0]) * random.uniform(0.3, 1.0)
    world, root = upright.poses.rotations.copy(), upright.root + velocity * random.uniform(0.03, 0.12)
    upper = [joint for joint in range(world.shape[1]) if not any(joint in (*leg.joints, leg.toe) for leg in HUMAN.legs)]
    world[:, upper] = quat.mul(quat.between(Z, Z + velocity * random.uniform(0, 0.3)), world[:, upper])
    ankles = upright.poses.positions[:, [leg.end for leg in HUMAN.legs]]
    pushed = attachment.with_ankles(MODEL_FIGURE, world, np.concatenate([root[:, None], ankles], 1))
    held, places = reference.of_clip(pushed[np.zeros(2, int)]), reference.fit(pushed)[1].positions
    state = State(held.positions[:1], held.velocities[:1], places, held.rotations[:1], held.centre[:1], velocity[None])
    clip = catch_steps.steps(MODEL_FIGURE, pushed, upright, state, level_ground(0.0))
    return clip[np.minimum(np.arange(BRIEF), len(clip) - 1)]


@cache
def bodies() -> list[Build]:
    """A person, and others with longer or shorter parts, taller feet, and more weight in the head, trunk or arms."""
    random, found = np.random.default_rng(0), [STANDARD]
    for _ in range(BUILDS - 1):
        pivots, trunk, knee = SKELETON.offsets.copy(), *random.uniform([0.75, 0.42], [1.6, 0.58])
        width, arm, sole = random.uniform([0.8, 0.8, -0.14], [1.5, 1.35, -0.05])
        for number, role in enumerate(name.partition(".")[0] for name in SKELETON.names):
            scales = {"chest": trunk, "head": trunk, "upper_arm": (width, 1, trunk), "forearm": arm, "thigh": width}
            scales |= {"shin": knee * LEG / 0.43, "foot": (1 - knee) * LEG / 0.42}
            pivots[number] *= scales.get(role, 1)
        build = proportioned(pivots, 0.25 * arm, sole)
        heft = np.exp(random.normal(0, 0.3, len(pivots))).clip(0.4, HEAVIEST)
        heft = heft[[SKELETON.index(name.replace(".R", ".L")) for name in SKELETON.names]]
        heft *= MASS / (heft @ build.masses)
        found.append(replace(build, masses=build.masses * heft, inertias=build.inertias * heft[:, None, None]))
    return found


def make(samples: list[Sample], count: int, seed: int, staggers: int) -> Takes:
    """`count` generated takes, by motion matching on the corpus and by the shipped engines, and some capture."""
    random = np.random.default_rng(seed)
    library = database.build(augment.plain(samples))
    made = [_generated(random, library) for _ in range(count)]
    usable = [each for each in samples if each.split == "train" and each.level_floor and len(each.clip) >= 2 * FPS]
    usable = [each for each in usable if not UNSUITABLE & set(each.tags)]
    level = np.zeros((CELLS, 2))
    if usable:
        made += [(_captured(random, usable), level) for _ in range(count // 2)]
    made += [(_posed(random, clip), level) for clip, strips in made[::3] if not strips.any()]
    made += [(_staggering(random), level) for _ in range(staggers)]
    builds = random.integers(BUILDS, size=len(made)) * (random.random(len(made)) > PERSONS)
    parts = [
        reference.of_clip(transfer(_rebuilt(random, clip), MODEL_FIGURE, build.figure), build)
        for (clip, _), build in zip(made, map(bodies().__getitem__, builds))
    ]
    starts, grounds = np.cumsum([0, *map(len, parts)]), np.stack([strips for _, strips in made])
    return Takes(reference.joined(parts), starts, grounds, builds)


def cached(path: FilePath, samples: list[Sample], count: int, seed: int, staggers: int = 0) -> Takes:
    """Made once for a run of training, so that resuming is quick."""
    if not path.exists():
        takes = make(samples, count, seed, staggers)
        np.savez(
            path.with_suffix(".part.npz"),
            starts=takes.starts,
            strips=takes.strips,
            builds=takes.builds,
            **vars(takes.motion),
        )
        path.with_suffix(".part.npz").replace(path)
    with np.load(path) as stored:
        motion = Reference(*(stored[each.name] for each in fields(Reference)))
        return Takes(motion, stored["starts"], stored["strips"], stored["builds"])
