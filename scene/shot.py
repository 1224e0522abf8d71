"""A Shot is a range of a rig's frames that is ready to be generated: what to bake, and what the bake must meet."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..motion.request import Keys
from ..motion.skeleton import Poses
from ..pipeline import Result
from ..retarget.rig import Rig
from ..retarget.writer import Channels, Pins
from . import armature, bake, check, keyposes
from .analysis import Analysis
from .curves import AUTO, AUTO_CLAMPED, SAME_FRAME, Address
from .keyposes import KeyPoses, among, distinct
from .puppet import Puppet, no_pins, read_puppet
from .records import Bake, Record
from .standin import Frames, StandIn


@dataclass(frozen=True, eq=False)
class Made:
    channels: Channels
    goal: Poses
    footprints: list[dict[str, Any]]
    notes: list[str] = field(default_factory=list)  # for the animator


@dataclass(frozen=True, eq=False)
class Shot:
    puppet: Puppet
    times: Array  # the scene frames to bake
    model_times: Array  # the same, among the result's frames
    base: Frames  # one frame, or all if something that is not baked moves
    pins: Pins

    def make(self, result: Result, skipped: tuple[int, ...] = ()) -> Made:
        """Touches no Blender data."""
        channels, goal = self.puppet.channels(result, self.model_times, self.base, self.pins, skipped)
        return Made(channels, goal, self.puppet.footprints(result, self.model_times, self.times), result.notes)

    def check(self, obj: bpy.types.Object, scene: bpy.types.Scene, made: Made, own_action: bool = True) -> list[str]:
        return check.check(
            obj, scene, self.puppet.rig, self.puppet.stage.figure, self.times, made.channels, made.goal, own_action
        )

    def entry(self, kind: str, arguments: dict[str, Any], made: Made) -> Bake:
        return Bake(kind, 0, float(self.times[0]), float(self.times[-1]), arguments, made.footprints)

    def prepare(
        self, obj: bpy.types.Object, made: Made, entry: Bake, record: Record, undone: dict[Address, Array]
    ) -> Callable[[], None]:
        # Clamping flattens some of a leg's curves and not others, which moves a planted foot between distant frames.
        sparse = np.ptp(self.model_times) > 1.05 * np.ptp(self.times)
        return bake.prepare(
            obj, self.puppet.rig, self.times, made.channels, entry, record, undone, AUTO if sparse else AUTO_CLAMPED
        )


class ShotReader:
    """Reads a stand-in whose earlier bake has been undone. `frame` is where the shot starts, or near it."""

    def __init__(self, copy: StandIn, found: Analysis, frame: float) -> None:
        self.copy, self.found = copy, found
        self.keyed = keyposes.keyed_frames(copy.object, found.bones.names)
        every_key = self.keyed.of({*self.keyed.rotations, *self.keyed.locations})
        self.puppet, _ = read_puppet(
            copy, found, frame if np.isfinite(frame) else every_key[0] if len(every_key) else 0
        )
        self.posing: set[int] = set().union(*self.puppet.controls.of_joint(self.puppet.stage.figure))

    def key_poses(self, frames: Array, whole: Array) -> KeyPoses:
        """The poses on `frames`. Those also among `whole` fix everything."""
        puppet = self.puppet
        return keyposes.find(self.keyed, puppet.rig, puppet.stage.figure, puppet.controls, frames, among(frames, whole))

    def poses(self, frames: Array) -> Poses:
        return self.puppet.stage.read(self.copy.sample(frames)).poses

    def keys(self, frames: Array, rows: Array, known: Array, before: Array, after: Array) -> Keys:
        """For the engine: scene `frames` on model frames `rows`, between whole poses from outside the range."""
        rows = np.concatenate([np.arange(-len(before), 0), rows, rows[-1] + 1 + np.arange(len(after))]) + len(before)
        poses = self.puppet.stage.read(self.copy.sample(np.concatenate([before, frames, after])))
        return Keys(rows, poses, np.pad(known, ((len(before), len(after)), (0, 0)), constant_values=True))

    def shot(self, poses: KeyPoses, frames: Array, rows: Array) -> Shot:
        """From the first of `frames` to the last. They fall on the model frames `rows`."""
        times = distinct(np.concatenate([frames[[0, -1]], poses.frames, np.arange(np.ceil(frames[0]), frames[-1])]))
        looked_at = distinct(np.concatenate([frames[[0, -1]], poses.frames]))
        sampled = self.copy.sample(looked_at)
        self._refuse_switch()
        pins = no_pins(sampled[:1])
        if len(poses.frames):
            at_keys = sampled[among(looked_at, poses.frames)].rig
            pins = Pins(np.searchsorted(times, poses.frames - SAME_FRAME), at_keys, poses.rotations, poses.locations)
        base = self.copy.sample(times) if self._background_moves(sampled, times) else sampled[:1]
        return Shot(self.puppet, times, np.interp(times, frames, rows), base, pins)

    def _refuse_switch(self) -> None:
        """The stand-in is on the last frame. A limb there must be driven as it was on the first."""
        if not any(self.puppet.rig.constraints):
            return
        last, figure = armature.read_rig(self.copy.current(), self.found.bones), self.found.figure

        def is_ik(rig: Rig, bone: int) -> bool:
            return any(each.kind == "IK" for source in rig.sources(bone) for each in rig.constraints[source])

        for bone in (figure.bones[limb.joints[1]] for limb in (*figure.body.legs, *figure.body.arms)):
            if is_ik(self.puppet.rig, bone) != is_ik(last, bone):
                raise FootfallError(
                    f'The limb of the bone "{self.found.bones.names[bone]}" switches between IK and FK inside the '
                    "range. "
                    "Generate the frames before the switch and those after it separately."
                )

    def _background_moves(self, at_keys: Frames, times: Array) -> bool:
        """Whether anything that carries the body, and that will not be written, moves within the range."""
        rig, controls = self.puppet.rig, self.puppet.controls
        solvers = [bone for each in controls.ik.values() for bone in (each.target, each.pole) if bone >= 0]
        involved = sorted(
            {
                source
                for bone in (*self.posing, *solvers, *self.puppet.stage.figure.bones)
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
        for frames in (at_keys, self.copy.sample(np.append(extra[:: max(1, len(extra) // 8)], times[len(times) // 2]))):
            channels, first = frames.rig.channels, at_keys.rig.channels
            changes = (
                np.abs(frames.world - at_keys.world[0]).max() / self.puppet.stage.metre,
                np.abs(np.abs((channels.rotations[:, turned] * first.rotations[0, turned]).sum(-1)) - 1).max(initial=0)
                ** 0.5,
                np.abs(channels.positions[:, placed] - first.positions[0, placed]).max(initial=0)
                / self.puppet.stage.figure.scale,
            )
            if max(changes) > 1e-4:
                return True
        return False
