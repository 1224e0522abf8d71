"""Make a tree of the bones that deform the mesh, hung from each other as the body is and not as the rig is wired."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...motion.arrays import Array, dot, norm, unit
from ..bones import Bones
from .limbs import missing_end

SAME_PLACE = 2e-4  # of the rig's size
LOOSE_GAP = 0.35  # of a limb's last bone: how far from its end a loose foot may start
SLANTED = unit(np.array([1.0, 0.71, 0.43]))  # few of a rig's joints are level with each other along this


class _Places:
    """Finds which of some bones have their point at a given place, without comparing every pair."""

    def __init__(self, points: Array, bones: Array, tolerance: float) -> None:
        self.bones = bones[np.argsort(points[bones] @ SLANTED, kind="stable")]
        self.points, self.tolerance = points[self.bones], tolerance
        self.keys = self.points @ SLANTED

    def at(self, point: Array) -> list[int]:
        near = slice(*np.searchsorted(self.keys, point @ SLANTED + np.array([-1, 1]) * self.tolerance))
        return sorted(self.bones[near][norm(self.points[near] - point) <= self.tolerance].tolist())


def flesh(bones: Bones, deforms: Array, is_wired: bool) -> Array:
    """Flags for the bones of the body. On a rig with constraints, mechanism is often left marked as deforming."""
    if bones.skin is None or not is_wired:
        return deforms
    ends, margin = np.stack([bones.heads, bones.tails]), 0.05 * np.ptp([bones.skin.low, bones.skin.high], axis=0).max()
    # Skin that covers only part of the body says nothing of the bones outside it.
    inside = ((ends > bones.skin.low - margin) & (ends < bones.skin.high + margin)).all((0, 2))
    found = deforms & ((bones.skin.weights > 0) | ~inside)
    parents = np.array(bones.parents)
    for order, source, target in ((-1, np.arange(len(bones)), parents), (1, parents, np.arange(len(bones)))):
        for link in np.flatnonzero(parents >= 0)[::order]:
            found[target[link]] |= found[source[link]] and deforms[target[link]]
    return found


def body_tree(bones: Bones, wanted: Array, anchors: tuple[int, ...]) -> tuple[Bones, Array]:
    """The `wanted` bones as a tree of their own, and their numbers in `bones`.

    `anchors` gives the bone that a constraint places each one from, or -1. Other bones are kept only where the wanted
    ones need them to hang together, as under hips that deform nothing.
    """
    parents = _hung(bones, wanted, anchors)
    tree, numbers = _ordered(bones, parents)
    if loose := _loose_ends(tree):
        parents |= {int(numbers[bone]): int(numbers[end]) for bone, end in loose.items()}
        tree, numbers = _ordered(bones, parents)
    return tree, numbers


def _hung(bones: Bones, wanted: Array, anchors: tuple[int, ...]) -> dict[int, int]:
    """Each bone's parent. Above a control rig's deforming bone is mechanism, which stands for the bone it lies on."""
    members, tolerance = np.flatnonzero(wanted).tolist(), SAME_PLACE * float(np.ptp(bones.heads, axis=0).max())
    heads, tails = (_Places(points, np.array(members), tolerance) for points in (bones.heads, bones.tails))
    is_wired = max(anchors) >= 0
    parents: dict[int, int] = {}

    def best(bone: int, options: list[int]) -> int | None:
        """The one with most skin, of those that would make no loop."""
        for option in sorted(options, key=lambda each: -bones.skin_share([each])):
            link, seen = option, {bone}
            while link >= 0 and link not in seen:
                seen.add(link)
                link = parents.get(link, bones.parents[link])
            if link < 0:
                return option
        return None

    def parent_of(bone: int) -> int:
        link, seen, kept = bone, {bone}, -1
        while (link := bones.parents[link] if bones.parents[link] >= 0 else anchors[link]) >= 0 and link not in seen:
            seen.add(link)
            head, tail = bones.heads[link], bones.tails[link]
            options = twins = [link] if wanted[link] else [each for each in heads.at(head) if each in tails.at(tail)]
            if is_wired and not twins:
                options = [each for end in (head, tail) for each in heads.at(end) if bones.parents[each] == link]
            if (found := best(bone, options)) is not None:
                return found
            if kept < 0 and not twins and link in bones.lineage(bone):
                kept = link
                if not is_wired:
                    break
        return kept

    def hang(pending: list[int]) -> None:
        for bone in pending:
            if bone >= 0 and bone not in parents:
                parents[bone] = parent_of(bone)
                pending.append(parents[bone])

    hang(list(members))
    if not is_wired:
        return parents
    # A bone that a constraint places starts where the one before it ends, whatever it is parented to.
    tree, numbers = _ordered(bones, parents)
    places = {bone: place for place, bone in enumerate(numbers.tolist())}
    for bone in (each for each in members if bones.parents[each] < 0 or not wanted[bones.parents[each]]):
        before = tails.at(bones.heads[bone])
        if parents[bone] not in (*before, *heads.at(bones.heads[bone])) and (joined := best(bone, before)) is not None:
            # Some tails run from their tips to the hips, and the body does not hang from those.
            is_top = parents[bone] < 0 or not wanted[parents[bone]]
            is_trunk = is_top and len(tree.subtree(places[bone])) > len(tree) / 2
            if not is_trunk or len(tree.children[places[joined]]) > 1:
                parents[bone] = joined
    needed = {link for bone in members for link in _ancestry(parents, bone)}
    return {bone: parent for bone, parent in parents.items() if bone in needed}


def _ancestry(parents: dict[int, int], bone: int) -> Iterator[int]:
    while bone >= 0:
        yield bone
        bone = parents[bone]


def _ordered(bones: Bones, parents: dict[int, int]) -> tuple[Bones, Array]:
    children: dict[int, list[int]] = {}
    for bone in sorted(parents):
        children.setdefault(parents[bone], []).append(bone)
    order = list(children.get(-1, []))
    for bone in order:
        order.extend(children.get(bone, []))
    place = {-1: -1} | {bone: index for index, bone in enumerate(order)}
    skin = bones.skin and replace(bones.skin, weights=bones.skin.weights[order], centres=bones.skin.centres[order])
    names, tree = tuple(bones.names[bone] for bone in order), tuple(place[parents[bone]] for bone in order)
    return (
        Bones(names, tree, bones.heads[order], bones.tails[order], bones.rotations[order], skin, bones.declared),
        np.array(order, int),
    )


def _loose_ends(tree: Bones) -> dict[int, int]:
    """Hands and feet that hang from the root, from a control or from nothing, each with the limb that it ends."""
    skinned = np.ones(len(tree), bool) if tree.skin is None else tree.skin.weights > 0
    below = np.zeros(len(tree), int)  # how many skinned bones each one carries
    for bone in reversed(range(len(tree))):
        if (parent := tree.parents[bone]) >= 0:
            below[parent] += below[bone] + skinned[bone]
    stumps = []
    for bone in np.flatnonzero(skinned & (below == 0)).tolist():
        parent = tree.parents[bone]
        if parent >= 0 and skinned[parent] and len(tree.lineage(bone)) > 2:
            markers = [tree.heads[child] for child in tree.children[bone]]
            tips = [missing_end(tree, parent, bone), tree.tails[bone], *markers]
            if tree.skin is not None or norm(tree.tails[bone] - tree.heads[bone]) > 0.5 * tree.distance(parent, bone):
                stumps += [(bone, end) for end in tips]
    if not stumps:
        return {}
    owners, ends = np.array([bone for bone, _ in stumps]), np.array([end for _, end in stumps])
    starts = tree.heads[owners]
    found = {}
    for bone in np.flatnonzero(skinned & (below < below.max() / 2)).tolist():
        line = tree.lineage(bone)[:-1]
        # Above a loose bone are only controls, which have no skin, and a root that all of the body hangs from.
        if skinned[line[1:]].any() or (line and skinned[line[0]] and below[line[0]] < below.max() / 2):
            continue
        gaps = norm(ends - tree.heads[bone]) / np.maximum(norm(ends - starts), 1e-9)
        gaps[dot(tree.heads[bone] - starts, ends - starts) <= 0] = np.inf
        nearest = int(gaps.argmin())
        from_root = tree.distance(line[0], bone) if line and below[line[0]] >= below.max() / 2 else np.inf
        is_nearer = norm(ends[nearest] - tree.heads[bone]) < 0.5 * from_root
        if gaps[nearest] < LOOSE_GAP and is_nearer and bone not in tree.lineage(owners[nearest]):
            found[bone] = int(owners[nearest])
    return found
