"""Read styles from the scene: those keyed on a path, and the example in an animator's action."""

from dataclasses import replace

import bpy
import numpy as np

from ...character import bone_map
from ...character.evaluator import stand_in
from ...character.files import sources
from ...character.space import motion_space
from ...keyframes import fcurves
from ...keyframes.frames import scene_rate
from ...motion import contacts
from ...motion.arrays import Array, Z
from ...motion.body import HUMAN
from ...motion.errors import FootfallError
from ...motion.skeleton import FPS, Clip
from ...properties.settings import STYLE_ITEMS
from ...retarget.transfer import MODEL_FIGURE, transfer

KEYED = ("footfall.style", 0)
LONGEST_EXAMPLE = 30 * FPS  # frames; the rest of a longer action is not looked at


def is_keyed(guide: bpy.types.Object) -> bool:
    return KEYED in fcurves.fcurves(guide)


def remove(guide: bpy.types.Object) -> None:
    """Take the path's own styles off it."""
    for frame in fcurves.frames_of(fcurves.fcurves(guide)[KEYED]).tolist() if is_keyed(guide) else ():
        guide.keyframe_delete(KEYED[0], frame=frame)
    guide.footfall.style = "NEUTRAL"


def keyed(guide: bpy.types.Object, start: int, end: int) -> Array | None:
    """The path's style on each frame, if it has one of its own."""
    curve, names = fcurves.fcurves(guide).get(KEYED), {number: name for name, _, _, number in STYLE_ITEMS}
    frames = np.arange(start, max(start, min(end, start + 1_000_000)) + 1)
    if curve is None or curve.mute or not len(curve.keyframe_points):
        return None if guide.footfall.style == "NEUTRAL" else np.full(len(frames), guide.footfall.style)
    times, values = fcurves.read(curve)["co"].T
    held = np.array([names.get(round(value), "NEUTRAL") for value in values])
    return held[np.maximum(np.searchsorted(times, frames + fcurves.SAME_FRAME) - 1, 0)]


def example(obj: bpy.types.Object, scene: bpy.types.Scene, action: bpy.types.Action | None) -> Clip:
    """The action as this rig plays it, on the model skeleton."""
    bone_map.require_two_legs(obj, "Styles are")
    if action is None:
        raise FootfallError("The style is From Action, but there is no action. Choose one under the style.")
    if (channels := sources.channels_for(obj, action)) is None:
        raise FootfallError(
            f'The action "{action.name}" moves no bone of "{obj.name}". Retarget it first, or choose another.'
        )
    (first, last), rate = action.curve_frame_range, scene_rate(scene)
    last = min(last, first + LONGEST_EXAMPLE / rate)
    with stand_in(obj, scene) as evaluator:
        evaluator.play(action, channels.slot)
        frames = evaluator.sample(np.linspace(first, last, round((last - first) * rate) + 1))
    space = motion_space(bone_map.analyse(obj).figure.without_fingers(), frames[:1], obj.name)
    clip = transfer(space.read(frames), space.figure, MODEL_FIGURE)
    floor = np.percentile(HUMAN.soles(clip.poses)[..., 2].min((1, 2)), 25)
    planted = contacts.detect(HUMAN, clip.poses) if len(clip) > 1 else np.ones((1, 2, 2))
    return replace(clip, root=clip.root - floor * Z, contacts=planted.astype(float))
