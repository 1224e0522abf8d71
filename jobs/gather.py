"""Gather what the animator asks of a shot, besides key poses and a path."""

import numpy as np

from .. import pipeline
from ..character.shot import Shot
from ..keyframes.frames import among
from ..motion.arrays import Array
from ..motion.body import Body
from ..motion.errors import FootfallError
from ..motion.path import Ground
from ..motion.request import Keys
from ..scene import footprints, proxies
from ..solver import loops
from .transaction import BakeTransaction


def read(
    transaction: BakeTransaction,
    shot: Shot,
    markers: list[proxies.Marker],
    places: Array,
    rows: Array,
    ground: Ground | None,
) -> pipeline.Wishes:
    """The body is at `places` on the model frames `rows`."""
    wanted, ghosts = proxies.read(markers, transaction.scene, shot, places, rows, ground)
    pins = (
        footprints.pins(transaction.obj, transaction.scene, shot, transaction.replaced)
        if "LEGS" in transaction.recipe.delivery.parts
        else []
    )
    soft = np.interp(shot.soft, shot.times, shot.model_times).round().astype(int)
    return pipeline.Wishes(0, None, wanted, ghosts, pins, tuple(soft.tolist()), transaction.recipe.delivery.loop)


def refuse_if_all_keyed(transaction: BakeTransaction, keyed: Array, start: float, end: float) -> None:
    """A generator keeps key poses, so it can do nothing if every frame is among the whole poses `keyed`."""
    is_dense = end - start > 1 and among(np.arange(np.ceil(start), end + 0.5), keyed).all()
    if is_dense and transaction.stretch is None and transaction.recipe.delivery.root_motion == "HIPS":
        raise FootfallError(
            f'"{transaction.obj.name}" has a key pose on every frame from {start:g} to {end:g}, '
            "so there is nothing to generate. Delete the keys where you want new motion, or start a new action."
        )


def repeats(keys: Keys, body: Body) -> bool:
    """Whether the last key is the first one's pose, wherever it stands."""
    return keys.frames[0] == 0 and loops.mismatch(keys.poses[np.array([0, -1])], body) < loops.SAME_POSE


def refuse_open_loop(frame: float) -> FootfallError:
    return FootfallError(
        f"A loop ends in its first pose, and the key pose on frame {frame:g} is another. Copy the first pose there, or "
        "end the range later."
    )
