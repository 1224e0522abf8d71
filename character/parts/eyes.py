"""Find a rig's eye bones, and turn them to what the character looks at."""

import re

import numpy as np

from ...motion import quat
from ...motion.arrays import Array
from ...pipeline import Result
from ...solver import gaze
from ..character import Character
from ..key_poses import KeyedFrames

EYE = re.compile(r"(?:^|[^a-z]|left|right|[lr])eye(?:ball)?(?:$|[^a-z]|left|right|[lr](?:$|[^a-z]))", re.IGNORECASE)


def find(character: Character, keyed: KeyedFrames) -> list[int]:
    """The pair of bones under the head that are named as eyes, unless keys or constraints turn them."""
    figure, bones = character.space.figure, character.rig.bones
    named = [bone for bone in bones.subtree(int(figure.bones[figure.neck[-1][0]])) if EYE.search(bones.names[bone])]
    eyes = [bone for bone in named if bones.parents[bone] not in named]
    is_free = not any(character.rig.constraints[bone] or bone in keyed.rotations for bone in eyes)
    return eyes if len(eyes) == 2 and is_free else []


def channels(character: Character, eyes: list[int], result: Result, model_times: Array) -> dict[int, Array]:
    if not (eyes and result.request.gazes):
        return {}
    figure, rest, head = character.space.figure, character.rig.bones.rotations, character.space.figure.neck[-1][0]
    turns = gaze.eyes(result.clip.poses, figure.body, result.request)
    turns = quat.interpolate(np.arange(len(turns)), turns, model_times)
    in_eyes = quat.mul(quat.inv(rest[eyes]), quat.mul(rest[figure.bones[head]], quat.inv(figure.align[head])))
    return {bone: quat.mul(quat.mul(axes, turns), quat.inv(axes)) for bone, axes in zip(eyes, in_eyes)}
