"""Put an animal's capture on the model skeleton, trusting its joints' places over their rotations."""

import numpy as np

from ...motion import contacts, ik, quat
from ...motion.arrays import Array, X, Y, Z, smooth, smoothstep
from ...motion.quadruped import ANIMAL, PAW_HEIGHT
from ...motion.skeleton import Clip
from ...solver.solve import plant_feet

SKELETON = ANIMAL.skeleton
PAWS = [leg.end for leg in ANIMAL.legs]
SCAPULA = 0.35  # of a foreleg's swing, which its shoulder blade takes
CURL = 0.2  # metres of lift that tip a paw by a radian
HABIT = 0.7  # of the head's usual droop on the move, which is taken out
WILDEST = {"neck": 0.7, "head": 0.8, "tail": 1.1, "tail1": 1.3, "tail2": 1.5}  # radians from the trunk


def tidied(clip: Clip) -> Clip:
    """Capture spins wrists, paws, necks and tails about their length. This keeps only where they point."""
    world, positions = clip.poses.rotations.copy(), clip.poses.positions
    chest, facing = SKELETON.index("chest"), quat.yaw(ANIMAL.heading(clip.poses))
    for name, limit in WILDEST.items():
        joint, (trunk, along) = SKELETON.index(name), (0, Y - Z / 2) if "tail" in name else (chest, Z / 2 - Y)
        swing = quat.between(along, quat.rotate(quat.mul(quat.inv(world[:, trunk]), world[:, joint]), along))
        world[:, joint] = quat.mul(
            world[:, trunk], quat.from_rotvec(smooth(ik.at_most(quat.to_rotvec(swing), limit), 1.5))
        )
    moving = contacts.speeds(clip.root) > 1
    for joint in (SKELETON.index(name) for name in ("neck", "head") if moving.any()):
        # One dog's habit of running with its nose down would otherwise be every animal's.
        habit = quat.to_rotvec(quat.mul(quat.inv(facing), world[:, joint]))[moving, 0].mean() * HABIT
        nod = quat.from_axis_angle(quat.rotate(facing, X), -habit * smooth(moving * 1.0, 8.0))
        world[:, joint] = quat.mul(nod, world[:, joint])
    for leg in ANIMAL.legs:
        top, carrier = leg.joints[0], 0 if leg in ANIMAL.legs[:2] else chest
        for joint, child in zip(leg.joints, leg.joints[1:]):
            hanging = quat.rotate(world[:, carrier], SKELETON.offsets[child])
            world[:, joint] = quat.mul(
                quat.between(hanging, positions[:, child] - positions[:, joint]), world[:, carrier]
            )
        if carrier:
            span = quat.rotate(quat.inv(world[:, chest]), positions[:, leg.end] - positions[:, top])
            swing = quat.from_axis_angle(X, SCAPULA * np.arctan2(span[:, 1], -span[:, 2]))
            world[:, SKELETON.parents[top]] = quat.mul(world[:, chest], swing)

    paws, planted = positions[:, PAWS].copy(), _planted(clip)
    for foot in range(len(PAWS)):
        paws[:, foot, 2] -= np.median(paws[planted[:, foot], foot, 2]) - PAW_HEIGHT if planted[:, foot].any() else 0
    lift = np.maximum(paws[..., 2] - PAW_HEIGHT - 0.01, 0) * (1 - smooth(planted * 1.0, 0.7))
    behind = quat.rotate(quat.inv(facing)[:, None], paws - ANIMAL.girdles(positions).repeat(2, 1))[..., 1]
    curl = np.minimum(lift / CURL, 1.2) * smoothstep((behind + 0.35) / 0.4)  # it flattens as it reaches forward
    world[:, PAWS] = quat.mul(facing[:, None], quat.from_axis_angle(X, curl))
    placed = SKELETON.place(world, clip.root)
    for foot, leg in enumerate(ANIMAL.legs):
        ik.reach(world, placed, leg.joints, leg.hinge, paws[:, foot])
    return replanted(Clip.from_world(SKELETON, world, clip.root, np.repeat(planted[..., None], 2, 2) * 1.0))


def _planted(clip: Clip) -> Array:
    paws, travel = clip.poses.positions[:, PAWS], smooth(contacts.speeds(clip.root * [1, 1, 0]), 3.0)[:, None]
    slow = contacts.speeds(paws) < 0.3 + 0.3 * travel
    low = paws[..., 2] < np.percentile(paws[..., 2], 20, axis=0) + 0.045
    return np.column_stack([contacts.tidy(foot, 2, 2) for foot in (slow & low).T])


def replanted(clip: Clip) -> Clip:
    return plant_feet(clip, ANIMAL)
