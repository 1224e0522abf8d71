"""A Shot is a range of a rig's frames that is ready to be generated: what to bake, and what the bake must meet."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np

from ..keyframes import bake
from ..keyframes.fcurves import AUTO, AUTO_CLAMPED, SAME_FRAME
from ..keyframes.frames import among
from ..keyframes.recipe import OutputSettings
from ..keyframes.splice import Shape
from ..motion import quat
from ..motion.arrays import Array, spline
from ..motion.hands import grips
from ..motion.skeleton import Clip, Poses
from ..pipeline import Result
from ..retarget.controls import key_reduction, parts
from ..retarget.controls.correction import Correction
from ..retarget.controls.key_reduction import Property
from ..retarget.controls.writer import Channels, KeyedChannels
from ..solver import projection
from ..solver.residuals import Miss
from . import root_motion
from .character import Character
from .driving import switches
from .driving.switches import Mode
from .evaluator import Frames
from .key_poses import TimingMarks
from .parts import eyes
from .parts.hands import Hands
from .parts.kept_arms import KeptArms

OBJECT_SHARE = 0.08  # of the key tolerance, for an object that carries the travel
FINGER_LEVER = 0.4  # standard metres that a fingertip moves for a unit of error in each of its quaternions
FINGER_SHARE = 0.6  # of the key tolerance, since the hand's own error adds to a finger's


@dataclass(frozen=True, eq=False)
class SolvedChannels:
    result: Result
    channels: Channels
    goal: Poses  # what the channels are meant to give
    skipped: set[int]  # the joints that they do not move
    footprints: list[dict[str, Any]]
    delivered: Channels  # with the root motion that was asked for
    carriage: Array | None  # the object's matrices, if it travels
    kept: dict[Property, Array] | None  # the frames to key, unless that is all
    notes: list[str] = field(default_factory=list)  # for the animator
    props: dict[str, Array] = field(default_factory=dict)  # (times, 4, 4): how each is moved, in the motion space
    scales: dict[int, Array] = field(default_factory=dict)  # (times, 3) by bone, which only a new action keys
    empties: dict[str, Array] = field(default_factory=dict)  # as in Channels, with the root motion


@dataclass(frozen=True, eq=False)
class Shot:
    character: Character
    times: Array  # the scene frames to bake
    model_times: Array  # the same, among the result's frames
    base: Frames  # one frame, or all if something that is not baked moves
    pins: KeyedChannels
    delivery: OutputSettings = OutputSettings()
    soft: Array = field(default_factory=lambda: np.zeros(0))  # the scene frames of keys that are only guides
    marks: TimingMarks = field(default_factory=TimingMarks)
    hands: Hands | None = None  # if any fingers are to be written
    eyes: tuple[int, ...] = ()  # the bones that a gaze turns
    correction: Correction | None = None  # for a rig that the writer cannot follow exactly
    modes: tuple[Mode, ...] = ()  # if a switch is thrown inside the range
    kept_arms: KeptArms | None = None
    beside: Callable[["Shot", SolvedChannels], SolvedChannels] | None = None  # adds the bones that are not the body's

    def rows_of(self, frames: Array) -> Array:
        """The nearest model frames to those of these scene frames that are in the shot."""
        inside = frames[(frames > self.times[0] - SAME_FRAME) & (frames < self.times[-1] + SAME_FRAME)]
        return np.interp(inside, self.times, self.model_times).round().astype(int)

    def make(self, result: Result, skipped: tuple[int, ...] = ()) -> SolvedChannels:
        """Touches no Blender data."""
        character, delivery, figure = self.character, self.delivery, self.character.space.figure
        clip, notes = character.resampled(result, self.model_times), [*result.notes, *map(self._worded, result.misses)]
        left = set(range(len(figure.bones))) - parts.joints(figure, frozenset(delivery.parts))
        if left:
            clip = self._keeping(clip, sorted(left))
        if self.kept_arms and (carried := self.kept_arms.carried(clip)):
            clip, left = carried, left - set(self.kept_arms.joints)
        held, left = projection.holds(figure.body, result.proxies, self.model_times), left | set(skipped)
        channels, goal = character.channels(clip, self.base, self.pins, left, held, self.times, self.correction)
        if self.modes:

            def write(mode: Mode) -> Channels:
                return mode.character.channels(
                    clip, mode.base, mode.pins or self.pins, left, held, None, self.correction
                )[0]

            channels = replace(switches.channels(self.modes, self.times, self.base, write), empties=channels.empties)
        if self.kept_arms and left >= set(self.kept_arms.joints):
            own = self.kept_arms.unchanged(self.base)
            channels = replace(
                channels, rotations=channels.rotations | own.rotations, locations=channels.locations | own.locations
            )
        notes += [self._worded(replace(each, frame=self.model_times[each.frame])) for each in channels.misses]
        delivered, carriage, shown = channels, None, goal
        if delivery.root_motion != "HIPS":
            course = root_motion.track(result, figure.body, character.space.facing, delivery)
            course = spline(np.arange(len(course)), course, self.model_times)
            delivered, carriage = root_motion.separate(character, self.base, channels, course, delivery.root_motion)
            if carriage is not None or delivery.root_motion == "IN_PLACE":
                back = quat.yaw(-course[:, 3])
                shown = character.space.goal(clip.moved(back, -quat.rotate(back, course[:, :3])), self.base.world[:1])
        stands = delivery.root_motion != "IN_PLACE" and "LEGS" in delivery.parts
        footprints = character.footprints(result, self.model_times, self.times) if stands else []
        kept = self._kept(delivered, shown, result, carriage is not None)
        small = eyes.channels(character, list(self.eyes), result, self.model_times)
        small |= self.hands.channels(result, self.model_times, delivery.loop) if self.hands else {}
        props = self._props(result, clip)
        made = SolvedChannels(result, channels, goal, left, footprints, delivered, carriage, kept, notes, props)
        made = replace(made, empties=character.empties_for(shown, left | character.controls.held))
        made = self.with_rotations(made, small)
        return self.beside(self, made) if self.beside else made

    def with_rotations(self, made: SolvedChannels, rotations: dict[int, Array]) -> SolvedChannels:
        """With those of bones outside the body: fingers, eyes and loose chains."""
        delivered = Channels(made.delivered.rotations | rotations, made.delivered.locations)
        return replace(
            made, delivered=delivered, kept=made.kept and made.kept | self._kept_on_fingers(rotations, made.kept)
        )

    def _props(self, result: Result, clip: Clip) -> dict[str, Array]:
        found: dict[str, Array] = {}
        body, request = self.character.space.figure.body, result.request
        moves = [
            (each.prop, grips.carried(each, body, clip.poses, self.model_times)) for each in request.grips if each.prop
        ]
        for name, move in (*moves, *((each.prop, grips.swung(each, self.model_times)) for each in request.swings)):
            found[name] = move @ found.get(name, np.eye(4))
        return found

    def _worded(self, miss: Miss) -> str:
        frame = np.interp(miss.frame, self.model_times, self.times)
        size = f"{1000 * miss.distance:.0f} mm" if miss.distance < 0.0195 else f"{100 * miss.distance:.0f} cm"
        fault = f"{miss.subject} {'are' if miss.subject.endswith('hips') else 'is'} {miss.problem}"
        return f"{fault} by {size} on frame {frame:.0f}, scaled to a person. {miss.remedy}"

    def _keeping(self, clip: Clip, joints: list[int]) -> Clip:
        """The clip with these joints as the rig already has them."""
        own, rotations, figure = (
            self.character.space.read(self.base),
            clip.rotations.copy(),
            self.character.space.figure,
        )
        rotations[:, joints] = own.rotations[:, joints]
        root = np.broadcast_to(own.root, clip.root.shape) if 0 in joints else clip.root
        generated, clip = clip, replace(clip, rotations=rotations, root=root)
        if 0 not in joints:
            clip = parts.with_feet_of(generated, clip, figure)
        return clip

    @property
    def _tolerance(self) -> float:
        """In standard metres. A small character is held to its own scale."""
        return self.delivery.key_tolerance * min(1 / (self.character.unit * self.character.space.metre), 1)

    def _kept(self, channels: Channels, goal: Poses, result: Result, is_carried: bool) -> dict[Property, Array] | None:
        character, delivery, pins = self.character, self.delivery, self.pins
        if delivery.step == 1 and (not delivery.key_tolerance or len(self.times) < 3):
            return None
        rotations, locations = (
            {bone: np.broadcast_to(values, (len(self.times), values.shape[-1])) for bone, values in each.items()}
            for each in (channels.rotations, channels.locations)
        )
        whole = Channels(rotations, locations)
        keyed = {(bone, True): pins.rows[pins.rotations[:, bone]] for bone in whole.rotations}
        keyed |= {(bone, False): pins.rows[pins.locations[:, bone]] for bone in whole.locations}
        if delivery.step > 1:
            return dict.fromkeys(keyed, _on_steps(self.times, np.concatenate([[0], *keyed.values()]), delivery.step))
        planted = np.zeros((len(self.times), len(character.space.figure.body.legs)), bool)
        for each in result.footprints:
            planted[(self.model_times > each.start - 1) & (self.model_times < each.stop), each.foot] = True
        playback = key_reduction.Playback(
            character.rig, character.space.figure, character.controls, self.base.rig, whole, goal
        )
        tolerance = self._tolerance * (1 - 2 * OBJECT_SHARE * is_carried)
        times = self.times * np.ptp(self.model_times) / np.ptp(self.times)
        return key_reduction.thin(playback, character.rotation_modes, times, keyed, planted, tolerance)

    def _kept_on_fingers(self, fingers: dict[int, Array], kept: dict[Property, Array]) -> dict[Property, Array]:
        if self.delivery.step > 1 or not fingers:
            return {(bone, True): next(iter(kept.values())) for bone in fingers}
        values, ends = (
            np.array([quat.unroll(each) for each in fingers.values()]),
            np.isin(self.times, self.times[[0, -1]]),
        )
        levers = np.full(len(values), FINGER_LEVER / (FINGER_SHARE * self._tolerance))
        flags = key_reduction.alone(self.times, values, levers, np.tile(ends, (len(values), 1)))
        return {(bone, True): own for bone, own in zip(fingers, flags)}

    def keying(self, obj: bpy.types.Object, made: SolvedChannels) -> bake.Keying:
        written, stepped = bake.properties(obj, self.character.rig, made.delivered), self.delivery.step > 1
        order = [
            *((bone, False) for bone in made.delivered.locations),
            *((bone, True) for bone in made.delivered.rotations),
        ]
        kept = made.kept and [made.kept[each] for each in order]
        if made.carriage is not None:
            written += root_motion.on_object(obj, made.carriage, self.base.parent)
            if kept:
                kept += [kept[0] if stepped else self._kept_on_object(made.carriage)] * 2
        # Clamping flattens some of a leg's curves and not others, which moves a planted foot between distant frames.
        sparse = np.ptp(self.model_times) > 1.05 * np.ptp(self.times)
        shapes = [Shape(each, stepped) for each in kept] if kept else None
        return bake.Keying(
            self.times, written, AUTO if sparse else AUTO_CLAMPED, shapes, self.soft, self._yielding(obj)
        )

    def _yielding(self, obj: bpy.types.Object) -> dict[str, Array]:
        """The keys of kept IK arms give way as the hands travel, except on whole key poses."""
        found, whole = {}, self.times[self.pins.rows[self.pins.rotations.all(1)]]
        for bone, frames in self.kept_arms.keys.items() if self.kept_arms else ():
            inside = (frames > self.times[0] - SAME_FRAME) & (frames < self.times[-1] + SAME_FRAME)
            found[obj.pose.bones[self.character.rig.bones.names[bone]].path_from_id()] = frames[
                inside & ~among(frames, whole)
            ]
        return found

    def _kept_on_object(self, matrices: Array) -> Array:
        space, ends = self.character.space, np.isin(self.times, self.times[[0, -1]])
        values = np.hstack([matrices[:, :3, 3] / space.metre, matrices[:, :2, :3].reshape(-1, 6) / space.object_scale])
        return key_reduction.alone(
            self.times, values[None], np.array([1 / (OBJECT_SHARE * self._tolerance)]), ends[None]
        )[0]


def _on_steps(times: Array, keyed: Array, step: int) -> Array:
    """Every so many frames, counting again from each key pose."""
    keyed = np.unique(np.append(keyed, len(times) - 1)).astype(int)
    since = times - np.floor(times[keyed[np.searchsorted(keyed, np.arange(len(times)), "right") - 1]])
    return (since % step == 0) | np.isin(np.arange(len(times)), keyed)
