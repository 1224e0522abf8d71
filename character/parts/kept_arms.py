"""Arms in IK that a job is to leave alone. Their hands are keyed in the world, so they must be taken along."""

from dataclasses import dataclass, replace

import numpy as np

from ...keyframes.recipe import OutputSettings
from ...motion.arrays import Array, norm
from ...motion.skeleton import Clip
from ...retarget.controls.writer import Channels
from ..character import Character
from ..evaluator import Frames

LEFT_BEHIND = 0.2  # standard metres that the shoulders may stray before the hands go with them


@dataclass(frozen=True, eq=False)
class KeptArms:
    character: Character
    shown: Frames  # the rig on each frame of the shot, as the animator sees it
    keys: dict[int, Array]  # the scene frames of the keys on each of their controls

    @property
    def joints(self) -> list[int]:
        return joints(self.character)

    def carried(self, clip: Clip) -> Clip | None:
        """The clip with these arms posed on its shoulders as they were on the old. None if the body has stayed."""
        own, tops = self.character.space.read(self.shown), self.joints[::3]
        if norm(clip.poses.positions[:, tops] - own.poses.positions[:, tops]).max() < LEFT_BEHIND:
            return None
        rotations = clip.rotations.copy()
        rotations[:, self.joints] = own.rotations[:, self.joints]
        return replace(clip, rotations=rotations)

    def unchanged(self, base: Frames) -> Channels:
        """What gives back the keys of an earlier bake, where those were taken off these controls."""
        shown, left = self.shown.rig.channels, base.rig.channels
        pairs = (shown.rotations, left.rotations), (shown.positions, left.positions)
        rotations, locations = (
            {bone: was[:, bone] for bone in self.keys if np.abs(was - now)[:, bone].max() > 1e-5} for was, now in pairs
        )
        return Channels(rotations, locations)


def joints(character: Character) -> list[int]:
    """Those of the arms whose IK controls are Footfall's to move."""
    controls = character.controls
    arms = (each for each in character.space.figure.body.arms if each.end not in controls.held)
    return [joint for arm in arms if arm.joints[0] in controls.ik for joint in arm.joints]


def controls(character: Character, delivery: OutputSettings) -> set[int]:
    """Those of such arms, if the legs are to be generated and the arms are not."""
    if "LEGS" not in delivery.parts or "ARMS" in delivery.parts:
        return set()
    of_joint = character.controls.of_joint(character.space.figure)
    return {bone for joint in joints(character) for bone in of_joint[joint]}
