"""Find the pairs of chains that could be arms or legs, from bone lengths and branching."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Array, dot, norm, unit
from ..bones import Bones
from .name_hints import hints

LONGEST_CHAIN = 11
MISSING = -1


@dataclass(frozen=True, eq=False)
class Chain:
    """One reading of a chain as a limb."""

    top: int  # where it branches from the body
    root: int  # hip or shoulder
    middle: int
    end: int  # MISSING where the chain stops at the shin or forearm
    tip: Array  # where the end is, or would be
    lengths: tuple[float, float]
    score: float

    @property
    def length(self) -> float:
        return sum(self.lengths)


@dataclass(frozen=True, eq=False)
class Pair:
    chains: tuple[Chain, Chain]
    parent: int
    centre: Array  # between the two roots
    score: float  # how much they look like two limbs, whatever their size

    @property
    def length(self) -> float:
        return (self.chains[0].length + self.chains[1].length) / 2


def missing_end(bones: Bones, root: int, middle: int) -> Array:
    """Where a limb with no hand or foot bone ends."""
    upper = bones.heads[middle] - bones.heads[root]
    onward = _onward(bones, root, middle)
    if not onward:
        return bones.heads[middle] + upper
    fitting = [each for each in onward if 0.5 < norm(each) / norm(upper) < 1.7]
    return bones.heads[middle] + (fitting[0] if fitting else unit(onward[0]) * norm(upper))


def _onward(bones: Bones, root: int, middle: int) -> list[Array]:
    """Those of the last bone's tail and skin that carry on in the limb's direction, as vectors along that bone."""
    cues = [bones.tails[middle] - bones.heads[middle]]
    if bones.skin is not None and bones.skin_share([middle]):
        cues.append(2 * (bones.skin.centres[middle] - bones.heads[middle]))
    return [cue for cue in cues if dot(unit(cue), unit(bones.heads[middle] - bones.heads[root])) > 0.4]


def _skip_cost(bones: Bones, segment: list[int]) -> float:
    """How unlikely it is that the inner joints of `segment` are mere twist bones."""
    length = bones.distance(segment[0], segment[-1])
    cost = 0.0
    for bone in segment[1:-1]:
        near, far = bones.distance(segment[0], bone) / length, bones.distance(bone, segment[-1]) / length
        cost += 6 * (near + far - 1)  # a bend is a real joint
        if "twist" not in hints(bones.names[bone]):
            cost += 0.04 if min(near, far) < 0.02 or min(near, far) > 0.3 else 0.3
            cost += 0.6 * (_fingers(bones, bone) >= 3)
    return cost


def _splits(bones: Bones, segment: list[int]) -> int:
    """How many unexplained joints divide `segment`. Riggers who divide an upper arm also divide the forearm."""
    least = 0.25 * bones.distance(segment[0], segment[-1])
    inner = (bone for bone in segment[1:-1] if "twist" not in hints(bones.names[bone]))
    return sum(min(bones.distance(segment[0], bone), bones.distance(bone, segment[-1])) > least for bone in inner)


def _fingers(bones: Bones, bone: int) -> int:
    return sum(bool(bones.children[child]) for child in bones.children[bone])


def _readings(bones: Bones, top: int, shortest: float) -> dict[tuple[int, int, int], Chain]:
    chain = bones.main_chain(top)[:LONGEST_CHAIN]
    readings = {}
    for i, j, k in itertools.combinations(range(len(chain) + 1), 3):
        root, middle, end = chain[i], chain[j], chain[k] if k < len(chain) else MISSING
        upper = bones.distance(root, middle)
        if upper < shortest or j - i > 4 or k - j > 4:
            continue
        tip = missing_end(bones, root, middle) if end == MISSING else bones.heads[end]
        lower = float(norm(tip - bones.heads[middle]))
        if not 0.3 < lower / upper < 3 or (end == MISSING and bones.distance(middle, chain[-1]) > 0.15 * upper):
            continue
        score = math.log(upper + lower) - 0.8 * math.log(lower / upper) ** 2 - _skip_cost(bones, chain[i : j + 1])
        if end == MISSING:
            score -= 0.45 + 0.9 * (j - i - 1)  # or any two bones could pass for one, with a made-up second
            score -= 0.6 * (not _onward(bones, root, middle))
        else:
            score -= _skip_cost(bones, chain[j : k + 1]) + 0.45 * abs(
                _splits(bones, chain[i : j + 1]) - _splits(bones, chain[j : k + 1])
            )
            score += 0.3 * (_fingers(bones, end) >= 3)
            score -= max(0.0, bones.distance(end, chain[-1]) / (upper + lower) - 0.6)
        score -= 2 * max(0.0, bones.distance(top, root) / (upper + lower) - 0.6)
        joints = [bone for bone in (root, middle, end) if bone != MISSING]
        score -= sum(0.2 for bone in joints if hints(bones.names[bone]) & {"twist", "extra"})
        if bones.skin is not None and not bones.skin_share(bones.subtree(root)):
            score -= 1.5
        # Of two bones at one place, the lower is the joint and the upper a connector.
        score -= sum(
            0.05 for n in (i, j) if bones.distance(chain[n], chain[n + 1 if n + 1 < len(chain) else 0]) < 1e-3 * upper
        )
        readings[i, j, k if end != MISSING else MISSING] = Chain(top, root, middle, end, tip, (upper, lower), score)
    return readings


def _pair(bones: Bones, parent: int, a: Chain, b: Chain) -> Pair:
    length = (a.length + b.length) / 2
    unlike = sum(abs(math.log(x / y)) for x, y in zip(a.lengths, b.lengths))
    # Real hips and shoulders stand apart. Clavicles and connectors start together.
    narrow = max(0.0, 1 - bones.distance(a.root, b.root) / (0.17 * length))
    score = (a.score + b.score) / 2 - math.log(length) - 3 * unlike - 1.2 * narrow
    return Pair((a, b), parent, (bones.heads[a.root] + bones.heads[b.root]) / 2, score)


def pairs(bones: Bones) -> list[Pair]:
    """The best reading of every two sibling chains that are alike, best first."""
    shortest = 0.02 * float(np.ptp(np.percentile(bones.heads, [5, 95], axis=0), axis=0).max())
    found = []
    for parent, children in bones.children.items():
        if len(children) < 2:
            continue
        readings = [each for child in children if (each := _readings(bones, child, max(shortest, 1e-9)))]
        for first, second in itertools.combinations(readings, 2):
            options = [_pair(bones, parent, first[key], second[key]) for key in sorted(first.keys() & second.keys())]
            if options:
                found.append(max(options, key=_worth))
    return sorted((pair for pair in found if pair.score > -2.5), key=_worth, reverse=True)


def _worth(pair: Pair) -> float:
    return pair.score + math.log(pair.length)
