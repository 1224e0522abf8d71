"""Find the animator's key poses among a rig's curves, and lay them out at 30 frames a second."""

from dataclasses import dataclass, field

import bpy
import numpy as np

from ..keyframes import fcurves
from ..keyframes.bulk import gather
from ..keyframes.fcurves import GENERATED, MOVING_HOLD, SAME_FRAME, VECTOR, Address
from ..keyframes.frames import among, distinct
from ..motion.arrays import Array
from ..motion.constraints import LIMBS
from ..retarget.controls.discover import Controls
from ..retarget.controls.rig import Rig
from ..retarget.figure import Figure

MOSTLY = 0.7  # a frame that keys this share of the animated controls is a whole pose
FEW = 4  # on a path, keys on no more controls than this are a touch to the walk, and not a pose
CONTEXT = 6  # model frames read from the animation on either side of the range
OBJECT = -1
SOFT_FRAMES = "footfall_soft_frames"  # a RigEvaluator notes them on its copy of the rig


@dataclass(frozen=True, eq=False)
class TimingMarks:
    """The scene frames of keys that say how they are to be passed."""

    impacts: Array = field(default_factory=lambda: np.zeros(0))  # keys with Vector handles
    drifts: Array = field(default_factory=lambda: np.zeros(0))  # keys of the type Moving Hold


@dataclass(frozen=True, eq=False)
class KeyedFrames:
    """The frames on which each bone, or the object, has keys."""

    rotations: dict[int, Array]
    locations: dict[int, Array]
    soft: Array  # the frames of the keys that are marked as guides

    def of(self, bones: set[int]) -> Array:
        found = [table[bone] for table in (self.rotations, self.locations) for bone in bones if bone in table]
        return distinct(np.concatenate([[], *found]))


def keyed_frames(obj: bpy.types.Object, names: tuple[str, ...]) -> KeyedFrames:
    by_path: dict[str, list[Array]] = {}
    for (path, _), curve in fcurves.fcurves(obj).items():
        if not fcurves.is_muted(curve):
            by_path.setdefault(path, []).append(fcurves.frames_of(curve))
    found = KeyedFrames({}, {}, np.array(obj.get(SOFT_FRAMES, ()), float))
    for bone, owner in [(OBJECT, obj), *((number, obj.pose.bones[name]) for number, name in enumerate(names))]:
        for table, attribute in ((found.rotations, fcurves.rotation_property(owner)), (found.locations, "location")):
            if own := by_path.get(owner.path_from_id(attribute)):
                table[bone] = distinct(np.concatenate(own))
    return found


def timing_marks(curves: dict[Address, bpy.types.FCurve], bones: list[bpy.types.PoseBone]) -> TimingMarks:
    """Those on the animator's keys of these bones."""
    impacts, drifts = [np.zeros(0)], [np.zeros(0)]
    for bone in bones:
        for attribute in ("location", fcurves.rotation_property(bone)):
            for curve in filter(None, map(curves.get, fcurves.addresses(bone, attribute))):
                keys = curve.keyframe_points
                kinds, handles = (gather(keys, name, dtype=np.int32) for name in ("type", "handle_left_type"))
                is_sharp, is_drift = (handles == VECTOR) & (kinds != GENERATED), kinds == MOVING_HOLD
                if (is_sharp.any() or is_drift.any()) and not fcurves.is_muted(curve):
                    frames = fcurves.frames_of(curve)
                    impacts.append(frames[is_sharp])
                    drifts.append(frames[is_drift])
    return TimingMarks(distinct(np.concatenate(impacts)), distinct(np.concatenate(drifts)))


@dataclass(frozen=True, eq=False)
class KeyPoses:
    frames: Array  # in the scene
    known: Array  # as in Keys
    rotations: Array  # (keys, bones): the channels that must come out exactly
    locations: Array
    reaches: dict[str, Array]  # for a part such as HAND_L, flags for the keys that only place its IK control


def movers(rig: Rig, controls: Controls) -> set[int]:
    """What moves the whole body: its carrier, the bones above that, and the object."""
    return {OBJECT, *rig.sources(controls.carrier)}


def find(
    keyed: KeyedFrames,
    rig: Rig,
    figure: Figure,
    controls: Controls,
    frames: Array,
    whole: Array,
    generated: set[int],
    on_path: bool,
) -> KeyPoses:
    """What the keys on each of `frames` fix. Those flagged `whole` fix all, as do keys on most `generated` bones.

    Keys on the upper body alone never say where the character is, unless nothing else does.
    """
    of_joint, moving, body = controls.of_joint(figure), movers(rig, controls), figure.body
    rotations, locations = np.zeros((2, len(frames), len(rig.bones) + 1), bool)
    for flags, table in ((rotations, keyed.rotations), (locations, keyed.locations)):
        for bone, keys in table.items():
            flags[:, bone] = among(frames, keys)
    touched = rotations | locations
    posed = touched[:, list((set().union(*of_joint) | {controls.carrier}) & generated)]
    animated = posed[:, posed.any(0)]
    is_placed = touched[:, list(moving)].any(1)
    stands = is_placed | touched[
        :, list(set().union(*(of_joint[each] for leg in body.legs for each in leg.joints)))
    ].any(1)
    if on_path:
        stands &= is_placed | (animated.sum(1) > FEW)
    elif not stands.any() or controls.carrier not in generated:
        stands[:] = True
    whole = whole | (
        stands & (animated.mean(1) >= MOSTLY) if animated.size else is_placed & (controls.carrier in generated)
    )

    known = np.column_stack([touched[:, list(bones)].any(1) for bones in (*of_joint, moving)])
    known[:, 0] = rotations[:, list(of_joint[0] | moving)].any(1)
    known[:, -1] = locations[:, list(moving)].any(1)
    reaches, is_loose = {}, ~known[:, -1] & ~whole
    for part in LIMBS if not body.is_animal else ():
        limb = body.limb(part)
        solver = controls.ik.get(limb.joints[0]) if limb and limb.end not in controls.held else None
        if limb and solver and solver.control >= 0 and (on_path or limb in body.arms):
            reaches[part] = is_loose & locations[:, solver.control]
            known[np.ix_(is_loose, limb.joints)] = False
    # Any other IK key fixes the limb's angles, which give its place in the world only together with the trunk's.
    for limb in (*body.legs, *body.arms):
        if limb.joints[0] in controls.ik:
            above = [0, -1] if limb in body.legs else [-1, *(joint for joint, _ in figure.spine)]
            known[:, above] |= known[:, limb.joints[0], None]
    rotations[whole] = locations[whole] = True
    return KeyPoses(frames, known | whole[:, None], rotations[:, :-1], locations[:, :-1], reaches)


def context(all_keys: Array, edge: float, direction: int, rate: float) -> Array:
    """Frames just outside the range, nearest first, if there is animation there."""
    beyond = (all_keys - edge) * direction
    beyond = beyond[beyond > SAME_FRAME]
    if not len(beyond):
        return np.zeros(0)
    dense = (beyond <= CONTEXT / rate).sum() >= 2
    steps = np.arange(1, (CONTEXT if dense else 2) + 1) / rate  # sparse curves glide, so they only lend their speed
    return edge + direction * steps[steps <= beyond.max() + SAME_FRAME]
