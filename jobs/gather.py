"""Gather what the animator asks of a shot, besides key poses and a path."""

from dataclasses import replace

import numpy as np

from ..character.shot import Shot
from ..keyframes.frames import among, scene_rate
from ..motion.arrays import Array
from ..motion.body import Body
from ..motion.errors import FootfallError
from ..motion.request import Keys, Request
from ..scene import dials, footprints, proxies
from ..scene.physics import gravity
from ..solver import loops
from .baking.transaction import BakeTransaction


def constraints(
    request: Request,
    transaction: BakeTransaction,
    shot: Shot,
    markers: list[proxies.Marker],
    places: Array,
    rows: Array,
) -> Request:
    """Add the proxies, pinned footprints and soft keys to a request that has its key poses and its ground.

    The body is roughly at `places` on the model frames `rows`, which decides the side from which it comes to a prop.
    """
    recipe, keys, scene = transaction.recipe, request.keys, transaction.scene
    targets, ghosts = proxies.read(markers, scene, shot, places, rows, request.ground)
    has_legs = "LEGS" in recipe.delivery.parts
    soft, impacts, drifts = (shot.rows_of(frames) for frames in (shot.soft, shot.marks.impacts, shot.marks.drifts))
    frames = np.interp(np.arange(request.length), shot.model_times, shot.times)
    return replace(
        request,
        keys=keys and replace(keys, soft=np.isin(keys.frames, soft)),
        proxies=[*request.proxies, *targets],
        ghosts=ghosts,
        impacts=impacts,
        drifts=drifts,
        dials={**request.dials, **dials.keyed(scene, recipe, frames)},
        pins=footprints.pins(transaction.obj, scene, shot, transaction.replaced) if has_legs else [],
        pull=gravity.pull(scene, shot.character.space),
        rate=scene_rate(scene),
        loop=recipe.delivery.loop,
        avoid=recipe.avoid,
        first_frame=round(shot.times[0] * scene_rate(scene) - shot.model_times[0]),
    )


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
