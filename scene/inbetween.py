"""The In-between job: from the rig's curves to a request, and from the result back to keys."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from .. import pipeline
from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..motion.request import Keys, Progress, model_times
from ..retarget.writer import Pins
from . import analysis, armature, bake, curves, ground, keyposes, records
from .jobs import Job, Outcome
from .keyposes import among, distinct
from .puppet import Puppet, read_puppet
from .standin import Frames, StandIn, stand_in


@dataclass(frozen=True, eq=False)
class Reading:
    puppet: Puppet
    keys: Keys
    times: Array  # the scene frames to bake
    model_times: Array  # the same, among the result's frames
    base: Frames
    pins: Pins


def inbetween(
    obj: bpy.types.Object,
    scene: bpy.types.Scene,
    start: float,
    end: float,
    options: pipeline.Options,
    floor: Any = None,
) -> Job:
    """`start` and `end` may be infinite. The range shrinks to the keys that it holds or lies between."""
    bake.refuse_if_uneditable(obj)
    if start >= end:
        raise FootfallError(f"The range {start:g} to {end:g} is empty. Make the end later than the start.")
    found = analysis.analyse(obj)
    if not curves.fcurves(obj):
        raise FootfallError(f'"{obj.name}" has no keys. Key at least two poses.')
    record = records.load(obj.animation_data.action)
    undone = records.without(obj, record, records.GENERATORS, start, end, keep_edges=True)
    with stand_in(obj, scene) as copy:
        copy.undo(undone, record)
        reading = _read(copy, found, start, end, keyposes.scene_rate(scene))
    puppet, times = reading.puppet, reading.times

    terrain = floor and ground.read(floor, obj, puppet.stage)

    def generate(progress: Progress) -> tuple[Any, ...]:
        result = pipeline.inbetween(puppet.stage.figure, reading.keys, options, progress, terrain)
        return result, *puppet.channels(result, reading.model_times, reading.base, reading.pins)

    result, channels, goal = yield generate
    warnings = bake.check(obj, scene, puppet.rig, puppet.stage.figure, times, channels, goal, own_action=True)
    arguments = {"engine": options.engine, "style": options.style, "seed": options.seed}
    prints = puppet.footprints(result, reading.model_times, times)
    entry = records.Bake("inbetween", 0, float(times[0]), float(times[-1]), arguments, prints)
    bake.prepare(obj, puppet.rig, times, channels, entry, record, undone)()
    analysis.store(obj, found)
    return Outcome(
        f"In-betweened frames {times[0]:g} to {times[-1]:g} through {len(reading.pins.rows)} key poses", warnings
    )


def _read(copy: StandIn, found: analysis.Analysis, start: float, end: float, rate: float) -> Reading:
    keyed = keyposes.keyed_frames(copy.object, found.bones.names)
    every_key = keyed.of({*keyed.rotations, *keyed.locations})
    puppet, _ = read_puppet(copy, found, float(np.clip(start, every_key[0], every_key[-1])) if len(every_key) else 0.0)
    rig, figure, controls = puppet.rig, puppet.stage.figure, puppet.controls
    posing = set().union(*controls.of_joint(figure))
    body_keys = keyed.of(posing | keyposes.movers(rig, controls))
    if len(body_keys) < 2:
        count = "only one key pose" if len(body_keys) else "no keys on the controls that move its body"
        raise FootfallError(f'"{copy.name}" has {count}. Key at least two poses, on different frames.')
    if end <= body_keys[0] or start >= body_keys[-1]:
        raise FootfallError(
            f"The range {start:g} to {end:g} holds fewer than two key poses: they are on frames {body_keys[0]:g} to "
            f"{body_keys[-1]:g}. Key at least two poses in it, or change the range."
        )
    start, end = max(start, body_keys[0]), min(end, body_keys[-1])
    bake.refuse_if_too_long(end - start, len(figure.bones))
    frames = distinct(np.concatenate([[start, end], body_keys[(body_keys > start) & (body_keys < end)]]))
    times = distinct(np.concatenate([frames, np.arange(np.ceil(start), end)]))
    poses = keyposes.find(keyed, rig, figure, controls, frames, among(frames, np.array([start, end])))
    at_keys = copy.sample(frames)
    _refuse_switch(copy, found, puppet)

    # The engine also sees a little of what lies on either side.
    seen, steps = model_times(frames, rate)
    before, after = keyposes.context(body_keys, start, -1, rate)[::-1], keyposes.context(body_keys, end, 1, rate)
    nearest = np.minimum(np.searchsorted(frames, seen - curves.SAME_FRAME), len(frames) - 1)
    known = np.pad(poses.known[nearest], ((len(before), len(after)), (0, 0)), constant_values=True)
    seen, steps = (
        np.concatenate([before, seen, after]),
        np.concatenate([np.arange(-len(before), 0), steps, steps[-1] + 1 + np.arange(len(after))]) + len(before),
    )
    keys = Keys(steps, puppet.stage.read(copy.sample(seen)), known)

    pins = Pins(np.searchsorted(times, frames - curves.SAME_FRAME), at_keys.rig, poses.rotations, poses.locations)
    base = copy.sample(times) if keyposes.background_moves(copy, puppet, keyed, posing, at_keys, times) else at_keys[:1]
    return Reading(puppet, keys, times, np.interp(times, seen, steps), base, pins)


def _refuse_switch(copy: StandIn, found: analysis.Analysis, puppet: Puppet) -> None:
    """The stand-in is on the last key. A limb there must be driven as it was on the first."""
    if not any(puppet.rig.constraints):
        return
    last = armature.read_rig(copy.current(), found.bones)
    for limb in (*found.figure.body.legs, *found.figure.body.arms):
        bone = found.figure.bones[limb.joints[1]]
        solved = [
            any(each.kind == "IK" for source in rig.sources(bone) for each in rig.constraints[source])
            for rig in (puppet.rig, last)
        ]
        if solved[0] != solved[1]:
            raise FootfallError(
                f'The limb of the bone "{found.bones.names[bone]}" switches between IK and FK inside the range. '
                "In-between the frames before the switch and those after it separately."
            )
