"""Find the bones of a rig's hair, ears, tail and cloth, and work out their channels as they swing."""

import re

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Y, norm, spline, unit
from ...motion.path import Ground
from ...motion.skeleton import Poses
from ...motion.volume import DIRECTIONS
from ...retarget.controls.evaluate import PosedRig
from ...retarget.controls.writer import Channels
from ...solver import chains
from ..character import Character
from ..evaluator import Frames

LOOSE = set(
    "hair ponytail pigtail twintail braid bang bangs ahoge tail ear ears antenna skirt dress coat cape cloak cloth "
    "scarf ribbon sleeve tie strap tentacle".split()
)
RIGID = set(
    "weapon sword gun shield bow staff prop bag backpack wing horn eye eyelid lid brow jaw lip tongue teeth nose cheek "
    "chin face forehead temple breast twist roll ik pole target end neck head spine shoulder clavicle arm leg "
    "mouth beak snout stomach belly ribcage".split()
)
STICKS_OUT = 0.06  # standard metres from the body, for a chain whose name says nothing
SHORTEST = 0.01


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _body_at_rest(character: Character) -> Poses:
    figure, bones = character.space.figure, character.rig.bones
    return figure.read(Poses(bones.rotations[None], bones.heads[None])).poses


def _outside(character: Character, points: Array) -> float:
    """The furthest that any of these points of the rest pose is from the body's solid parts."""
    poses, figure = _body_at_rest(character), character.space.figure
    gaps = [
        (
            quat.rotate(
                quat.inv(poses.rotations[0, each.joint]), points / figure.scale - poses.positions[0, each.joint]
            )
            @ DIRECTIONS.T
            - each.planes
        ).max(1)
        for each in figure.body.volume
        if not each.loose
    ]
    return float(np.min(gaps, 0).max()) if gaps else 0.0


def _is_in_front(character: Character, chain: list[int]) -> bool:
    """A chain that runs forwards is likelier to be a jaw than hair."""
    way = unit(np.diff(character.rig.bones.heads[[chain[0], chain[-1]]], axis=0)[0])
    return bool(way @ quat.rotate(character.space.figure.facing, -Y) > 0.5)


def find(character: Character) -> list[int]:
    """Bones that the animator could turn, that move some skin, and that hang from the body. Parents come first.

    A chain is known by its name, or else by having several bones that stick out from the trunk or the head.
    """
    rig, figure = character.rig, character.space.figure
    bones, body = rig.bones, {int(bone): joint for joint, bone in enumerate(figure.bones) if bone >= 0}
    moves_body = {source for bone in body for source in rig.sources(bone)}
    moves_skin = {source for bone in np.flatnonzero(rig.deforms).tolist() for source in rig.sources(bone)}
    trunk = {int(figure.bones[joint]) for joint, _ in (*figure.spine, *figure.neck)}
    free = {
        bone
        for bone in moves_skin - moves_body
        if rig.free_axes[bone].all() and not rig.constraints[bone] and (rig.shaped[bone] or rig.deforms[bone])
    }
    free -= {bone for own in rig.constraints for each in own for bone in each.chain}
    found: set[int] = set()
    for root in sorted(free):
        if root in found or not body.keys() & rig.sources(root):
            continue
        chain = [each for each in bones.subtree(root) if each in free and not _words(bones.names[each]) & {"end"}]
        if root not in chain:
            continue
        words = set().union(*(_words(bones.names[each]) for each in chain))
        if _words(bones.names[root]) & LOOSE or (
            len(chain) > 1
            and bones.parents[root] in trunk
            and not words & RIGID
            and not any(len(bones.children[each]) > 2 for each in chain)
            and not _is_in_front(character, chain)
            and _outside(character, bones.heads[chain]) > STICKS_OUT
        ):
            found |= set(chain)
    return sorted(found)


def _tips(character: Character, links: list[int]) -> Array:
    """In each bone's own frame. Importers make up tails, so a bone ends at its child, or carries on as its parent."""
    bones, ways = character.rig.bones, dict[int, Array]()
    for bone in links:
        own, children = bones.tails[bone] - bones.heads[bone], bones.children[bone]
        onward = bones.heads[children].mean(0) - bones.heads[bone] if children else 0 * own
        before = ways.get(bones.parents[bone], own)
        is_sane = own @ before > 0.3 * norm(own) * norm(before) and norm(own) < 3 * norm(before)
        ways[bone] = onward if norm(onward) > SHORTEST * character.space.figure.scale else own if is_sane else before
    return quat.rotate(quat.inv(bones.rotations[links]), np.array(list(ways.values()))) / character.space.figure.scale


def channels(
    character: Character,
    links: list[int],
    base: Frames,
    written: Channels,
    poses: Poses,
    times: Array,
    ground: Ground | None,
    amounts: Array,
    loops: bool,
) -> dict[int, Array]:
    """Each link's rotation on the model `times`, for which `base` and `written` have rows.

    `poses`, the body's, and `amounts` have one for each model frame.
    """
    rig, figure, posing = character.rig, character.space.figure, PosedRig(character.rig, base.rig)
    posing.rotations, posing.locations, placed = (
        dict(written.rotations),
        dict(written.locations),
        character.space.placed(base.world),
    )
    places = [placed.carry(posing.place(bone)) for bone in links]
    turns, heads = (
        np.stack([np.broadcast_to(each[part], (len(times), size)) for each in places], 1)
        for part, size in enumerate((4, 3))
    )
    frames = np.arange(len(poses))
    stiff = Poses(unit(spline(times, quat.unroll(turns), frames)), spline(times, heads, frames) / figure.scale)
    parents = [next((links.index(each) for each in rig.sources(bone)[1:] if each in links), -1) for bone in links]
    rest = Poses(rig.bones.rotations[None, links], rig.bones.heads[None, links] / figure.scale)
    parents = [each if each < link else -1 for link, each in enumerate(parents)]
    own = chains.Chains(np.array(parents), _tips(character, links), rest, _body_at_rest(character))
    swung = chains.swung(own, stiff, figure.body, poses, ground, amounts, loops)
    changes = unit(spline(frames, quat.unroll(quat.mul(swung, quat.inv(stiff.rotations))), times))
    for link, bone in enumerate(links):
        wanted = quat.mul(quat.inv(placed.rotation), quat.mul(changes[:, link], turns[:, link]))
        posing.set_rotation(bone, posing.rotation_for(bone, wanted))
    return {bone: posing.rotations[bone] for bone in links}
