"""Which joints and which controls belong to the legs, the spine, the arms and the head."""

from .controls import Controls
from .figure import Figure

PARTS = frozenset({"LEGS", "SPINE", "ARMS", "HEAD"})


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
    found |= {bone for joint, solver in controls.ik.items() if joint in own for bone in solver.chain}
    return found | ({controls.carrier} if "LEGS" in parts else set())
