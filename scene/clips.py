"""Read an action as a rig plays it, and put it where a beat says."""

import bpy
import numpy as np

from ..character.evaluator import stand_in
from ..character.files import sources
from ..character.shot import Shot
from ..motion import quat
from ..motion.arrays import Z
from ..motion.constraints import Ghost, Proxy
from ..motion.errors import FootfallError
from ..motion.path import Ground
from .proxies import Marker


def read(marker: Marker, scene: bpy.types.Scene, shot: Shot, ground: Ground | None) -> Ghost:
    """Its first frame stands on the beat's object and is turned as that is."""
    obj, own, space = marker.obj, marker.obj.footfall.proxy, shot.character.space
    if own.action is None or (channels := sources.channels_for(own.rig, own.action)) is None:
        raise FootfallError(
            f'The beat "{obj.name}" on frame {own.frame} has no clip for this rig. Choose one, or delete the beat.'
        )
    times = np.interp(marker.span, shot.times, shot.model_times).round()
    frames = np.linspace(*marker.span, int(np.ptp(times)) + 1)
    with stand_in(own.rig, scene) as evaluator:
        evaluator.play(own.action, channels.slot)
        clip = space.read(evaluator.sample(own.action.curve_frame_range[0] + np.append(0, frames - own.frame)))
    matrix = space.parked(np.array(obj.matrix_world))
    heading = np.arctan2(matrix[1, 0], matrix[0, 0]) * space.mirror[0]
    place, turn = space.from_world(matrix[:3, 3]), quat.yaw(heading)
    place[2] = ground(place) if ground else 0
    clip = clip.moved(turn, place - quat.rotate(turn, clip.root[0] * (1 - Z)))[1:]
    return Ghost(Proxy(obj.name, "HIPS", np.array(marker.span), times, clip.root[[0, -1]], None, 0.0), clip)
