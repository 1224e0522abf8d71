"""Find a body's tail and wings, which are moved to keep them out of the ground."""

import numpy as np

from ...motion.arrays import Array, cross, dot, norm
from ...motion.body import SIDES
from ..bones import Bones
from .limbs import MISSING
from .name_hints import hints

LONG_TAIL = 0.9  # of the hips' height; a biped's tail that is shorter cannot reach the ground, and stays the animator's
LIMB_TOPS = [f"{role}.{side}" for role in ("thigh", "upper_arm") for side in SIDES]


def of_biped(bones: Bones, found: dict[str, int], ahead: Array, up: Array) -> dict[str, int]:
    left, hip_joints = cross(up, ahead), bones.heads[[found["thigh.L"], found["thigh.R"]]].mean(0)
    floor = float((bones.heads[bones.subtree(found["thigh.L"])] @ up).min())
    height = float(hip_joints @ up) - floor
    tops = [found[role] for role in (*LIMB_TOPS, "chest", "head") if found[role] != MISSING]
    taken = {bone for top in tops for bone in (*bones.lineage(top), *bones.subtree(top))}
    central = [
        bone
        for bone in np.flatnonzero(np.abs((bones.heads - hip_joints) @ left) < 0.05 * height).tolist()
        if bone not in taken and "worn" not in hints(bones.names[bone])
    ]
    own = tail(bones, central, found["hips"], hip_joints, ahead, up, height)
    is_long = own["tail_end"] != MISSING and norm(bones.tails[own["tail_end"]] - hip_joints) > LONG_TAIL * height
    return (own if is_long else {}) | wings(bones, found, left, up, floor)


def tail(
    bones: Bones, central: list[int], hips: int, hip_joints: Array, ahead: Array, up: Array, height: float
) -> dict[str, int]:
    """The longest chain that leads steadily away. Some rigs hang their deforming bones from its tip, backwards."""
    offsets, above = bones.heads - hip_joints, set(bones.lineage(hips))
    is_behind = (offsets @ ahead < -0.02 * height) & (offsets @ up > -0.85 * height)
    behind, chains = {bone for bone in central if is_behind[bone] and bone not in above}, []
    for first in sorted(bone for bone in behind if bones.parents[bone] not in behind):
        chain = [first]
        for bone in bones.main_chain(first)[1:]:
            step = norm(offsets[bone]) - norm(offsets[chain[-1]])
            if step < -0.5 * bones.distance(bone, chain[-1]) - 1e-6:
                chain.pop()
                break
            chain[-1:] = [bone] if bones.distance(bone, chain[-1]) < 1e-6 else [chain[-1], bone]
        chains.append(chain)
    line = max((each for each in chains if each), key=lambda each: bones.distance(each[0], each[-1]), default=[])
    return {"tail": line[0] if line else MISSING, "tail_end": line[-1] if len(line) > 1 else MISSING}


def wings(bones: Bones, found: dict[str, int], left: Array, up: Array, floor: float) -> dict[str, int]:
    """On each side, a chain from the trunk that is no limb, and that spreads further than its root is high."""
    limbs = {bone for role in LIMB_TOPS for bone in bones.lineage(found[role])}
    trunk = bones.lineage(bones.common_ancestor(found["upper_arm.L"], found["upper_arm.R"]))
    trunk = [bone for bone in trunk if found["hips"] in bones.lineage(bone)]
    tops = [top for bone in trunk for top in bones.children[bone] if top not in limbs and bones.children[top]]
    tops = [top for top in tops if bones.skin is None or bones.skin_share(bones.subtree(top))]
    chosen = {}
    for side, outward in zip(SIDES, (left, -left)):
        spreads = {
            top: float(((bones.heads[bones.subtree(top)] - bones.heads[top]) @ outward).max())
            for top in tops
            if dot(bones.heads[top] - bones.heads[found["hips"]], outward) > 0 and "worn" not in hints(bones.names[top])
        }
        if spreads and spreads[top := max(spreads, key=spreads.__getitem__)] > bones.heads[top] @ up - floor:
            chosen[f"wing.{side}"] = top
    return chosen if len(chosen) == len(SIDES) else {}
