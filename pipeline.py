"""The one way through, on plain data: to the model skeleton, engine, back to the rig, clean-up.

Clips here are on a rig's Figure: at the standard size, at 30 frames a second, over a floor at zero.
"""

from dataclasses import dataclass

import numpy as np

from .cleanup import feet, footprints
from .cleanup.keys import meet
from .inference import engines
from .motion import quat
from .motion.arrays import Array
from .motion.body import HUMAN
from .motion.request import Keys, Options, Progress, Request, no_progress
from .motion.skeleton import Clip
from .retarget.figure import Figure
from .retarget.transfer import MODEL_FIGURE, Offsets, adjust, transfer


@dataclass(frozen=True, eq=False)
class Result:
    clip: Clip
    footprints: list[footprints.Footprint]


def inbetween(figure: Figure, keys: Keys, options: Options, progress: Progress = no_progress) -> Result:
    """Motion from the first key, on frame zero, to the last. Both are whole."""
    on_model = transfer(keys.poses, figure, MODEL_FIGURE)
    turn = quat.yaw(quat.heading(on_model.rotations[0, 0]))
    origin = on_model.root[0] * [1, 1, 0]
    on_model = on_model.moved(quat.inv(turn), -quat.rotate(quat.inv(turn), origin))
    model_keys = Keys(keys.frames, on_model, _known_on_model(figure, keys.known))
    request = Request(int(keys.frames[-1]) + 1, model_keys, options.style, options.seed)
    generated = engines.generate(request, options.engine, options.library, progress).moved(turn, origin)
    clip = meet(transfer(generated, MODEL_FIGURE, figure), keys)

    pinned = np.zeros((len(clip), len(figure.body.legs)), bool)
    for foot, leg in enumerate(figure.body.legs):
        pinned[keys.frames, foot] = keys.known[:, list(leg.joints)].any(1)
    heights = figure.body.soles(keys.poses[keys.whole].poses)[..., 2].min((1, 2))
    # Keys that all stand a little off the rest pose's floor have a floor of their own.
    floor = float(heights.min()) if heights.min() < -0.02 or (np.ptp(heights) < 0.005 and heights.min() < 0.1) else 0.0
    prints = footprints.find(clip, figure.body, [floor, *np.unique(heights.round(3))])
    return Result(meet(feet.lock(clip, figure.body, prints, pinned, floor), keys), prints)


def retarget(clip: Clip, source: Figure, target: Figure, offsets: Offsets) -> Result:
    """`clip` has contacts. It goes straight from figure to figure, which keeps fingers and every spine bone."""
    moved = adjust(transfer(clip, source, target), target.body, offsets)
    prints = footprints.find(moved, target.body, [0.0])
    pinned = np.zeros((len(clip), len(target.body.legs)), bool)
    return Result(feet.lock(moved, target.body, prints, pinned, 0.0), prints)


def _known_on_model(figure: Figure, known: Array) -> Array:
    """A model joint is fixed by a key that fixes the rig's joint of that role, or any part of that chain."""
    names = figure.skeleton.names
    chains = {
        HUMAN.skeleton.names[joint]: [own for own, _ in ours[1:]]
        for theirs, ours in ((MODEL_FIGURE.spine, figure.spine), (MODEL_FIGURE.neck, figure.neck))
        for joint, _ in theirs[1:]
    }
    columns = [
        known[:, chains.get(name, [names.index(name)] if name in names else [])].any(1) for name in HUMAN.skeleton.names
    ]
    return np.column_stack([*columns, known[:, -1]]) | known.all(1, keepdims=True)
