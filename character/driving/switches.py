"""IK/FK and space switches inside a shot. Each way that the rig is driven is written, so that they all agree."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...keyframes import fcurves
from ...keyframes.fcurves import SAME_FRAME
from ...keyframes.frames import distinct
from ...motion.arrays import Array
from ...motion.errors import FootfallError
from ...retarget.controls.writer import Channels, KeyedChannels
from .. import armature
from ..bone_map import MappedRig
from ..character import Character, no_pins, read_character
from ..evaluator import Frames, RigEvaluator

TRANSFORMS = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")
MOST_SWITCHES = 200  # keys that are looked at


@dataclass(frozen=True, eq=False)
class Mode:
    """One setting of a rig's switches."""

    character: Character
    base: Frames  # on a frame that has it
    since: Array  # (spans, 2): the scene frames on which each span of it starts and stops
    pins: KeyedChannels | None = None

    def holds_on(self, frames: Array) -> Array:
        later = frames[:, None] + SAME_FRAME
        return np.asarray(((later > self.since[:, 0]) & (later < self.since[:, 1])).any(1))

    def meeting(self, pins: KeyedChannels, times: Array, base: Frames) -> "Mode":
        """The trunk meets every key. The limbs meet those that were made in this mode."""
        own = self.holds_on(times[pins.rows])
        limbs = KeyedChannels(pins.rows[own], pins.rig[own], pins.rotations[own], pins.locations[own])
        pins = replace(pins, for_limbs=limbs if own.any() else no_pins(self.base))
        return replace(self, pins=pins, base=_with_own_frames(self.base, base, self.holds_on(times)))


def _with_own_frames(one: Frames, base: Frames, is_own: Array) -> Frames:
    """Where something moves that is not baked: the rig on each frame of this mode, and else on the nearest such."""
    if len(base.world) == 1 or not is_own.any():
        return one
    own = np.flatnonzero(is_own)
    nearest = own[np.interp(np.arange(len(is_own)), own, np.arange(len(own))).round().astype(int)]
    return replace(base, rig=base.rig[nearest])


def find(evaluator: RigEvaluator, mapped: MappedRig, first: Character, start: float, end: float) -> list[Mode]:
    """The modes from `start` to `end`, or none if `first` is the only one."""
    rig, wired = first.rig, first.rig.wiring(mapped.figure.bones)
    curves, posing = fcurves.fcurves(evaluator.object), set().union(*first.controls.of_joint(first.space.figure))
    sliders = {evaluator.object.pose.bones[name].path_from_id("location") for name in _driving(evaluator)}
    sliders -= {evaluator.object.pose.bones[rig.bones.names[bone]].path_from_id("location") for bone in posing}
    keys = [
        fcurves.frames_of(each)
        for (path, _), each in curves.items()
        if not path.endswith(TRANSFORMS) or path in sliders
    ]
    frames = distinct(np.concatenate([[], *keys]))
    frames = distinct(np.clip(frames, start, end))
    if not len(frames) or frames[-1] <= start:
        return []
    frames = np.union1d(frames[:: 1 + len(frames) // MOST_SWITCHES], [start])
    states, found = [], dict[tuple, tuple[Character, Frames]]()
    for frame in frames:
        evaluator.sample(np.array([frame]))
        now = armature.read_rig(evaluator.current(), mapped.bones)
        states.append(now.state(now.wiring(mapped.figure.bones)))
    if set(states) == {rig.state(wired)}:
        return []
    for state in dict.fromkeys(states):
        with suppress(FootfallError):  # part of the way from IK to FK, the limb is right if both are
            found[state] = read_character(evaluator, mapped, frames[states.index(state)])
    frames, states = frames[[each in found for each in states]], [each for each in states if each in found]
    spans = np.column_stack([[-np.inf, *frames[1:]], [*frames[1:], np.inf]])
    return [
        Mode(replace(character, space=first.space), base, spans[[each == state for each in states]])
        for state, (character, base) in found.items()
    ]


def _driving(evaluator: RigEvaluator) -> set[str]:
    """The bones whose place a driver reads, as those of a panel of sliders."""
    animation = evaluator.object.animation_data
    variables = (each for curve in (animation.drivers if animation else ()) for each in curve.driver.variables)
    targets = (each.targets[0] for each in variables if each.type == "TRANSFORMS")
    return {each.bone_target for each in targets if each.bone_target in evaluator.object.pose.bones}


def channels(modes: tuple[Mode, ...], times: Array, base: Frames, write: Callable[[Mode], Channels]) -> Channels:
    """On each frame, a control has the value of the mode that holds then, or else of one that uses it."""
    written, merged = [write(each) for each in modes], Channels()
    for name, own in (("rotations", base.rig.channels.rotations), ("locations", base.rig.channels.positions)):
        table = getattr(merged, name)
        for each in written:
            for bone, values in getattr(each, name).items():
                table.setdefault(bone, np.array(np.broadcast_to(values, (len(times), values.shape[-1]))))
        for mode, each in zip(modes, written):
            controls, rows = mode.character.controls, mode.holds_on(times)
            of_joint = replace(controls, others=()).of_joint(mode.character.space.figure)
            held = {bone: own[:, bone] for joint in controls.held for bone in of_joint[joint] if bone in table}
            for bone, values in (held | getattr(each, name)).items():
                table[bone][rows] = np.broadcast_to(values, table[bone].shape)[rows]
    return merged
