"""Find the pairs of chains that could be arms or legs, from bone lengths and branching."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Array, dot, norm, reject, unit
from ..bones import Bones
from .name_hints import hints, named_role

LONGEST_CHAIN = 11
MISSING = -1
JOINT_OF = {"thigh": 0, "shin": 1, "foot": 2, "upper_arm": 0, "forearm": 1, "hand": 2}
NAMED, DECLARED = 0.15, 0.5  # what a well-known name counts for, and an entry in the rig's own table

Joints = tuple[int, int, int]  # the places along a chain of a limb's root, middle and end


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


def _is_second_half(bones: Bones, before: int, bone: int, after: int) -> bool:
    """Whether `bone` only carries on an upper arm or a thigh that a twist bone begins."""
    first, second = np.diff(bones.heads[[before, bone, after]], axis=0)
    is_twist = "twist" in hints(bones.names[before]) or abs(norm(first) - norm(second)) < 0.01 * norm(second)
    return bool(is_twist and dot(unit(first), unit(second)) > 0.999)


def _fingers(bones: Bones, bone: int) -> int:
    return sum(bool(bones.children[child]) for child in bones.children[bone])


def carrying_on(bones: Bones, bone: int) -> list[int]:
    """From `bone` down, at each fork by the child that lies ahead of it. Cloth hangs off to the side."""
    chain = [bone]
    while children := bones.branches(chain[-1]):
        here = chain[-1]
        if len(children) > 1 and (parent := bones.parents[here]) >= 0:
            links = bones.heads[children] - bones.heads[here]
            own = bones.heads[here] - bones.heads[parent]
            ahead = np.minimum(links @ unit(own), 1.2 * norm(own)) - 0.5 * norm(reject(links, unit(own)))
            ahead -= norm(own) * np.array(["worn" in hints(bones.names[each]) for each in children])
            children = [children[int(ahead.argmax())]]
        chain.append(children[0])
    return chain


def _as_listed(bones: Bones, bone: int) -> list[int]:
    """From `bone` down through the joints that names or the rig's own table give."""
    listed = [each for each in bones.subtree(bone) if role_of(bones, each)[0] in ("foot", "hand")]
    return [*bones.between(bones.parents[bone], listed[0])[:-1], *bones.main_chain(listed[0])] if listed else []


def role_of(bones: Bones, bone: int) -> tuple[str, float]:
    """What the bone is said to be, and how much that counts."""
    name = bones.names[bone]
    return (bones.declared[name], DECLARED) if name in bones.declared else (named_role(name), NAMED)


def _said(bones: Bones, joints: list[int]) -> float:
    """How well names and the rig's own table agree with these being a limb's joints."""
    roles = [role_of(bones, bone) for bone in joints]
    agreed = sum(weight for place, (role, weight) in enumerate(roles) if JOINT_OF.get(role) == place)
    return agreed - sum(0.4 for bone in joints if "worn" in hints(bones.names[bone]))


def _readings(bones: Bones, top: int, shortest: float) -> dict[Joints, Chain]:
    """Every plausible way to read the bones under `top` as a limb."""
    readings: dict[Joints, Chain] = {}
    longest = bones.main_chain(top)
    forks = [place for place, bone in enumerate(longest[:LONGEST_CHAIN]) if len(bones.children[bone]) > 1][:3]
    ways = [longest, *(longest[:at] + carrying_on(bones, longest[at]) for at in forks), _as_listed(bones, top)]
    for chain in dict.fromkeys(tuple(each[:LONGEST_CHAIN]) for each in ways):
        for joints, reading in _along(bones, list(chain), shortest).items():
            if joints not in readings or reading.score > readings[joints].score:
                readings[joints] = reading
    return readings


def _along(bones: Bones, chain: list[int], shortest: float) -> dict[Joints, Chain]:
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
            score -= 0.9 * (j - i - 1) * bones.is_marker(end)
        score -= 2 * max(0.0, bones.distance(chain[0], root) / (upper + lower) - 0.6)
        score -= 0.8 * (i > 0 and _is_second_half(bones, chain[i - 1], root, middle))
        joints = [bone for bone in (root, middle, end) if bone != MISSING]
        score += _said(bones, joints) - sum(0.2 for bone in joints if hints(bones.names[bone]) & {"twist", "extra"})
        if bones.skin is not None and not bones.skin_share(bones.subtree(middle)):
            score -= 1.5
        # Of two bones at one place, the lower is the joint and the upper a connector.
        score -= sum(
            0.05 for n in (i, j) if bones.distance(chain[n], chain[n + 1 if n + 1 < len(chain) else 0]) < 1e-3 * upper
        )
        readings[i, j, k if end != MISSING else MISSING] = Chain(
            chain[0], root, middle, end, tip, (upper, lower), score
        )
    return readings


def pairs(bones: Bones, most: int) -> list[Pair]:
    """The `most` likeliest pairs of sibling chains, each in its best reading, best first."""
    shortest = 0.02 * float(np.ptp(np.percentile(bones.heads, [5, 95], axis=0), axis=0).max())
    candidates = []
    for parent, children in bones.children.items():
        if len(children) > 1:
            siblings = [each for child in children if (each := _readings(bones, child, max(shortest, 1e-9)))]
            candidates += _sibling_pairs(bones, parent, siblings, most) if len(siblings) > 1 else []
    return sorted(candidates, key=lambda pair: pair.score + math.log(pair.length), reverse=True)[:most]


def _sibling_pairs(bones: Bones, parent: int, siblings: list[dict[Joints, Chain]], most: int) -> list[Pair]:
    """The `most` likeliest pairs among the chains of one parent. Two chains are compared in the readings they share.

    A head may carry hundreds of strands of hair, so each chain is scored against all later ones at once.
    """
    readings = sorted({joints for chains in siblings for joints in chains})
    shape = len(siblings), len(readings)
    scores, lengths, roots = np.full(shape, -np.inf), np.ones((*shape, 2)), np.zeros((*shape, 3))
    for row, chains in enumerate(siblings):
        for column, joints in enumerate(readings):
            if chain := chains.get(joints):
                place = row, column
                scores[place], lengths[place], roots[place] = chain.score, chain.lengths, bones.heads[chain.root]
    totals, logs = lengths.sum(-1), np.log(lengths)

    best = []  # of (worth, first chain, second chain, reading, score)
    for first in range(len(siblings) - 1):
        later = slice(first + 1, None)
        length = (totals[first] + totals[later]) / 2
        unlike = np.abs(logs[first] - logs[later]).sum(-1)
        # Real hips and shoulders stand apart. Clavicles and connectors start together.
        narrow = np.maximum(0.0, 1 - norm(roots[first] - roots[later]) / (0.17 * length))
        worth = (scores[first] + scores[later]) / 2 - 3 * unlike - 1.2 * narrow  # which favours long chains
        columns = worth.argmax(1)
        worth, score = (each[np.arange(len(columns)), columns] for each in (worth, worth - np.log(length)))
        order = np.argsort(-worth, kind="stable")
        best += [(worth[i], first, first + 1 + i, columns[i], score[i]) for i in order[score[order] > -2.5][:most]]

    result = []
    for _, first, second, column, score in sorted(best, key=lambda row: -row[0])[:most]:
        a, b = siblings[first][readings[column]], siblings[second][readings[column]]
        result.append(Pair((a, b), parent, (bones.heads[a.root] + bones.heads[b.root]) / 2, float(score)))
    return result
