"""Read a rig's key poses from a stand-in, and lay out the Shot that is to meet them."""

from dataclasses import replace

import numpy as np

from ..keyframes import fcurves
from ..keyframes.fcurves import SAME_FRAME
from ..keyframes.frames import among, distinct
from ..keyframes.recipe import OutputSettings
from ..motion import quat
from ..motion.arrays import Array
from ..motion.constraints import Proxy
from ..motion.errors import FootfallError
from ..motion.request import Keys
from ..motion.skeleton import Poses
from ..retarget.controls import parts
from ..retarget.controls.rig import Rig
from ..retarget.controls.writer import KeyedChannels
from . import armature, eyes, hands, key_poses, winding
from .bone_map import MappedRig
from .character import no_pins, read_character
from .evaluator import Frames, RigEvaluator
from .key_poses import KeyPoses
from .shot import Shot

HELD_BETWEEN = 20  # model frames; a hand or foot goes straight from one IK key to another that is this near


class ShotReader:
    """Reads a stand-in whose earlier bake has been undone. `frame` is where the shot starts, or near it."""

    def __init__(self, evaluator: RigEvaluator, mapped: MappedRig, frame: float, delivery: OutputSettings) -> None:
        self.evaluator, self.mapped, self.delivery = evaluator, mapped, delivery
        self.keyed = key_poses.keyed_frames(evaluator.object, mapped.bones.names)
        every_key = self.keyed.of({*self.keyed.rotations, *self.keyed.locations})
        frame = frame if np.isfinite(frame) else every_key[0] if len(every_key) else 0
        self.whole, _ = read_character(evaluator, mapped, frame, parts.FINGERS in delivery.parts)
        self.character = self.whole.without_fingers()
        figure, controls = self.character.space.figure, self.character.controls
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
        self._refuse_switch()
        pins = no_pins(sampled[:1])
        soft = among(poses.frames, self.keyed.soft) & ~among(poses.frames, times[[0, -1]]) & softens
        if not soft.all():
            hard = poses.frames[~soft]
            at_keys, places = sampled[among(looked_at, hard)].rig, np.searchsorted(times, hard - SAME_FRAME)
            pins = KeyedChannels(places, at_keys, poses.rotations[~soft], poses.locations[~soft])
        moves = not self.delivery.is_whole or self._background_moves(sampled, times)
        base = self.evaluator.sample(times) if moves else sampled[:1]
        obj, names = self.evaluator.object, self.mapped.bones.names
        marks = key_poses.timing_marks(fcurves.fcurves(obj), [obj.pose.bones[names[each]] for each in self.posing])
        model_times = np.interp(times, frames, rows)
        return Shot(self.character, times, model_times, base, pins, self.delivery, poses.frames[soft], marks)

    def with_hands(self, shot: Shot, grips_things: bool) -> Shot:
        """For a generator, which also poses the fingers and eyes that the animator has left alone."""
        if "HEAD" in self.delivery.parts:
            shot = replace(shot, eyes=tuple(eyes.find(self.character, self.keyed)))
        if parts.FINGERS not in self.delivery.parts:
            return shot
        return replace(shot, hands=hands.read(self.evaluator, self.whole, self.keyed, shot.times, grips_things))

    def _refuse_switch(self) -> None:
        """The stand-in is on the last frame. A limb there must be driven as it was on the first."""
        if not any(self.character.rig.constraints):
            return
        last, figure = armature.read_rig(self.evaluator.current(), self.mapped.bones), self.mapped.figure

        def is_ik(rig: Rig, bone: int) -> bool:
            return any(each.kind == "IK" for source in rig.sources(bone) for each in rig.constraints[source])

        for bone in (figure.bones[limb.joints[1]] for limb in (*figure.body.legs, *figure.body.arms)):
            if is_ik(self.character.rig, bone) != is_ik(last, bone):
                raise FootfallError(
                    f'The limb of the bone "{self.mapped.bones.names[bone]}" switches between IK and FK inside the '
                    "range. "
                    "Generate the frames before the switch and those after it separately."
                )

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
        moved = {controls.carrier, *(controls.turns[joint] for joint in controls.placed)}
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
