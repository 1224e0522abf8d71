"""Read a rig's key poses from a stand-in, and lay out the Shot that is to meet them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..keyframes import fcurves
from ..keyframes.fcurves import SAME_FRAME
from ..keyframes.frames import among, distinct
from ..keyframes.recipe import OutputSettings
from ..motion import quat
from ..motion.arrays import Array
from ..motion.constraints import Proxy
from ..motion.request import Keys
from ..motion.skeleton import Poses
from ..retarget.controls import parts
from ..retarget.controls.writer import KeyedChannels
from . import key_poses, winding
from .bone_map import MappedRig
from .character import keyed_empties, no_pins, read_character
from .driving import switches
from .evaluator import Frames, RigEvaluator
from .key_poses import KeyPoses
from .parts import eyes, hands, kept_arms
from .parts.kept_arms import KeptArms
from .shot import Shot

HELD_BETWEEN = 20  # model frames; a hand or foot goes straight from one IK key to another that is this near


class ShotReader:
    """Reads a stand-in whose earlier bake has been undone. `span` is the shot's range, or near it.

    `shown` samples the rig with that bake still on it.
    """

    def __init__(
        self,
        evaluator: RigEvaluator,
        mapped: MappedRig,
        span: tuple[float, float],
        delivery: OutputSettings,
        shown: Callable[[Array], Frames] | None = None,
    ) -> None:
        self.evaluator, self.mapped, self.delivery, self.shown = evaluator, mapped, delivery, shown
        self.keyed = key_poses.keyed_frames(evaluator.object, mapped.bones.names)
        every_key = self.keyed.of({*self.keyed.rotations, *self.keyed.locations})
        frame = span[0] if np.isfinite(span[0]) else every_key[0] if len(every_key) else 0
        self.whole, _ = read_character(evaluator, mapped, frame, parts.FINGERS in delivery.parts)
        self.character = self.whole.without_fingers()
        self.modes = switches.find(evaluator, mapped, self.character, frame, span[1])
        if self.modes:
            others = tuple(each.character.controls for each in self.modes)
            controls = replace(self.character.controls, others=others, is_exact=all(each.is_exact for each in others))
            self.character = replace(self.character, controls=controls)
        figure, controls = self.character.space.figure, self.character.controls
        # The keys of Empties are key poses of their limbs.
        for empty, copy in (pair for pair in evaluator.empties.items() if pair[0].top in controls.ik):
            top, own = controls.ik[empty.top].chain[0], map(fcurves.frames_of, fcurves.fcurves(copy).values())
            self.keyed.locations[top] = distinct(np.concatenate([self.keyed.locations.get(top, []), *own]))
        self.kept = {bone: self.keyed.of({bone}) for bone in kept_arms.controls(self.character, delivery)}
        self.posing: set[int] = set().union(*controls.of_joint(figure))
        self.generated = parts.bones(figure, controls, frozenset(delivery.parts))
        if "LEGS" in delivery.parts:  # the keys of parts that are kept then say nothing about the motion
            self.posing &= self.generated
            ignored = parts.bones(figure, controls, parts.PARTS) - self.generated
            rotations, locations = (
                {bone: frames for bone, frames in table.items() if bone not in ignored}
                for table in (self.keyed.rotations, self.keyed.locations)
            )
            self.keyed = replace(self.keyed, rotations=rotations, locations=locations)

    def key_poses(self, frames: Array, whole: Array, on_path: bool = False) -> KeyPoses:
        """The poses on `frames`. Those also among `whole` fix everything."""
        rig, figure, controls = self.character.rig, self.character.space.figure, self.character.controls
        return key_poses.find(self.keyed, rig, figure, controls, frames, among(frames, whole), self.generated, on_path)

    def poses(self, frames: Array) -> Poses:
        return self.character.space.read(self.evaluator.sample(frames)).poses

    def keys(self, frames: Array, rows: Array, known: Array, before: Array, after: Array) -> Keys:
        """For the engine: scene `frames` on model frames `rows`, between whole poses from outside the range."""
        rows = np.concatenate([np.arange(-len(before), 0), rows, rows[-1] + 1 + np.arange(len(after))]) + len(before)
        poses = self.character.space.read(self.evaluator.sample(np.concatenate([before, frames, after])))
        known = np.pad(known, ((len(before), len(after)), (0, 0)), constant_values=True)
        # A limb that the key leaves free may be stretched towards an IK control that has been left behind.
        is_posed = known[:, list(poses.skeleton.parents), None] | known[:, :-1, None]
        return Keys(
            rows, replace(poses, offsets=np.where(is_posed, np.asarray(poses.offsets), poses.skeleton.offsets)), known
        )

    def guides(self, shot: Shot) -> Keys | None:
        """Poses from the curves inside each turn of over half a revolution: whole ones where the body itself turns."""
        obj, controls, figure = self.evaluator.object, self.character.controls, self.character.space.figure
        of_joint, found = controls.of_joint(figure), dict[float, Array]()
        turning = key_poses.movers(self.character.rig, controls) | of_joint[0]
        for bone in (turning | (self.generated & {*controls.turns.values()})) & self.keyed.rotations.keys():
            owner = obj if bone == key_poses.OBJECT else obj.pose.bones[self.mapped.bones.names[bone]]
            known = np.array([*(bone in each for each in of_joint), False]) | (bone in turning)
            for frame in winding.guide_frames(obj, owner, shot.times[0], shot.times[-1]):
                found[frame] = found.get(frame, False) | known
        if not found:
            return None
        frames = np.array(sorted(found))
        rows, chosen = np.unique(np.interp(frames, shot.times, shot.model_times).round().astype(int), return_index=True)
        poses = self.character.space.read(self.evaluator.sample(frames[chosen]))
        return Keys(rows, poses, np.array([found[frame] for frame in frames[chosen]]))

    def reaches(self, poses: KeyPoses, shot: Shot) -> list[Proxy]:
        """A target for each run of keys that only place a hand's or a foot's IK control."""
        space, rest, found = self.character.space, self.character.rig.bones, []
        for part, flags in ((part, flags & ~among(poses.frames, shot.soft)) for part, flags in poses.reaches.items()):
            if not flags.any():
                continue
            limb, frames = space.figure.body.limb(part), poses.frames[flags]
            assert limb is not None
            solver, sampled = self.character.controls.ik[limb.joints[0]], self.evaluator.sample(frames)
            # The limb cannot show where it is sent, as the rest of the body is not there yet. Its target can.
            end, target, in_world = space.figure.bones[limb.end], solver.target, space.poses(sampled)
            aside = quat.rotate(quat.inv(rest.rotations[target]), rest.heads[end] - rest.heads[target])
            places = (
                in_world.positions[:, target] + quat.rotate(in_world.rotations[:, target], aside) * solver.carries_end
            )
            times = np.interp(frames, shot.times, shot.model_times)
            for run in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(times) > HELD_BETWEEN) + 1):
                name, at = rest.names[solver.control], places[run] / space.figure.scale
                found.append(Proxy(name, part, frames[run], times[run], at, None, 0.0, is_key=True))
        return found

    def shot(self, poses: KeyPoses, frames: Array, rows: Array, softens: bool = True) -> Shot:
        """From the first of `frames` to the last. They fall on the model frames `rows`."""
        times = distinct(np.concatenate([frames[[0, -1]], poses.frames, np.arange(np.ceil(frames[0]), frames[-1])]))
        looked_at = distinct(np.concatenate([frames[[0, -1]], poses.frames]))
        sampled = self.evaluator.sample(looked_at)
        pins = no_pins(sampled[:1])
        soft = among(poses.frames, self.keyed.soft) & ~among(poses.frames, times[[0, -1]]) & softens
        if not soft.all():
            hard = poses.frames[~soft]
            at_keys, places = sampled[among(looked_at, hard)].rig, np.searchsorted(times, hard - SAME_FRAME)
            pins = KeyedChannels(places, at_keys, poses.rotations[~soft], poses.locations[~soft])
        moves = not self.delivery.is_whole or self._background_moves(sampled, times)
        is_held_in_part = len({each.character.controls.held for each in self.modes}) > 1
        base = self.evaluator.sample(times) if moves or is_held_in_part else sampled[:1]
        obj, names = self.evaluator.object, self.mapped.bones.names
        marks = key_poses.timing_marks(fcurves.fcurves(obj), [obj.pose.bones[names[each]] for each in self.posing])
        model_times = np.interp(times, frames, rows)
        empties = keyed_empties(self.evaluator, self.character.space.figure, times[pins.rows], pins)
        character = replace(self.character, empties=empties)
        shot = Shot(character, times, model_times, base, pins, self.delivery, poses.frames[soft], marks)
        modes = (replace(each, character=replace(each.character, empties=empties)) for each in self.modes)
        kept = KeptArms(character, self.shown(times), self.kept) if self.shown and self.kept else None
        return replace(shot, modes=tuple(each.meeting(pins, times, base) for each in modes), kept_arms=kept)

    def with_hands(self, shot: Shot, grips_things: bool) -> Shot:
        """For a generator, which also poses the fingers and eyes that the animator has left alone."""
        if "HEAD" in self.delivery.parts:
            shot = replace(shot, eyes=tuple(eyes.find(self.character, self.keyed)))
        if parts.FINGERS not in self.delivery.parts:
            return shot
        return replace(shot, hands=hands.read(self.evaluator, self.whole, self.keyed, shot.times, grips_things))

    def _background_moves(self, at_keys: Frames, times: Array) -> bool:
        """Whether anything that carries the body, and that will not be written, moves within the range."""
        rig, controls = self.character.rig, self.character.controls
        solvers = [bone for each in controls.ik.values() for bone in (each.target, each.pole) if bone >= 0]
        involved = sorted(
            {
                source
                for bone in (*self.posing, *solvers, *self.character.space.figure.bones)
                if bone >= 0
                for source in rig.sources(bone)
            }
        )
        moved = {controls.carrier, *(controls.turns[joint] for joint in controls.placed), *controls.riders}
        moved |= {bone for each in controls.ik.values() for bone in (each.control, each.pole_control)}
        turned = [bone for bone in involved if bone not in self.posing]
        placed = [bone for bone in involved if bone not in moved]
        own_keys = distinct(
            np.concatenate(
                [
                    [],
                    *(self.keyed.rotations.get(bone, []) for bone in turned),
                    *(self.keyed.locations.get(bone, []) for bone in placed),
                ]
            )
        )
        extra = own_keys[(own_keys > times[0]) & (own_keys < times[-1])]
        for frames in (
            at_keys,
            self.evaluator.sample(np.append(extra[:: max(1, len(extra) // 8)], times[len(times) // 2])),
        ):
            channels, first = frames.rig.channels, at_keys.rig.channels
            changes = (
                np.abs(frames.world - at_keys.world[0]).max() / self.character.space.metre,
                np.abs(np.abs((channels.rotations[:, turned] * first.rotations[0, turned]).sum(-1)) - 1).max(initial=0)
                ** 0.5,
                np.abs(channels.positions[:, placed] - first.positions[0, placed]).max(initial=0)
                / self.character.space.figure.scale,
            )
            if max(changes) > 1e-4:
                return True
        return False
