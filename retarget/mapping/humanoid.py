"""Decide which bone plays which role in a humanoid, from its shape first and its names second. Pass animals on."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Array, Y, Z, cross, dot, norm, reject, unit
from ...motion.body import SIDES
from ...motion.errors import FootfallError
from ..bones import Bones
from . import appendages, quadruped
from .limbs import MISSING, Chain, Pair, carrying_on, pairs
from .name_hints import hints

LIMB_ROLES = ("clavicle", "upper_arm", "forearm", "hand", "thigh", "shin", "foot", "toe")
CREATURE_ROLES = ("hock.L", "hock.R", "tail", "tail_end", "wing.L", "wing.R")
ROLES = ("hips", "chest", "head", *(f"{role}.{side}" for side in SIDES for role in LIMB_ROLES), *CREATURE_ROLES)
REQUIRED = ("hips", *(f"{role}.{side}" for side in SIDES for role in ("upper_arm", "forearm", "thigh", "shin")))
ANIMAL_ROLES = tuple(role for role in ROLES if not role.startswith("toe"))
MAX_BONES = 5_000
CLOSE_CALL = 0.1  # of a score; with another reading this near, the limbs are in doubt


@dataclass(frozen=True)
class Mapping:
    roles: dict[str, str]  # role to bone name; a role that the rig lacks is absent
    doubts: frozenset[str] = frozenset()  # roles that the animator must confirm before anything is baked
    is_animal: bool = False  # its arms are its forelegs

    def corrected(self, chosen: dict[str, str]) -> "Mapping":
        """With the animator's picks. An empty name takes a role away."""
        roles = {role: name for role, name in (self.roles | chosen).items() if name}
        return Mapping(roles, self.doubts - set(chosen), self.is_animal)


def detect(bones: Bones, up: Array = Z, forward: Array = -Y, animals: bool = True) -> Mapping:
    """Map a humanoid or an animal. `up` and `forward` are only what to assume where the bones do not say.

    Without `animals`, a body on all fours or bent double is taken for a person's.
    """
    if len(bones) > MAX_BONES:
        raise FootfallError(f"It has {len(bones)} bones, and the limit is {MAX_BONES}. Remove some from a copy of it.")
    limbs = pairs(bones, most=24)
    if animals and (standing := quadruped.standing_pairs(bones, limbs, up)):
        found, doubts = quadruped.roles(bones, standing, up, forward)
        return Mapping(
            {role: bones.names[bone] for role, bone in found.items() if bone != MISSING}, frozenset(doubts), True
        )
    options = itertools.permutations(limbs, 2)
    ranked = sorted(((_fit(bones, legs, arms, up), legs, arms) for legs, arms in options), key=lambda row: -row[0])
    if not ranked or ranked[0][0] < 0:
        raise FootfallError(
            "No two legs and two arms on one spine were found, nor four legs. Footfall animates bodies with two legs "
            "and two arms or wings, and with four legs: if this is one, pick its bones in the Mapping panel."
        )
    best, legs, arms = ranked[0]
    spine = unit(arms.centre - legs.centre)
    # A person who lies down has a level back too, but does not stand.
    stands = (
        animals and min(dot(unit(bones.heads[leg.root] - _lowest(bones, leg, up)), up) for leg in legs.chains) > 0.6
    )
    upright = up if stands and dot(spine, up) < 0.9 else spine
    hips = _hips(bones, legs, arms)
    head = _head(bones, arms, spine)
    found = {"hips": hips, "chest": _chest(bones, hips, head, arms, spine), "head": head}

    feet = _feet(bones, legs)
    across = unit(bones.heads[legs.chains[0].root] - bones.heads[legs.chains[1].root])
    vote = _first_is_left(bones, legs, feet, unit(cross(across, upright)), forward)
    vote += 2 * float(dot(unit(cross(across, upright)), spine))  # a back that leans, leans forward
    ahead = unit(cross(across, upright)) * np.sign(vote)
    same_order = dot(bones.heads[arms.chains[0].root] - bones.heads[arms.chains[1].root], across) > 0
    for index, side in enumerate(SIDES if vote > 0 else SIDES[::-1]):
        leg, arm, foot = legs.chains[index], arms.chains[index if same_order else 1 - index], feet[index]
        limb = (
            _clavicle(bones, arm),
            arm.root,
            arm.middle,
            MISSING if "worn" in hints(bones.names[arm.end]) else arm.end,
            leg.root,
            leg.middle,
            foot,
            _toe(bones, leg, foot),
        )
        found |= {f"{role}.{side}": bone for role, bone in zip(LIMB_ROLES, limb)}
        if stands:
            found |= {f"{role}.{side}": bone for role, bone in _on_tiptoe(bones, leg, up, ahead).items()}
    if stands:
        found |= appendages.of_biped(bones, found, ahead, up)

    doubts = {f"thigh.{side}" for side in SIDES if abs(vote) < 0.1}
    rivals = [row[1:] for row in ranked if row[0] > best - CLOSE_CALL]
    for pair, rank, roles in ((legs, 0, ("thigh", "shin", "foot")), (arms, 1, ("upper_arm", "forearm", "hand"))):
        is_short = pair is legs and stands and not _reach_the_floor(bones, found, up)
        if is_short or any(_differ(bones, pair, each[rank]) for each in rivals):
            doubts |= {f"{role}.{side}" for role in roles for side in SIDES}
    named = {role: bones.names[found[role]] for role in ROLES if found.get(role, MISSING) != MISSING}
    return Mapping(named, frozenset(doubts & named.keys()))


def _differ(bones: Bones, pair: Pair, other: Pair) -> bool:
    """Whether two readings put a joint in different places. A copy of a limb inside a sleeve does not."""
    joints = [bones.heads[[chain.root, chain.middle]] for chain in pair.chains]
    return any(
        min(norm(bones.heads[[chain.root, chain.middle]] - own).max() for own in joints) > 0.15 * pair.length
        for chain in other.chains
    )


def _lowest(bones: Bones, leg: Chain, up: Array) -> Array:
    return min([leg.tip, *bones.heads[carrying_on(bones, leg.middle)]], key=lambda point: point @ up)


def _reach_the_floor(bones: Bones, found: dict[str, int], up: Array) -> bool:
    """Whether the legs carry the lowest of the skin, or near it."""
    if bones.skin is None:
        return True
    members = [*bones.subtree(found["thigh.L"]), *bones.subtree(found["thigh.R"])]
    skinned = [bone for bone in members if bones.skin.weights[bone]]
    lowest = np.concatenate([bones.heads[members], bones.skin.centres[skinned]]) @ up
    floor = min(bones.skin.low @ up, bones.skin.high @ up)
    return bool(lowest.min() - floor < 0.6 * (bones.heads[found["thigh.L"]] @ up - floor))


def _on_tiptoe(bones: Bones, leg: Chain, up: Array, ahead: Array) -> dict[str, int]:
    """The joints of a leg of three long bones, as a bird's or a satyr's is. Empty for a leg like a person's."""
    line = quadruped.corners(
        bones, [*bones.between(bones.parents[leg.top], leg.middle)[:-1], *carrying_on(bones, leg.middle)]
    )
    if len(line) < 4:
        return {}
    lowest = float((bones.heads[line] @ up).min())
    floor = 0.0 if 0 < lowest < 0.12 * leg.length else lowest
    knee, paw = quadruped.knee_and_paw(bones, line, floor, up, ahead)
    if paw < knee + 2:
        return {}
    heights = bones.heads[line] @ up - floor
    paw = next((at for at in range(knee + 2, paw) if heights[at] < quadruped.FETLOCK * heights[knee - 1]), paw)
    thigh, shin, third = np.diff(bones.heads[[*line[knee - 1 : knee + 2], line[paw]]], axis=0)
    zigzags = dot(unit(shin), ahead) < -0.35 and dot(unit(thigh) - unit(shin), ahead) > 0.4
    if not zigzags or norm(third) < 0.4 * norm(shin) or dot(unit(third), up) > -0.7:
        return {}
    # The toes bend at the ball of the foot. A pastern above that moves with the foot.
    least = 0.08 * norm(bones.heads[line[paw]] - bones.heads[line[knee - 1]])
    toes = (
        bone for bone in carrying_on(bones, line[paw]) if dot(bones.heads[bone] - bones.heads[line[paw]], ahead) > least
    )
    joints = (
        *line[knee - 1 : knee + 2],
        line[paw],
        next((bone for bone in toes if not bones.is_marker(bone)), MISSING),
    )
    return dict(zip(("thigh", "shin", "hock", "foot", "toe"), joints))


def _named(bones: Bones, pair: Pair, hint: str) -> float:
    joints = [bone for chain in pair.chains for bone in (chain.root, chain.middle, chain.end) if bone != MISSING]
    return sum(hint in hints(bones.names[bone]) for bone in joints) / len(joints)


def _fit(bones: Bones, legs: Pair, arms: Pair, up: Array) -> float:
    """How well these two pairs make a body. Below zero, they do not."""
    trunk = arms.centre - legs.centre
    fork = bones.common_ancestor(legs.parent, arms.parent)
    tops = [chain.top for pair in (legs, arms) for chain in pair.chains]
    nested = any(a in bones.lineage(b) for a, b in itertools.permutations(tops, 2))
    if nested or fork < 0 or norm(trunk) < 0.15 * legs.length:
        return -math.inf
    spine = unit(trunk)
    score = legs.score + arms.score + 0.4 * float(dot(spine, up))
    score += sum(min(math.log(pair.length / norm(trunk)), 0.1) for pair in (legs, arms))
    score += sum(0.5 * float(dot(unit(bones.heads[leg.root] - leg.tip), spine)) for leg in legs.chains)
    # Legs end at the bottom of the body, and a skirt above it.
    score += 0.25 - 0.5 * min(float(legs.chains[0].tip @ spine - (bones.heads @ spine).min()) / legs.length, 0.5)
    score += 0.8 * (len(bones.lineage(arms.parent)) > len(bones.lineage(legs.parent)))
    score += 1.0 * (_head(bones, arms, spine) != MISSING)
    # Long hair and ears hang from the head, so they would leave the true arms lower down the spine.
    score -= 0.5 * max(0.0, math.log(norm(trunk) / legs.length / 0.6))
    across = [unit(bones.heads[pair.chains[0].root] - bones.heads[pair.chains[1].root]) for pair in (legs, arms)]
    score -= 3 * (1 - abs(float(dot(*across)))) ** 2
    for pair, right, wrong in ((legs, "leg", "arm"), (arms, "arm", "leg")):
        score += 0.6 * (_named(bones, pair, right) - _named(bones, pair, wrong))
    return score


def _hips(bones: Bones, legs: Pair, arms: Pair) -> int:
    """The bone that carries both the legs and the trunk."""
    hips = bones.common_ancestor(legs.parent, arms.parent)
    # A 3ds Max Biped hangs its thighs from the first spine bone, above the real pelvis.
    parent = bones.parents[hips]
    if parent >= 0 and norm(bones.heads[parent] - legs.centre) < 0.3 * norm(bones.heads[hips] - legs.centre):
        return parent
    return hips


def _head(bones: Bones, arms: Pair, spine: Array) -> int:
    shoulders = [bones.heads[chain.root] for chain in arms.chains]
    across, width = unit(shoulders[0] - shoulders[1]), float(norm(shoulders[0] - shoulders[1]))
    heights = (bones.heads - arms.centre) @ spine
    central = np.abs((bones.heads - arms.centre) @ across) < 0.3 * width + 1e-9
    arm_bones = {bone for chain in arms.chains for bone in bones.lineage(chain.top)}

    def higher(bone: int) -> list[int]:
        children = [child for child in bones.children[bone] if child not in arm_bones and central[child]]
        rising = [child for child in children if heights[bones.subtree(child)].max() > -0.1 * arms.length]
        return sorted(
            rising,
            key=lambda child: (-round(bones.skin_share(bones.subtree(child)), 2), -heights[bones.subtree(child)].max()),
        )

    chain = next((found[:1] for bone in bones.lineage(arms.parent)[:-3:-1] if (found := higher(bone))), [])
    while chain and len(chain) < 6 and len(bones.children[chain[-1]]) < 3 and (found := higher(chain[-1])):
        chain.append(found[0])
    if not chain:
        return MISSING
    steps = [bones.distance(a, b) for a, b in zip([bones.parents[chain[0]], *chain], chain)]
    ends_in_marker = len(chain) > 2 and not bones.children[chain[-1]] and steps[-1] > 1.4 * steps[-2]
    most_skin = max(bones.skin_share([bone]) for bone in chain) or 1.0

    def score(bone: int) -> float:
        # A head and the hub of its face bones may be two bones at one place. The first is the head.
        here = [each for each in chain[chain.index(bone) :] if bones.distance(bone, each) < 0.002 * arms.length]
        named = hints(bones.names[bone])
        return (
            0.5 * (chain[-2 if ends_in_marker else -1] in here)
            + 1.2 * bones.skin_share([bone]) / most_skin
            + 0.6 * any(len(bones.children[each]) >= 2 and each != chain[0] for each in here)
            + 0.7 * ("head" in named and "extra" not in named)
        )

    return max(chain, key=score)


def _chest(bones: Bones, hips: int, head: int, arms: Pair, spine: Array) -> int:
    """The top of the spine. The arms hang from it, except on rigs that hang them from the neck."""
    chest = arms.parent if head == MISSING else bones.common_ancestor(arms.parent, head)
    line = bones.between(hips, chest)
    if not line:
        return MISSING
    above_shoulders = dot(bones.heads[chest] - arms.centre, spine) > 0.02 * arms.length
    carries_head = head != MISSING and bones.parents[head] == chest
    return (
        line[-2]
        if len(line) > 1 and carries_head and (above_shoulders or "neck" in hints(bones.names[chest]))
        else chest
    )


def _clavicle(bones: Bones, arm: Chain) -> int:
    line = bones.between(bones.parents[arm.top], arm.root)[:-1]
    return next((bone for bone in reversed(line) if bones.distance(bone, arm.root) > 0.15 * arm.lengths[0]), MISSING)


def _feet(bones: Bones, legs: Pair) -> list[int]:
    """Each leg's foot. Where a leg stops at the shin, the foot may hang from the root or from a control."""
    taken = {bone for leg in legs.chains for bone in (*bones.lineage(leg.middle), *bones.subtree(leg.top))}
    loose = [bone for bone in range(len(bones)) if bone not in taken]
    feet = []
    for leg in legs.chains:
        near = [bone for bone in loose if norm(bones.heads[bone] - leg.tip) < 0.35 * leg.length]
        skinned = [bone for bone in near if bones.skin_share([bone])]
        nearest = min(skinned or near, key=lambda bone: norm(bones.heads[bone] - leg.tip), default=MISSING)
        feet.append(leg.end if leg.end != MISSING else nearest)
    return feet if feet[0] != feet[1] else [MISSING, MISSING]


def _toe(bones: Bones, leg: Chain, foot: int) -> int:
    if foot == MISSING:
        return MISSING
    toe = next((bone for bone in bones.main_chain(foot) if bones.distance(foot, bone) > 0.08 * leg.length), MISSING)
    is_marker = toe != MISSING and bones.skin is not None and not bones.skin_share(bones.subtree(toe))
    return MISSING if is_marker else toe


def _first_is_left(bones: Bones, legs: Pair, feet: list[int], ahead: Array, forward: Array) -> float:
    """Evidence that the body faces `ahead`, which makes its first leg the left. Below zero, it is the right."""
    vote = 0.2 * float(dot(ahead, forward))
    for leg, foot, side in zip(legs.chains, feet, ("left", "right")):
        last = foot if foot != MISSING else leg.middle
        knee = reject(bones.heads[leg.middle] - bones.heads[leg.root], unit(leg.tip - bones.heads[leg.root]))
        toe, whole_foot = bones.main_chain(last)[-1], bones.subtree(last)
        cues = [(knee, 0.03, 0.4), (bones.tails[toe] - bones.heads[toe], 0.1, 0.3)]
        cues.append((bones.heads[toe] - bones.heads[last], 0.1, 1.0))
        if bones.skin is not None and bones.skin_share(whole_foot):
            middle = np.average(bones.skin.centres[whole_foot], 0, bones.skin.weights[whole_foot])
            cues.append((middle - bones.heads[last], 0.04, 0.8))
        vote += sum(weight * float(np.clip(dot(cue, ahead) / (size * leg.length), -1, 1)) for cue, size, weight in cues)
        named = hints(bones.names[leg.root]) & {"left", "right"}
        vote += 0.3 * ((side in named) - bool(named - {side}))
    return vote
