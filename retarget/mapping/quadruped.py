"""Decide which bone plays which role in an animal that stands on four legs."""

import itertools
from collections.abc import Callable

import numpy as np

from ...motion.arrays import Array, cross, dot, norm, reject, unit
from ...motion.body import SIDES
from ...motion.errors import FootfallError
from ..bones import Bones
from . import appendages
from .limbs import MISSING, Pair
from .name_hints import hints

PAW = 0.105  # of a leg's height, under which a joint is the paw or hoof
FETLOCK = 0.22  # of the same; from the first joint under this, the rest of the leg moves as one paw


def standing_pairs(bones: Bones, found: list[Pair], up: Array) -> tuple[Pair, Pair] | None:
    """The two pairs of limbs that carry a level back, if there are such."""
    heights = bones.heads @ up

    def bottom(pair: Pair) -> float:
        return max(heights[bones.subtree(chain.top)].min() for chain in pair.chains)

    def top(pair: Pair) -> float:
        return max(heights[pair.chains[0].top], float(dot(pair.centre, up)))

    # Legs that sprawl, as a lizard's or a spider's do, are long for their height.
    tall = [pair for pair in found if _side_by_side(bones, pair, up)]
    for steepest in (0.6, 0.15):
        if legs := _on_one_floor(
            bones, [each for each in tall if top(each) - bottom(each) > steepest * each.length], top, bottom, up
        ):
            if len(legs) > 2:
                raise FootfallError(
                    f"It stands on {2 * len(legs)} legs. Footfall animates bodies with two legs or four."
                )
            return legs[0], legs[1]
    return None


def _on_one_floor(
    bones: Bones, tall: list[Pair], top: Callable[[Pair], float], bottom: Callable[[Pair], float], up: Array
) -> list[Pair]:
    if len(tall) < 2:
        return []
    floor = min(map(bottom, tall))
    height = (
        max((top(pair) for pair in tall if bottom(pair) < floor + 0.25 * (top(pair) - floor)), default=floor) - floor
    )
    legs: list[Pair] = []
    for pair in tall:
        tops = [chain.top for each in (*legs, pair) for chain in each.chains]
        apart = not any(a == b or a in bones.lineage(b) for a, b in itertools.permutations(tops, 2))
        skinned = bones.skin is None or bones.skin_share(bones.subtree(pair.chains[0].top))
        is_worn = "worn" in hints(bones.names[pair.chains[0].middle])
        if (
            apart
            and skinned
            and not is_worn
            and bottom(pair) < floor + 0.25 * height
            and top(pair) > floor + 0.45 * height
        ):
            legs.append(pair)
    if len(legs) < 2:
        return []
    trunk = _foot_of(bones, legs[0], up) - _foot_of(bones, legs[1], up)
    if abs(dot(unit(legs[0].centre - legs[1].centre), up)) > 0.7 or norm(reject(trunk, up)) < 0.3 * height:
        return []
    return legs


def _side_by_side(bones: Bones, pair: Pair, up: Array) -> bool:
    a, b = (bones.heads[chain.root] for chain in pair.chains)
    return abs(float(dot(a - b, up))) < 0.2 * pair.length


def _foot_of(bones: Bones, pair: Pair, up: Array) -> Array:
    return np.mean([min(bones.heads[bones.subtree(chain.top)], key=lambda each: each @ up) for chain in pair.chains], 0)


def corners(bones: Bones, chain: list[int]) -> list[int]:
    """The chain without the bones that only divide a straight stretch evenly, or that lie on the next."""
    size = max(bones.distance(chain[0], chain[-1]), 1e-9)
    chain = [
        bone
        for bone, after in zip(chain, [*chain[1:], MISSING])
        if after == MISSING or bones.distance(bone, after) > 1e-3 * size
    ]

    def divides(before: int, bone: int, after: int) -> bool:
        off = norm(bones.heads[bone] - (bones.heads[before] + bones.heads[after]) / 2)
        return bool(off < 0.004 * bones.distance(before, after) or "twist" in hints(bones.names[bone]))

    return [chain[0], *(row[1] for row in zip(chain, chain[1:], chain[2:]) if not divides(*row)), *chain[1:][-1:]]


def roles(bones: Bones, pairs: tuple[Pair, Pair], up: Array, forward: Array) -> tuple[dict[str, int], set[str]]:
    """Each role's bone or MISSING, and the roles in doubt."""
    ahead = unit(reject(_foot_of(bones, pairs[1], up) - _foot_of(bones, pairs[0], up), up))
    vote = _faces(bones, pairs, ahead, up, forward)
    (hind, fore), ahead = (pairs, ahead) if vote > 0 else (pairs[::-1], -ahead)
    floor = min(float(_foot_of(bones, pair, up) @ up) for pair in pairs)
    floor = 0.0 if 0 < floor < 0.12 * hind.length else floor  # paws' joints are a little over the origin's floor
    found, left = {"hips": bones.common_ancestor(hind.parent, fore.parent)}, cross(up, ahead)
    for pair, names, bend in (
        (hind, ("thigh", "shin", "hock", "foot"), 1),
        (fore, ("upper_arm", "forearm", "", "hand"), -1),
    ):
        lines = sorted(
            (corners(bones, bones.main_chain(chain.top)) for chain in pair.chains),
            key=lambda line: -dot(bones.heads[line[-1]], left),
        )
        for side, line in zip(SIDES, lines):
            knee, paw = knee_and_paw(bones, line, floor, up, ahead * bend)
            limb = (line[knee - 1], line[knee], line[knee + 1] if paw > knee + 1 else MISSING, line[paw])
            found |= {f"{name}.{side}": bone for name, bone in zip(names, limb) if name}
            if bend < 0:
                found[f"clavicle.{side}"] = line[knee - 2] if knee > 1 else MISSING
    legs = {bone for pair in pairs for chain in pair.chains for bone in bones.subtree(chain.top)}
    hip_joints, shoulders = (
        np.mean([bones.heads[found[f"{role}.{side}"]] for side in SIDES], 0) for role in ("thigh", "upper_arm")
    )
    height = float(hip_joints @ up) - floor
    central = [
        bone
        for bone in range(len(bones))
        if bone not in legs and abs(dot(bones.heads[bone] - hip_joints, left)) < 0.25 * height
    ]
    found["chest"] = fore.parent if fore.parent != found["hips"] else MISSING
    found["head"] = _head(
        bones,
        [bone for bone in central if dot(bones.heads[bone] - shoulders, ahead) > -0.15 * height],
        fore.parent,
        ahead + 0.5 * up,
    )
    found |= appendages.tail(bones, central, found["hips"], hip_joints, ahead, up, height)
    found |= appendages.wings(bones, found, left, up, floor)
    return found, {"thigh.L", "thigh.R", "upper_arm.L", "upper_arm.R"} if abs(vote) < 0.1 else set()


def _faces(bones: Bones, pairs: tuple[Pair, Pair], ahead: Array, up: Array, forward: Array) -> float:
    """Evidence that the second pair is the front. Paws point forward, and a tree of bones grows from the hips."""
    vote = 0.2 * float(dot(ahead, forward)) + 0.4 * float(
        np.sign(np.diff([len(bones.lineage(pair.parent)) for pair in pairs])[0])
    )
    for pair in pairs:
        line = corners(bones, bones.main_chain(pair.chains[0].top))
        vote += 0.4 * float(dot(unit(bones.heads[line[-1]] - bones.heads[line[-2]]), ahead))
    middle = (pairs[0].centre + pairs[1].centre) / 2
    for hint, sign in (("head", 1), ("neck", 1), ("tail", -1)):
        if named := [bone for bone, name in enumerate(bones.names) if hint in hints(name)]:
            vote += 0.6 * sign * float(np.sign(dot(bones.heads[named].mean(0) - middle, ahead)))
    # The end beyond which the skeleton rises higher, and branches more, has the head.
    beyond = [
        np.flatnonzero((bones.heads - pair.centre) @ way > 0.1 * pair.length)
        for pair, way in zip(pairs, (-ahead, ahead))
    ]
    rises = [(bones.heads[each] @ up).mean() if len(each) else 0.0 for each in beyond]
    forks = [max((len(bones.children[bone]) for bone in each), default=0) for each in beyond]
    return vote + 0.3 * float(np.sign(rises[1] - rises[0]) + np.sign(forks[1] - forks[0]))


def knee_and_paw(bones: Bones, line: list[int], floor: float, up: Array, pointing: Array) -> tuple[int, int]:
    """Places in `line`. A knee or an elbow is the joint, a little over half way up, that points along `pointing`."""
    if len(line) < 3:
        raise FootfallError(
            f'The leg that starts at "{bones.names[line[0]]}" has too few bones. It needs two, and a paw.'
        )
    points = bones.heads[line]
    heights, links = points @ up - floor, unit(np.diff(points, axis=0))
    share = heights[1:-1] / heights.max()
    scores = (
        np.clip((links[:-1] - links[1:]) @ pointing, -0.5, 0.5) - ((share - 0.6) / 0.4) ** 2 - 0.3 * links[:-1] @ up
    )
    knee = 1 + int(np.argmax(scores))
    return knee, next((at for at in range(knee + 1, len(line)) if heights[at] < PAW * heights[knee - 1]), len(line) - 1)


def _head(bones: Bones, ahead: list[int], chest: int, outward: Array) -> int:
    """Unless one is named so, it is the bone that branches or carries most, on the chain that goes furthest."""
    ahead = [bone for bone in ahead if bone not in bones.lineage(chest)]
    ahead = [bone for bone in ahead if bones.skin_share(bones.lineage(bone)[1:])] or ahead  # and not a pole target
    if not ahead:
        return MISSING
    if named := [bone for bone in ahead if hints(bones.names[bone]) & {"head", "extra"} == {"head"}]:
        return min(named, key=lambda bone: len(bones.lineage(bone)))
    chain = bones.between(chest, max(ahead, key=lambda bone: bones.heads[bone] @ outward))[:8]
    chain = list(itertools.takewhile(lambda bone: "face" not in hints(bones.names[bone]), chain)) or chain
    most = max(bones.skin_share([bone]) for bone in chain) or 1.0

    def score(bone: int) -> float:
        earlier = chain[: chain.index(bone)]
        forks = len(bones.children[bone]) >= 3 and not any(len(bones.children[each]) >= 3 for each in earlier[2:])
        return (
            -("neck" in hints(bones.names[bone]))
            + bones.skin_share([bone]) / most
            + 0.5 * forks
            + 0.05 * min(len(earlier), 4)
        )

    return max(chain, key=score)
