"""A control that is picked for a role stands for the deforming bone that lies under it."""

from contextlib import suppress

from ...motion.arrays import Array, norm
from ...motion.errors import FootfallError
from ..bones import Bones
from . import humanoid

NEAR = 0.02  # of the body's size
TRUNK = ("hips", "chest", "head")


def on_deforming_bones(every: Bones, body: Bones, picked: dict[str, str], up: Array, forward: Array) -> dict[str, str]:
    """`picked`, with each bone that is not of the `body` exchanged for one that is, where there is such."""
    found, detected, size = dict(picked), {}, float(norm(body.heads.max(0) - body.heads.min(0)))
    with suppress(FootfallError):
        detected = humanoid.detect(body, up, forward).roles
    for role, name in picked.items():
        if name in body.names or name not in every.names:
            continue
        bone = every.names.index(name)
        apart = norm(body.heads - every.heads[bone])
        usual = body.names.index(detected[role]) if role in detected else None
        # The controls of the trunk pivot away from the bones that they move.
        if usual is not None and (role in TRUNK or apart[usual] < NEAR * size):
            twin = usual
        else:
            twin = int((apart + 0.1 * norm(body.tails - every.tails[bone])).argmin())
        if (twin == usual or apart[twin] < NEAR * size) and body.names[twin] not in found.values():
            found[role] = body.names[twin]
    return found
