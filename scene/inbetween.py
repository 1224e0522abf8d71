"""The In-between job: from the rig's curves to a request, and from the result back to keys."""

from typing import Any

import bpy
import numpy as np

from .. import pipeline
from ..inference.staging.timeline import FOLLOW_THROUGH
from ..motion.errors import FootfallError
from ..motion.request import Keys, model_times
from . import analysis, bake, curves, ground, keyposes, proxies, records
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
    markers = proxies.gather(obj, scene, start, end)
    if not curves.fcurves(obj) and not markers:
        raise FootfallError(f'"{obj.name}" has no keys. Key at least two poses.')
    record = records.load(obj.animation_data and obj.animation_data.action)
    undone = records.without(obj, record, records.GENERATORS, start, end, keep_edges=True)
    with stand_in(obj, scene) as copy:
        copy.undo(undone, record)
        reader = ShotReader(copy, found, start)
        shot, keys, length = _read(reader, start, end, scene, [edge for each in markers for edge in each.span])
    stage = shot.puppet.stage
    terrain = floor and ground.read(floor, obj, stage)
    wanted, ghosts = proxies.read(markers, scene, shot, keys.poses.root[keys.whole], keys.frames[keys.whole], terrain)
    wishes = pipeline.Wishes(length, None, wanted, ghosts)
    made = yield lambda progress: shot.make(pipeline.inbetween(stage.figure, keys, options, progress, terrain, wishes))
    warnings = made.notes + shot.check(obj, scene, made)
    entry = shot.entry("inbetween", {"engine": options.engine, "style": options.style, "seed": options.seed}, made)
    shot.prepare(obj, made, entry, record, undone)()
    analysis.store(obj, found)
    proxies.note_props(markers)
    return Outcome(
        f"In-betweened frames {entry.start:g} to {entry.end:g} through {len(shot.pins.rows)} key poses"
        + f" and {len(markers)} proxies" * bool(markers),
        warnings,
    )


def _read(
    reader: ShotReader, start: float, end: float, scene: bpy.types.Scene, marks: list[float]
) -> tuple[Shot, Keys, int]:
    """`marks` are the frames of the proxies. The motion goes on to them, and a little further. Gives its length too."""
    puppet, rate = reader.puppet, keyposes.scene_rate(scene)
    body_keys = reader.keyed.of(reader.posing | keyposes.movers(puppet.rig, puppet.controls))
    if marks and not (body_keys < min(marks) + curves.SAME_FRAME).any():  # the pose before any key is the first pose
        body_keys = np.append(min(start if np.isfinite(start) else scene.frame_start, *marks), body_keys)
    goes_on = bool(marks) and max(marks) > body_keys[-1]
    if len(body_keys) < 2 and not goes_on:
        count = "only one key pose" if len(body_keys) else "no keys on the controls that move its body"
        raise FootfallError(
            f'"{reader.copy.name}" has {count}. Key at least two poses, on different frames, or add a proxy after '
            "the first."
        )
    if end <= body_keys[0] or start >= body_keys[-1] and not goes_on:
        raise FootfallError(
            f"The range {start:g} to {end:g} holds fewer than two key poses: they are on frames {body_keys[0]:g} to "
            f"{body_keys[-1]:g}. Key at least two poses in it, or change the range."
        )
    start = max(start, body_keys[0])
    if goes_on:
        end = end if np.isfinite(end) else np.ceil(max(marks) + FOLLOW_THROUGH / rate)
    else:
        end = min(end, body_keys[-1])
    bake.refuse_if_too_long(end - start, len(puppet.stage.figure.bones))
    frames = distinct(np.concatenate([[start, end], body_keys[(body_keys > start) & (body_keys < end)]]))
    fixed = slice(-1 if goes_on else None)
    poses = reader.key_poses(frames[fixed], whole=frames[[0, -1]])
    seen, rows = model_times(frames, rate)
    before, after = keyposes.context(body_keys, start, -1, rate)[::-1], keyposes.context(body_keys, end, 1, rate)
    known = poses.known[np.minimum(np.searchsorted(frames, seen[fixed] - curves.SAME_FRAME), len(poses.known) - 1)]
    keys = reader.keys(seen[fixed], rows[fixed], known, before, after)
    return reader.shot(poses, seen, rows + len(before)), keys, int(rows[-1]) + len(before) + 1
