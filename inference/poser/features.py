"""What the poser is told about its targets. Training and inference both use this."""

import numpy as np

from ...motion.arrays import Array
from ...motion.body import HUMAN
from ...motion.targets import PARTS

JOINTS = [HUMAN.skeleton.index(role) for role, _ in PARTS.values()]
POINTERS = np.array([pointer for _, pointer in PARTS.values()])
PLACE, ROTATION, AIM = range(3)  # what may be given of a part
WIDTH = len(PARTS) * 15


def centres(places: Array, given: Array) -> Array:
    """(poses, 3): the point on the floor under the mean of the places that are given."""
    shares = given[..., PLACE, None] / np.maximum(given[..., PLACE].sum(1), 1)[:, None, None]
    return (places * shares).sum(1) * np.array([1, 1, 0], places.dtype)


def describe(places: Array, matrices: Array, given: Array) -> Array:
    """(poses, WIDTH), from each part's place and rotation, and the (poses, parts, 3) flags for what is given of it.

    The floor is at zero, and the body faces roughly -Y. Of a part that is only aimed, only its pointer is read.
    """
    placed, turned = given[..., PLACE, None], given[..., ROTATION, None]
    aimed = given[..., AIM, None] | turned
    parts = [
        (places - centres(places, given)[:, None] - [0, 0, 0.8]) * 3 * placed,
        matrices[..., :2].reshape(*places.shape[:2], 6) * turned,
        np.einsum("npij,pj->npi", matrices, POINTERS) * aimed,
        placed,
        turned,
        aimed,
    ]
    return np.concatenate(parts, -1, dtype=np.float32).reshape(len(places), WIDTH)
