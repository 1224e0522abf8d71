"""Find the fingers under a hand bone."""

import numpy as np

from ...motion.arrays import Array, dot, norm, reject, unit
from ..bones import Bones

_BY_COUNT = {1: ("middle",), 2: ("index", "ring"), 3: ("index", "middle", "ring")}
_FOUR = ("index", "middle", "ring", "little")


def find(bones: Bones, hand: int) -> dict[str, list[int]]:
    """Each finger's bones from the knuckle outwards, end marker included. Empty unless a thumb can be told apart."""
    chains, children = [], {bone: _next_joints(bones, bone) for bone in bones.subtree(hand)[1:]}
    for leaf in children:
        if not children[leaf] and leaf in children.get(bones.parents[leaf], [leaf]):
            chain = [leaf]
            while (parent := bones.parents[chain[0]]) != hand and len(children[parent]) == 1:
                chain.insert(0, parent)
            if len(chain) > 1 and bones.distance(chain[0], leaf) > 1e-3 * bones.distance(hand, leaf):
                chains.append(chain)
    chains = sorted(chains, key=len, reverse=True)[:5]
    if len(chains) < 2:
        return {}
    starts = np.array([bones.heads[chain[0]] for chain in chains])
    shared = (norm(starts[:, None] - starts) < 1e-4 * bones.distance(hand, chains[0][-1])).sum(1) > 1
    # Fingers that start at one point, and are a bone longer than the rest, start with a connector.
    chains = [chain[1:] if joined and len(chain) > len(chains[-1]) else chain for chain, joined in zip(chains, shared)]
    rays = np.array([bones.heads[chain[1:]].mean(0) - bones.heads[hand] for chain in chains])
    # The thumb strays furthest from the others, and stops nearest the wrist.
    stray = np.array([norm(ray - np.delete(rays, i, 0).mean(0)) for i, ray in enumerate(rays)])
    index = int(np.argmax(stray - 0.5 * norm(rays)))
    thumb, others = chains[index], [_from_knuckle(bones, hand, chain) for chain in chains if chain is not chains[index]]
    to_thumb = reject(rays[index], unit(np.delete(rays, index, 0).mean(0)))
    if norm(to_thumb) < 0.2 * norm(rays[index]):
        return {}
    others.sort(key=lambda chain: -float(dot(bones.heads[chain[0]], to_thumb)))
    return {"thumb": thumb, **dict(zip(_BY_COUNT.get(len(others), _FOUR), others))}


def _next_joints(bones: Bones, bone: int) -> list[int]:
    """Its children, less the corrective bones that sit beside a knuckle."""
    children, near = bones.children[bone], 0.01 * norm(bones.tails[bone] - bones.heads[bone])
    joined = [each for each in children if norm(bones.heads[each] - bones.tails[bone]) < near]
    return [each for each in children if each in joined or bones.children[each]] if joined else children


def _from_knuckle(bones: Bones, hand: int, chain: list[int]) -> list[int]:
    in_palm = len(chain) > 2 and bones.distance(hand, chain[0]) < 0.55 * bones.distance(hand, chain[1])
    return chain[1:] if in_palm else chain


def palm_axes(bones: Bones, hand: int, fingers: dict[str, list[int]]) -> tuple[Array, Array]:
    """The direction that the hand points in, and the direction of its thumb side."""
    knuckles = bones.heads[[chain[0] for name, chain in fingers.items() if name != "thumb"]]
    side = knuckles[0] - knuckles[-1] if len(knuckles) > 2 else bones.heads[fingers["thumb"][-1]] - knuckles[0]
    return knuckles.mean(0) - bones.heads[hand], side
