"""The Retarget job: each source becomes a new action on the rig."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import bpy
import numpy as np

from .. import pipeline
from ..motion import bvh, quat
from ..motion.body import LEG
from ..motion.errors import FootfallError
from ..motion.request import Progress
from ..motion.skeleton import FPS
from ..retarget import source
from ..retarget.transfer import Offsets
from . import analysis, bake, keyposes, records, sources
from .jobs import Job, Outcome
from .puppet import Puppet, no_pins, read_puppet
from .shot import Made, Shot
from .standin import Frames, stand_in


def retarget(obj: bpy.types.Object, scene: bpy.types.Scene, origins: list[bpy.types.Object | Path]) -> Job:
    """With several sources, a bad one is reported and the rest go on."""
    bake.refuse_if_uneditable(obj, into_active_action=False)
    if obj in origins:
        raise FootfallError(f'"{obj.name}" is both the source and the target. Choose another armature as the source.')
    found = analysis.analyse(obj)
    with stand_in(obj, scene) as copy:
        copy.without_action()
        puppet, base = read_puppet(copy, found, scene.frame_current, fingers=True)
    offsets = Offsets(obj.footfall.arm_spacing, obj.footfall.hip_height / 100 * LEG)
    ready, warnings = [], []
    for origin in origins:
        try:
            take, first = _read(origin, scene)
            shot, made = yield partial(_carry, take, first, keyposes.scene_rate(scene), puppet, base, offsets)
            warnings += shot.check(obj, scene, made, own_action=False)
            ready.append((origin.stem if isinstance(origin, Path) else _action_name(origin), shot, made))
        except FootfallError as error:
            if len(origins) == 1:
                raise
            warnings.append(f"Skipped {origin.name}: {error}")
    if not ready:
        raise FootfallError(" ".join(warnings))
    names = [_bake(obj, *each) for each in ready]
    analysis.store(obj, found)
    return Outcome(f"Retargeted to the action{'s' * (len(names) > 1)} {', '.join(names)}", warnings)


def _action_name(origin: bpy.types.Object) -> str:
    action = origin.animation_data.action
    return f"{action.name if action else origin.name} retargeted"


def _read(origin: bpy.types.Object | Path, scene: bpy.types.Scene) -> tuple[source.Take | Path, float]:
    """The take, or a BVH file that can be read off the main thread, and the frame that its action starts on."""
    if not isinstance(origin, Path):
        take, frames = sources.from_armature(origin, scene)
        return take, float(frames[0])
    if origin.suffix.lower() not in sources.SUFFIXES:
        raise FootfallError(f"{origin.name} is not a BVH, FBX or glTF file. Choose one of those.")
    return origin if origin.suffix.lower() == ".bvh" else sources.from_file(origin), scene.frame_start


def _carry(
    take: source.Take | Path,
    first: float,
    rate: float,
    puppet: Puppet,
    base: Frames,
    offsets: Offsets,
    progress: Progress,
) -> tuple[Shot, Made]:
    name = take.name if isinstance(take, Path) else "The source"
    take = source.from_bvh(bvh.read(take)) if isinstance(take, Path) else take
    figure, length = puppet.stage.figure, (len(take.poses) - 1) * FPS / take.fps
    bake.refuse_if_too_long(length / min(rate, 1), len(figure.bones))
    progress(0.3)
    try:
        performer = source.study(take)
    except FootfallError as error:
        raise FootfallError(
            f"{name} cannot be mapped. {str(error).partition('. ')[0]}. Use a clip of a humanoid or of a "
            "four-legged animal."
        ) from None
    if not (figure.fingers and performer.figure.fingers):
        puppet, performer = puppet.without_fingers(), replace(performer, figure=performer.figure.without_fingers())
        figure = puppet.stage.figure
    clip = performer.clip(take)
    progress(0.6)
    # The motion starts where the rig stands, and its forward is the rig's.
    turn = quat.yaw(puppet.stage.facing)
    clip = clip.moved(turn, -quat.rotate(turn, performer.figure.body.centre(clip[:1].poses)[0] * [1, 1, 0]))
    result = pipeline.retarget(clip, performer.figure, figure, offsets)
    progress(0.8)
    steps = np.arange(int(length / rate + 0.5) + 1)
    unmatched = [
        joint for joint in figure.fingers if figure.skeleton.names[joint] not in performer.figure.skeleton.names
    ]
    shot = Shot(puppet, first + steps, steps * rate, base, no_pins(base))
    return shot, shot.make(result, tuple(unmatched))


def _bake(obj: bpy.types.Object, name: str, shot: Shot, made: Made) -> str:
    animation = obj.animation_data or obj.animation_data_create()
    previous = animation.action
    if previous and previous.is_editable and previous.users == 1:
        previous.use_fake_user = True  # or Blender would drop it on saving
    animation.action = action = bpy.data.actions.new(name)
    entry = replace(
        shot.entry("retarget", {"source": name}, made),
        made_action=True,
        previous_action=previous.name if previous else "",
    )
    shot.prepare(obj, made, entry, records.Record(), {})()
    return f'"{action.name}"'
