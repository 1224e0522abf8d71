"""Gather what the animator asks of a shot, besides key poses and a path."""

import numpy as np

from .. import pipeline
from ..cleanup import loops
from ..motion.arrays import Array
from ..motion.body import Body
from ..motion.errors import FootfallError
from ..motion.path import Ground
from ..motion.request import Keys
from . import prints, proxies
from .desk import Desk
from .shot import Shot


def read(
    desk: Desk, shot: Shot, markers: list[proxies.Marker], places: Array, rows: Array, ground: Ground | None
) -> pipeline.Wishes:
    """The body is at `places` on the model frames `rows`."""
    wanted, ghosts = proxies.read(markers, desk.scene, shot, places, rows, ground)
    pins = prints.pins(desk.obj, desk.scene, shot, desk.replaced) if "LEGS" in desk.recipe.delivery.parts else []
    soft = np.interp(shot.soft, shot.times, shot.model_times).round().astype(int)
    return pipeline.Wishes(0, None, wanted, ghosts, pins, tuple(soft.tolist()), desk.recipe.delivery.loop)


def repeats(keys: Keys, body: Body) -> bool:
    """Whether the last key is the first one's pose, wherever it stands."""
    return keys.frames[0] == 0 and loops.mismatch(keys.poses[np.array([0, -1])], body) < loops.SAME_POSE


def refuse_open_loop(frame: float) -> FootfallError:
    return FootfallError(
        f"A loop ends in its first pose, and the key pose on frame {frame:g} is another. Copy the first pose there, or "
        "end the range later."
    )
