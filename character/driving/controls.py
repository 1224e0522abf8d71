"""Choose a rig's controls: from its constraints where the writer can follow them, or else by trying each."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, Y, Z
from ...motion.errors import FootfallError
from ...motion.skeleton import Clip, Poses
from ...retarget.controls import discover, responses, riders, writer
from ...retarget.controls.discover import Controls
from ...retarget.controls.misses import misses
from ...retarget.controls.rig import Ride, Rig, Sampled
from ...retarget.controls.writer import Channels, KeyedChannels
from ...retarget.figure import Figure
from .. import armature
from ..bone_map import CACHED_RIGS, MappedRig
from ..evaluator import RigEvaluator
from .trials import Bench, bench_for

WELL_FOLLOWED = 0.025  # standard metres by which a trial pose may miss, for the constraints to count as understood
EXACT = 0.002  # the same for a foot, beyond which each bake is corrected against Blender's own result
FEW_CONTROLS = 200  # with more, only those that the body's bones are wired to are tried


@dataclass(frozen=True, eq=False)
class _Choice:
    controls: Controls
    rides: dict[int, Ride]
    miss: float


_cache: dict[tuple, _Choice] = {}


def find(evaluator: RigEvaluator, mapped: MappedRig, rig: Rig, figure: Figure, base: Sampled) -> tuple[Rig, Controls]:
    """For the state that the evaluator's rig is in now, which `base` shows. `figure` may be without its fingers."""
    wired = rig.wiring(mapped.figure.bones)
    if not any(rig.constraints[bone] for bone in wired):
        return rig, replace(discover.find(rig, figure, base), riders=riders.find(rig, figure))
    _refuse_blocked_drivers(evaluator, mapped)
    flags = (rig.visible, rig.shaped, rig.movable, rig.free_axes)
    key = (
        mapped.fingerprint,
        mapped.figure.bones.tobytes(),
        rig.state(wired),
        *(each[wired].tobytes() for each in flags),
    )
    if key not in _cache:
        if len(_cache) >= 4 * CACHED_RIGS:
            _cache.clear()
        with bench_for(evaluator, rig, mapped.figure.bones) as bench:
            _cache[key] = _choose(bench, rig, mapped.figure, wired)
    choice = _cache[key]
    return replace(rig, rides=choice.rides), choice.controls.of_first(len(figure.bones))


def _refuse_blocked_drivers(evaluator: RigEvaluator, mapped: MappedRig) -> None:
    obj = evaluator.current()
    drivers = obj.animation_data.drivers if bpy.app.autoexec_fail and obj.animation_data else ()
    paths = [each.data_path for each in drivers if each.driver.type == "SCRIPTED" and not each.driver.is_valid]
    if not (
        paths := [
            each
            for each in paths
            if ".constraints[" in each or each.endswith(("location", "euler", "quaternion", '"]'))
        ]
    ):
        return
    for name in sorted(
        armature.all_inputs(obj, [mapped.bones.names[bone] for bone in mapped.figure.bones if bone >= 0])
    ):
        if any(each.startswith(obj.pose.bones[name].path_from_id()) for each in paths):
            raise FootfallError(
                f'A driver on the bone "{name}" of "{evaluator.name}" needs Python, and '
                "this file's scripts are off. If you trust the file, open it again with Trusted Source ticked."
            )


def _choose(bench: Bench, rig: Rig, figure: Figure, wired: list[int]) -> _Choice:
    is_unlocked = rig.movable | rig.free_axes.any(1)
    shown = np.flatnonzero(is_unlocked & rig.visible).tolist()
    shown = shown if len(shown) <= FEW_CONTROLS else sorted(set(shown) & set(wired))
    every = sorted(
        {*shown, *(bone for bone in wired if is_unlocked[bone] and (rig.shaped[bone] or not rig.visible.any()))}
    )
    at_rest = Channels({bone: quat.identity(1) for bone in every}, {bone: np.zeros((1, 3)) for bone in every})
    rest, found, problems = bench.play(at_rest, 1), list[_Choice](), list[FootfallError]()

    def attempt(model: Rig, controls: Controls) -> None:
        goal = _trial_poses(figure, rest)
        none = np.zeros(rest.scales.shape, bool)
        channels = writer.write(
            model,
            figure,
            controls,
            rest,
            KeyedChannels(np.zeros(1, int), rest, none, none),
            goal,
            set(controls.held),
            {},
        )
        both = Channels(at_rest.rotations | channels.rotations, at_rest.locations | channels.locations)
        missed = misses(figure, goal, bench.play(both, len(goal)).poses, set(controls.held))
        feet = (
            max(missed[leg.end].max() for leg in figure.body.legs if leg.end in missed)
            if any(leg.end in missed for leg in figure.body.legs)
            else 0
        )
        # Keys on mechanism would be out of the animator's sight.
        is_hidden = any(
            not (rig.visible[bone] or rig.shaped[bone]) for bone in {*channels.rotations, *channels.locations}
        )
        worst = max(each.max() for each in missed.values()) + WELL_FOLLOWED * (is_hidden and rig.visible.any())
        found.append(_Choice(replace(controls, is_exact=not model.rides and feet < EXACT), model.rides, float(worst)))

    try:
        attempt(rig, discover.find(rig, figure, rest))
    except FootfallError as error:
        problems.append(error)
    for candidates in [] if found and found[0].miss < WELL_FOLLOWED else [shown, every][: 1 + (every != shown)]:
        channels = responses.nudges(rig, figure, candidates)
        both = Channels(at_rest.rotations | channels.rotations, at_rest.locations | channels.locations)
        try:
            attempt(*responses.find(rig, figure, candidates, bench.play(both, 1 + 2 * len(candidates))))
            break
        except FootfallError as error:
            problems.append(error)
    if not found:
        raise problems[0]
    return min(found, key=lambda each: each.miss)


def _trial_poses(figure: Figure, rest: Sampled) -> Poses:
    """Two strides away from where the rig stands, with every limb bent, in the armature's space."""
    body, sides = figure.body, np.array([1.0, -1.0])
    standing = figure.read(rest.poses)
    rotations = np.repeat(standing.rotations, len(sides), 0)

    def turn(joint: int, axis: Array, angles: Array) -> None:
        rotations[:, joint] = quat.mul(rotations[:, joint], quat.from_axis_angle(axis, angles))

    for joint, axis, angle in ((0, Z, 0.6), (0, Y, 0.08), (figure.spine[-1][0], Z, -0.1), (figure.neck[-1][0], Z, 0.2)):
        turn(joint, axis, angle * sides)
    for number, limb in enumerate((*body.legs, *body.arms)):
        swing = 0.2 * sides * (-1) ** number
        turn(limb.joints[0], limb.hinge, swing - 0.3)
        turn(limb.joints[1], limb.hinge, 0.6 - swing / 2)
        turn(limb.end, X, swing)
    away = quat.rotate(figure.facing, np.outer(sides, [0.5, -1.0, 0.0]) - 0.05 * Z)
    poses = Clip(figure.skeleton, rotations, standing.root + away).poses
    return Poses(poses.rotations, poses.positions * figure.scale)
