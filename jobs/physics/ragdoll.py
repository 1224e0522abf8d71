"""The Ragdoll job: simulate a body that follows the rig's animation, and bake it in that animation's place."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from ... import pipeline
from ...character.evaluator import RigEvaluator
from ...character.shot import Shot, SolvedChannels
from ...inference.runtime import packs
from ...keyframes import bake, fcurves
from ...keyframes.frames import scene_rate
from ...keyframes.recipe import Recipe
from ...motion.arrays import Array
from ...motion.errors import FootfallError
from ...motion.path import Path
from ...motion.request import Keys, Progress, Request
from ...motion.skeleton import FPS, Clip
from ...properties.ragdoll import STRONGEST
from ...ragdoll import simulate
from ...ragdoll.results import Failed, SimulationSettings
from ...ragdoll.simulate import Simulated
from ...ragdoll.simulator.world import World
from ...retarget.controls.writer import KeyedChannels
from ...retarget.figure import Figure
from ...scene.physics import colliders as ragdoll_colliders
from ...scene.physics import surroundings
from ...scene.physics.colliders import Prop
from .. import lookup
from ..baking.transaction import BakeTransaction
from ..job import Job, Outcome
from . import ragdoll_report, thrown_objects

PACK = packs.SHIPPED / "ragdoll"
LONGEST = 10 * 60 * FPS


@dataclass(frozen=True)
class Orders:
    recipe: Recipe  # with a range
    colliders: bpy.types.Collection | None
    strength: float | None  # None takes the rig's own setting, which may be keyed
    assist: float | None


@dataclass(frozen=True, eq=False)
class Reading:
    shot: Shot
    steps: Array  # the scene frame of each model frame
    source: Clip
    controls: SimulationSettings
    props: list[Prop]


def ragdoll(obj: bpy.types.Object, scene: bpy.types.Scene, orders: Orders) -> Job:
    start, end = map(int, orders.recipe.span)
    length = (end - start) * scene_rate(scene)
    if length < 4:
        raise FootfallError(f"The range {start} to {end} is too short to simulate. Make the end later.")
    if length > LONGEST:
        raise FootfallError(
            f"The range {start} to {end} is over {LONGEST // FPS // 60} minutes long. Simulate less at a time."
        )
    transaction = BakeTransaction(obj, scene, "ragdoll", orders.recipe)
    if orders.colliders or orders.recipe.ground:  # a moving one then carries the body by friction
        transaction.vehicle = None
    found, notes = transaction.mapped, transaction.notes
    ragdoll_colliders.refuse_unless_biped(obj, found.figure)
    bake.refuse_if_too_long(end - start, found.figure.fingers.start)
    with transaction.evaluator() as evaluator:
        reading = _read(transaction, evaluator, orders)
    simulated, made = yield partial(_simulate, reading, notes)

    run, used = _run_name(obj, start, end, reading, simulated), ragdoll_report.assist_used(simulated)
    arguments: dict[str, Any] = {
        "colliders": orders.colliders.name if orders.colliders else "",
        "seed": orders.recipe.seed,
        "run": run,
    }
    arguments |= {name: float(getattr(reading.controls, name).mean()) for name in ("strength", "assist")}
    events = [{**vars(each), "frame": round(reading.steps[each.frame])} for each in simulated.take.events]
    arguments |= {"assist_used": used, "events": events, "retakes": simulated.take.retakes}
    write, space = transaction.prepare(reading.shot, made, **arguments), reading.shot.character.space
    throws = [
        thrown_objects.prepare(prop.collider, prop.throw, simulated.thrown[number], scene, space, reading.steps, run)
        for number, prop in enumerate(reading.props)
        if prop.throw and number in simulated.thrown
    ]
    for write_throw in throws:
        notes += write_throw()
    write()  # it gives back the objects that an earlier ragdoll threw, and that this one does not
    notes += ragdoll_report.warnings(obj, end, simulated, events)
    return Outcome(ragdoll_report.summary(obj.name, start, end, used, events), notes)


def _run_name(obj: bpy.types.Object, start: int, end: int, reading: Reading, simulated: Simulated) -> str:
    """What ties a ragdoll's record to those of the objects that it throws."""
    return " ".join([obj.name, str(start), str(end), *(reading.props[each].collider.name for each in simulated.thrown)])


def _setting(evaluator: RigEvaluator, name: str, given: float | None, steps: Array, most: float) -> Array:
    """The rig's strength or assist on each step."""
    path, animation = f"footfall_ragdoll.{name}", evaluator.object.animation_data
    if given is not None:
        values = [given] * len(steps)
    elif animation and (animation.nla_tracks or animation.drivers.find(path)):
        values = []
        for frame in steps:
            evaluator.scene.frame_set(int(frame // 1), subframe=float(frame % 1))
            values.append(evaluator.current().path_resolve(path))
    elif (curve := fcurves.fcurves(evaluator.object).get((path, 0))) and not curve.mute:
        values = [curve.evaluate(frame) for frame in steps]
    else:
        values = [evaluator.object.path_resolve(path)] * len(steps)
    if not np.isfinite(values).all():
        frame = steps[np.argmin(np.isfinite(values))]
        raise FootfallError(
            f'The {name} of "{evaluator.name}" is not a finite number on frame {frame:.0f}. Correct it.'
        )
    return np.clip(values, 0, most)


def _read(transaction: BakeTransaction, evaluator: RigEvaluator, orders: Orders) -> Reading:
    reader, ends = transaction.reader(evaluator), np.array(orders.recipe.span, float)
    obj, scene = transaction.obj, transaction.scene
    steps = np.linspace(transaction.start, transaction.end, round(np.ptp(ends) * scene_rate(scene)) + 1)
    space = reader.character.space
    chosen = orders.colliders, lookup.floor(orders.recipe)
    props = ragdoll_colliders.read(*chosen, obj, scene, space, steps)
    source = space.read(evaluator.sample(steps))
    if orders.recipe.avoid:
        listed = {each for which in chosen for each in ragdoll_colliders.members(which, obj)}
        props += surroundings.the_set(obj, space, orders.recipe.obstacles, listed, source)
        props += surroundings.characters(obj, scene, space, steps) if space.vehicle is None else []
    controls = SimulationSettings(
        _setting(evaluator, "strength", orders.strength, steps, STRONGEST),
        _setting(evaluator, "assist", orders.assist, steps, 1.0),
        seed=orders.recipe.seed,
    )
    return Reading(
        reader.shot(reader.key_poses(ends, ends), ends, np.array([0, len(steps) - 1])), steps, source, controls, props
    )


def generate(figure: Figure, seed: int, keys: Keys, path: Path | None, world: World) -> Clip:
    """The steps that a body takes to halt, to finish getting up, or to return to its source."""
    request = Request.between(keys) if path is None else Request.along(path, keys)
    return pipeline.generate(figure, replace(request, seed=seed, engine="DIRECT", ground=world.ground)).clip


def _simulated(reading: Reading, notes: list[str], progress: Progress) -> Simulated:
    """It passes through a part of the set, or a character, that it starts in. A chosen collider is refused for that."""
    figure, source, colliders = reading.shot.character.space.figure, reading.source, []
    level_floor = not any(prop.is_ground for prop in reading.props)
    steps = partial(generate, figure, reading.controls.seed)
    for prop in reading.props:
        progress(0.0)
        colliders.append(ragdoll_colliders.solid(prop, source.root, notes))
    kept, trunk = list(zip(reading.props, colliders)), source.poses.positions[0, [0, figure.neck[-1][0]]]
    while True:
        try:
            for prop, _ in kept:
                if any(ragdoll_colliders.holds(prop, each) for each in trunk):
                    raise Failed("inside", 0, prop.collider.name)
            solids = [each for _, each in kept]
            return simulate.simulate(figure, source, solids, level_floor, reading.controls, PACK, steps, progress)
        except Failed as failure:
            others = [each for each in kept if each[0].is_chosen or each[1].name != failure.collider]
            if failure.kind != "inside" or len(others) == len(kept):
                raise FootfallError(ragdoll_report.explain(failure, round(reading.steps[failure.frame]))) from None
            notes.append(f'The character starts inside "{failure.collider}", and so does not collide with it')
            kept = others


def _simulate(reading: Reading, notes: list[str], progress: Progress) -> tuple[Simulated, SolvedChannels]:
    simulated = _simulated(reading, notes, progress)
    pins, met = reading.shot.pins, slice(1 + simulated.rejoined)
    pins = KeyedChannels(pins.rows[met], pins.rig[met], pins.rotations[met], pins.locations[met])
    return simulated, replace(reading.shot, pins=pins).make(
        pipeline.Result(simulated.clip, simulated.footprints, Request(len(simulated.clip), None))
    )
