"""The In-between job: from the rig's curves to a request, and from the result back to keys."""

from typing import Any

import bpy
import numpy as np

from .. import pipeline
from ..motion.errors import FootfallError
from ..motion.request import Keys, model_times
from . import analysis, bake, curves, ground, keyposes, records
from .jobs import Job, Outcome
from .keyposes import distinct
from .shot import Shot, ShotReader
from .standin import stand_in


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
        shot, keys = _read(ShotReader(copy, found, start), start, end, keyposes.scene_rate(scene))
    stage = shot.puppet.stage
    terrain = floor and ground.read(floor, obj, stage)
    made = yield lambda progress: shot.make(pipeline.inbetween(stage.figure, keys, options, progress, terrain))
    warnings = shot.check(obj, scene, made)
    entry = shot.entry("inbetween", {"engine": options.engine, "style": options.style, "seed": options.seed}, made)
    shot.prepare(obj, made, entry, record, undone)()
    analysis.store(obj, found)
    return Outcome(
        f"In-betweened frames {entry.start:g} to {entry.end:g} through {len(shot.pins.rows)} key poses", warnings
    )


def _read(reader: ShotReader, start: float, end: float, rate: float) -> tuple[Shot, Keys]:
    puppet = reader.puppet
    body_keys = reader.keyed.of(reader.posing | keyposes.movers(puppet.rig, puppet.controls))
    if len(body_keys) < 2:
        count = "only one key pose" if len(body_keys) else "no keys on the controls that move its body"
        raise FootfallError(f'"{reader.copy.name}" has {count}. Key at least two poses, on different frames.')
    if end <= body_keys[0] or start >= body_keys[-1]:
        raise FootfallError(
            f"The range {start:g} to {end:g} holds fewer than two key poses: they are on frames {body_keys[0]:g} to "
            f"{body_keys[-1]:g}. Key at least two poses in it, or change the range."
        )
    start, end = max(start, body_keys[0]), min(end, body_keys[-1])
    bake.refuse_if_too_long(end - start, len(puppet.stage.figure.bones))
    frames = distinct(np.concatenate([[start, end], body_keys[(body_keys > start) & (body_keys < end)]]))
    poses = reader.key_poses(frames, whole=frames[[0, -1]])
    seen, rows = model_times(frames, rate)
    before, after = keyposes.context(body_keys, start, -1, rate)[::-1], keyposes.context(body_keys, end, 1, rate)
    known = poses.known[np.minimum(np.searchsorted(frames, seen - curves.SAME_FRAME), len(frames) - 1)]
    return reader.shot(poses, seen, rows + len(before)), reader.keys(seen, rows, known, before, after)
