"""The Polish job: weight and follow-through for the motion that a rig already has."""

from dataclasses import replace

import bpy
import numpy as np

from ... import pipeline
from ...character.parts import loose_chains
from ...character.shot import SolvedChannels
from ...keyframes import fcurves
from ...keyframes.frames import scene_rate
from ...keyframes.recipe import Recipe
from ...motion.arrays import Array, freedom
from ...motion.errors import FootfallError
from ...motion.request import Keys, Progress
from ...properties.polish import MOST
from ...retarget.controls import parts
from ...scene import proxies
from ...scene.physics import gravity
from ...solver.polish import JOINING
from ..job import Job, Outcome
from ..refining.fix_feet import read_motion

CARRIES, RELEASES = ("PICK_UP",), ("PUT_DOWN", "HAND_OVER")


def _amounts(scene: bpy.types.Scene, recipe: Recipe, name: str, frames: Array) -> Array:
    curve = fcurves.fcurves(scene).get((f"footfall_polish.{name}", 0))
    is_keyed = name in recipe.keyed_dials and curve and len(curve.keyframe_points) and not fcurves.is_muted(curve)
    values = [curve.evaluate(frame) for frame in frames] if curve and is_keyed else [recipe.dials[name]] * len(frames)
    if not np.isfinite(values).all():
        raise FootfallError(f"The {name} of Polish is not a finite number. Correct it.")
    return np.clip(values, 0, MOST[name])


def _needed(obj: bpy.types.Object, scene: bpy.types.Scene, frames: Array) -> Array:
    """Flags for the frames on which a proxy, a beat or a prop in the hand needs the body where it is."""
    flags, markers = np.zeros(len(frames), bool), proxies.gather(obj, scene, -np.inf, np.inf)
    for each in (each for each in markers if each.kind != "GAZE"):
        first, last = each.span
        if each.kind in CARRIES:
            last = min([np.inf, *(one.span[1] for one in markers if one.kind in RELEASES and one.span[0] > first)])
        flags |= (frames > first - 1) & (frames < last + 1)
    return flags


def polish(obj: bpy.types.Object, scene: bpy.types.Scene, recipe: Recipe) -> Job:
    """Where the animation goes on beyond the range, the pose on that edge stays. So do those that meet proxies."""
    transaction, shot, source, request = read_motion(obj, scene, "polish", recipe)
    frames, figure = np.linspace(shot.times[0], shot.times[-1], len(source)), shot.character.space.figure
    kept = _needed(obj, scene, frames)
    joins = np.isin(np.arange(len(source)), [] if request.keys is None else request.keys.frames)
    physics, overlap = (_amounts(scene, recipe, name, frames) for name in MOST)
    if not (physics.any() or overlap.any()):
        return Outcome("Physics and Overlap are both 0, so nothing was changed")
    ends = np.isin(np.arange(len(source)), [0, len(source) - 1]) & recipe.delivery.loop
    rows = np.flatnonzero(kept | joins | ends)
    keys = Keys.whole_poses(rows, source[rows]) if len(rows) else None
    pull = gravity.pull(scene, shot.character.space)
    request = replace(
        request, keys=keys, pull=pull, rate=scene_rate(scene), avoid=recipe.avoid, loop=recipe.delivery.loop
    )
    chosen = np.isin(np.arange(len(figure.bones)), list(parts.joints(figure, frozenset(recipe.delivery.parts))))
    links = loose_chains.find(shot.character) if overlap.any() and recipe.delivery.is_whole else []

    def work(_progress: Progress) -> SolvedChannels:
        result = pipeline.polish(
            figure, source, request, physics * ("LEGS" in recipe.delivery.parts), np.outer(overlap, chosen)
        )
        made = shot.make(result)
        if not links:
            return made
        ground, amounts = result.request.surface if recipe.avoid else None, overlap * freedom(joins, JOINING)
        swung = loose_chains.channels(
            shot.character,
            links,
            shot.base,
            made.channels,
            result.clip.poses,
            shot.model_times,
            ground,
            amounts,
            request.loop,
        )
        return shot.with_rotations(made, swung)

    made = yield work
    transaction.prepare(shot, made)()
    counts = {"flight": len(made.result.request.flights), "loose bone": len(links)}
    found = " and ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items())
    return Outcome(f"Polished frames {frames[0]:g} to {frames[-1]:g}, with {found}", transaction.notes)
