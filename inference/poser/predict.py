"""Ask the poser for a whole pose that comes near some targets, on any humanoid's proportions."""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, norm
from ...motion.body import HUMAN
from ...motion.skeleton import Clip
from ...motion.targets import PARTS, Target, joint_of
from ...retarget.figure import Figure
from ...retarget.transfer import MODEL_FIGURE, transfer
from ..runtime import packs
from .features import AIM, JOINTS, PLACE, POINTERS, ROTATION, centres, describe

PACK = "poser"
HEAD_HEIGHT = 1.5  # metres; where an aim is first taken from
# The answer is the mean for targets that are a little off, which keeps a drag smooth where the network is steep.
BLURS = (
    0.1 * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])[:, None] * [[not part.startswith("FOOT")] for part in PARTS]
)


def predict(figure: Figure, targets: list[Target], heading: float, floor: float) -> Clip:
    """One frame on the figure. The body faces roughly `heading`, and at least one target has a place.

    The network knows one skeleton. It is asked twice, and the second time its targets are moved by how the figure's
    parts lie from its own.
    """
    network, back = packs.network(packs.SHIPPED / PACK, PACK, "poser.onnx"), quat.yaw(-heading)
    given, places, aims = np.zeros((1, len(PARTS), 3), bool), *np.zeros((2, 1, len(PARTS), 3))
    rotations = quat.identity(1, len(PARTS))
    for target in targets:
        part = list(PARTS).index(target.part)
        for kind, value, table in ((PLACE, target.place, places), (AIM, target.aim, aims)):
            if value is not None:
                given[0, part, kind], table[0, part] = True, quat.rotate(back, value - floor * Z)
        if target.rotation is not None:
            given[0, part, ROTATION], rotations[0, part] = True, quat.mul(back, target.rotation)
    aimed, joints = given[..., AIM] & ~given[..., ROTATION], [joint_of(figure.body, part) for part in PARTS]
    shifts: Array | float = 0.0
    origins = np.where(given[..., PLACE, None], places, centres(places, given) + HEAD_HEIGHT * Z)
    for _ in range(2):
        rotations[aimed] = quat.between(POINTERS, aims - origins + 1e-9)[aimed]
        asked = places - shifts + BLURS
        flags, matrices = (np.repeat(each, len(asked), 0) for each in (given, quat.to_matrix(rotations)))
        root, axes = network({"features": describe(asked, matrices, flags)})
        world = quat.from_matrix(axes.mean(0, keepdims=True).transpose(0, 3, 2, 1).astype(float))
        own = Clip.from_world(HUMAN.skeleton, world, (root + centres(asked, flags)).mean(0, keepdims=True))
        pose = transfer(own, MODEL_FIGURE, figure)
        origins = pose.poses.positions[:, joints]
        shifts = origins - own.poses.positions[:, JOINTS]
        if norm(shifts).max() < 1e-6 and not aimed.any():
            break
    return pose.moved(quat.yaw(heading), floor * Z)
