"""Which joints and which controls belong to the legs, the spine, the arms and the head."""

from dataclasses import replace

from ...motion import ik
from ...motion.arrays import norm
from ...motion.skeleton import Clip
from ..figure import Figure
from .discover import Controls

PARTS = frozenset({"LEGS", "SPINE", "ARMS", "HEAD"})
FINGERS = "FINGERS"  # a part that is written after the body, and only where the animator has left it alone


def joints(figure: Figure, parts: frozenset[str]) -> set[int]:
    """The hips go with the legs, as all four of an animal's limbs do. Its tail goes with the spine."""
    owners = ["LEGS" if figure.body.is_animal or name == "pelvis" else "ARMS" for name in figure.skeleton.names]
    for part, members in (
        ("SPINE", [joint for joint, _ in (*figure.spine, *figure.tail)]),
        ("HEAD", [joint for joint, _ in figure.neck[1:]]),
        ("LEGS", [0, *(joint for leg in figure.body.legs for joint in (*leg.joints, leg.toe or 0))]),
    ):
        for joint in members:
            owners[joint] = part
    return {joint for joint, part in enumerate(owners) if part in parts}


def bones(figure: Figure, controls: Controls, parts: frozenset[str]) -> set[int]:
    """All that the writer may key for these parts."""
    own, of_joint = joints(figure, parts), controls.of_joint(figure)
    found = {bone for joint in own for bone in of_joint[joint]}
    found |= {
        bone for joint, solver in controls.ik.items() if joint in own and solver.is_keyable for bone in solver.chain
    }
    return found | ({controls.carrier} if "LEGS" in parts else set())


def with_feet_of(generated: Clip, clip: Clip, figure: Figure) -> Clip:
    """`clip`, with its feet where they are in `generated`. A kept spine carries off any leg that hangs from it."""
    legs, wanted = figure.body.legs, generated.poses
    tops = [leg.joints[0] for leg in legs]
    miss = wanted.positions[:, tops] - clip.poses.positions[:, tops]
    if norm(miss).max() < 1e-6:
        return clip
    shift = miss.mean(1)
    shift[:, 2] = miss[..., 2].min(1)  # so that the leg that was lifted most still reaches the ground
    clip = replace(clip, root=clip.root + shift)
    world, chosen = clip.poses.rotations.copy(), sorted(joints(figure, frozenset({"LEGS"})) - {0})
    world[:, chosen] = wanted.rotations[:, chosen]
    positions = clip.with_world(world, clip.root).poses.positions
    for leg in legs:
        ik.reach(world, positions, leg.joints, leg.hinge, wanted.positions[:, leg.end])
    return clip.with_world(world, clip.root)
