"""The demo scene, and the keying of hand-made poses on any rig."""

import bpy
import numpy as np

from ..character import bone_map
from ..character.character import no_pins, read_character
from ..character.evaluator import stand_in
from ..keyframes import bake
from ..keyframes.frames import scene_rate
from ..motion import quat
from ..motion.skeleton import Clip
from ..motion.stances import Stance, crouch, in_air, pose, stand
from ..retarget.transfer import model_for, transfer
from . import mannequin

# Walk up to a gap, jump it, stand, turn and wave. Times are in frames at 30 a second.
SHOT = {
    0: stand(),
    90: stand(y=-2.6),
    110: crouch(y=-2.6),
    126: in_air(y=-3.2),
    142: crouch(y=-3.8),
    165: stand(y=-3.8),
    215: Stance(y=-3.8, heading=-90, arms_out=(10, 140), elbows=(12, 35)),
}


def key_poses(obj: bpy.types.Object, scene: bpy.types.Scene, frames: list[float], poses: Clip) -> None:
    """Key poses of the model skeleton on a rig's controls, where it stands, as an animator's own keys."""
    with stand_in(obj, scene) as copy:
        character, base = read_character(copy, bone_map.analyse(obj), scene.frame_current)
    clip = transfer(poses, model_for(character.space.figure), character.space.figure).moved(
        quat.yaw(character.space.facing), np.zeros(3)
    )
    channels, _ = character.channels(clip, base, no_pins(base), frames=np.array(frames, float))
    for bone, attribute, values in bake.properties(obj, character.rig, channels):
        if attribute != "location":
            values = quat.unroll(values)
        values = quat.to_euler_curves(values, bone.rotation_mode) if attribute == "rotation_euler" else values
        for frame, value in zip(frames, values):
            setattr(bone, attribute, value if attribute == "rotation_euler" else bake.one_value(value, attribute, ""))
            bone.keyframe_insert(attribute, frame=frame, group=bone.name)


def add(context: bpy.types.Context) -> bpy.types.Object:
    scene, rig = context.scene, mannequin.add(context)
    frames = [scene.frame_start + round(time / scene_rate(scene)) for time in SHOT]
    key_poses(rig, scene, frames, pose(list(SHOT.values())))
    scene.frame_end = max(scene.frame_end, frames[-1])
    scene.frame_set(scene.frame_start)
    return rig
