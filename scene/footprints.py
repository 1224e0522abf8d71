"""Footprints as objects that the animator can move, turn, retime, pin and delete.

Each remembers how it was laid, so that an edit shows. The record keeps its number and the same, so that a deletion
shows, and so does an undo, which can take an object back and leave the keys of a live update as they are.
"""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..character.shot import Shot
from ..keyframes import records
from ..keyframes.records import Bake
from ..motion import quat
from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..motion.footprints import Footprint
from ..properties.settings import VERSION
from ..solver.feet.edit_footprints import Pin

Print = dict[str, Any]  # as in the record

# The outline of a sole of length one, pointing along -Y.
SOLE = np.array([[-0.12, 0.45], [0.12, 0.45], [0.19, -0.2], [0.1, -0.55], [-0.1, -0.55], [-0.19, -0.2]])
COLOURS = np.array([[0.25, 0.55, 1.0, 0.9], [1.0, 0.45, 0.75, 0.9], [0.2, 0.9, 0.85, 0.9], [1.0, 0.65, 0.25, 0.9]])
MESH = "Footfall Footprint"
MOST = 300


def owned(rig: bpy.types.Object, scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [each for each in scene.objects if each.footfall.footprint.rig == rig]


def state(obj: bpy.types.Object) -> list[float]:
    own = obj.footfall.footprint
    return [*obj.location[:], obj.rotation_euler.z, own.start, own.end]


def _differ(obj: bpy.types.Object, laid: list[float]) -> bool:
    return not math.dist(state(obj), laid) < 1e-4 * min(obj.scale.y, 1)


def is_edited(obj: bpy.types.Object) -> bool:
    return _differ(obj, obj.footfall.footprint.laid[:])


def is_pinned(obj: bpy.types.Object) -> bool:
    return bool(obj.footfall.footprint.pinned or is_edited(obj))


def deleted(bake: Bake, objects: list[bpy.types.Object]) -> list[Print]:
    """Deleting every one of them only puts them away."""
    numbers = {each.footfall.footprint.number for each in objects}
    return [each for each in bake.footprints if numbers and "number" in each and each["number"] not in numbers]


def strayed(bakes: list[Bake], objects: list[bpy.types.Object]) -> dict[bpy.types.Object, list[float] | None]:
    """Those that are not as the keys have them, with how the keys do, or None if the keys have no such plant."""
    baked = {each["number"]: each["laid"] for bake in bakes for each in bake.footprints if "number" in each}
    found = {obj: baked.get(obj.footfall.footprint.number) for obj in objects}
    return {obj: laid for obj, laid in found.items() if laid is None or _differ(obj, laid)}


def foot_name(foot: int, rig: bpy.types.Object) -> str:
    return ("left", "right")[foot % 2] + (" hind", " fore")[foot // 2 % 2] * rig.footfall.is_animal


def pins(rig: bpy.types.Object, scene: bpy.types.Scene, shot: Shot, bakes: list[Bake]) -> list[Pin]:
    """The footprints in the shot that are pinned, or that have been changed or deleted since these bakes."""
    space, found, objects = shot.character.space, [], owned(rig, scene)
    baked = strayed(bakes, objects)

    def pin(name: str, foot: int, now: Any, was: float, is_gone: bool) -> None:
        if not np.isfinite(now).all() or now[5] < now[4]:
            raise FootfallError(f"The {name} ends before it starts, or is not at a finite place. Correct it.")
        start, last, middle = np.interp([*now[4:], was], shot.times, shot.model_times)
        place, heading = space.from_world(np.array(now[:3])), now[3] * space.mirror[0]
        if shot.times[0] - 0.5 <= now[4] and now[5] <= shot.times[-1] + 0.5:
            found.append(
                Pin(name, Footprint(foot, round(start), round(last) + 1, tuple(place), heading), middle, is_gone)
            )

    for obj in (each for each in objects if baked.get(each) or is_pinned(each)):
        own = obj.footfall.footprint
        if own.version > VERSION:
            raise FootfallError(f'The footprint "{obj.name}" is from a newer Footfall. Update Footfall.')
        was = sum((baked.get(obj) or own.laid)[4:]) / 2
        pin(f'footprint "{obj.name}" on frame {own.start:g}', own.foot, state(obj), was, False)
    for each in (one for bake in bakes for one in deleted(bake, objects)):
        name = f"{foot_name(each['foot'], rig)} footprint on frame {each['start']:g}"
        pin(
            name, each["foot"], [*each["place"], 0, each["start"], each["end"]], (each["start"] + each["end"]) / 2, True
        )
    return found


def planted(bake: Bake, frames: Array, feet: int) -> Array:
    """(frames, feet)."""
    flags, half = np.zeros((len(frames), feet), bool), np.diff(frames).max() / 2
    for each in (one for one in bake.footprints if one["end"] >= frames[0] and one["start"] <= frames[-1]):
        flags[(frames > each["start"] - half) & (frames < each["end"] + half), each["foot"]] = True
    return flags


def mended(old: list[Print], new: list[Print], start: float, end: float, first: float, last: float) -> list[Print]:
    """The `new` from `start` to `end`, and the old up to `first` and `last`. A plant across an edge stays one."""
    kept = [each for each in old if (each["start"] < start and start > first) or (each["end"] > end and end < last)]
    across = [each for each in kept if each["end"] >= start and each["start"] <= end]
    fresh = []
    for each in new:
        same = [
            one
            for one in across
            if one["foot"] == each["foot"] and one["start"] <= each["end"] and one["end"] >= each["start"]
        ]
        for one in same:
            one["start"] = one["start"] if one["start"] < start else each["start"]
            one["end"] = one["end"] if one["end"] > end else each["end"]
        fresh += [] if same else [each]
    return sorted(kept + fresh, key=lambda each: (each["foot"], each["start"]))


def _add(rig: bpy.types.Object, scene: bpy.types.Scene, others: list[bpy.types.Object]) -> bpy.types.Object:
    if others:
        mesh, collection = others[0].data, others[0].users_collection[0]
    else:
        mesh, collection = bpy.data.meshes.new(MESH), bpy.data.collections.new(f"{rig.name} Footprints")
        mesh.from_pydata(np.pad(SOLE, ((0, 0), (0, 1)), constant_values=0.004).tolist(), [], [range(len(SOLE))[::-1]])
        scene.collection.children.link(collection)
    obj = bpy.data.objects.new("Footprint", mesh)
    obj.hide_render, obj.lock_scale, obj.lock_rotation = True, [True] * 3, (True, True, False)
    own = obj.footfall.footprint
    own.version, own.rig, own.number = (
        VERSION,
        rig,
        1 + max((each.footfall.footprint.number for each in others), default=0),
    )
    collection.objects.link(obj)
    others.append(obj)
    return obj


def _lay(obj: bpy.types.Object, plant: Print) -> None:
    """A pinned one stays where the animator put it."""
    own = obj.footfall.footprint
    if not own.pinned:
        obj.name = f"{foot_name(plant['foot'], own.rig).title()} {plant['start']:.0f}"
        obj.location, obj.rotation_euler.z = plant["place"], float(quat.wrap(np.array(plant["heading"])))
        obj.scale, obj.color, own.foot = [plant["length"]] * 3, COLOURS[plant["foot"] % len(COLOURS)], plant["foot"]
        own.start, own.end = plant["start"], plant["end"]
    own.laid, plant["laid"], plant["number"] = state(obj), state(obj), own.number


def _remove(objects: list[bpy.types.Object]) -> None:
    holders = {holder for each in objects for holder in (each.data, *each.users_collection)}
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove(
        [
            each
            for each in holders
            if (
                not each.users
                if isinstance(each, bpy.types.Mesh)
                else not each.all_objects and not each.is_embedded_data and not each.children
            )
        ]
    )


def follow(rig: bpy.types.Object, scene: bpy.types.Scene, bake: Bake, start: float, end: float) -> None:
    """Bring the objects from `start` to `end` up to date with a bake, and note their numbers in it."""
    if not (objects := owned(rig, scene)) and not rig.footfall.show_prints:
        return
    spare = [each for each in objects if (laid := each.footfall.footprint.laid)[5] >= start and laid[4] <= end]
    plants = [each for each in bake.footprints if each["end"] >= start and each["start"] <= end]
    for plant in plants:
        plant.pop("number", None)
    for obj in filter(is_pinned, list(spare)):
        own = obj.footfall.footprint
        own.pinned, own.laid, free = True, state(obj), [each for each in plants if each["foot"] == own.foot]
        spare.remove(obj)
        if free:
            plants.remove(plant := min(free, key=lambda each: abs(each["start"] + each["end"] - own.start - own.end)))
            _lay(obj, plant)
    plants.sort(key=lambda each: abs(each["start"] - scene.frame_current))
    for plant in plants[: len(spare) + max(MOST - len(objects), 0)] if rig.footfall.show_prints else ():
        if spare:
            spare.sort(
                key=lambda each: (
                    each.footfall.footprint.foot != plant["foot"],
                    abs(each.footfall.footprint.start - plant["start"]),
                )
            )
        _lay(obj := spare.pop(0) if spare else _add(rig, scene, objects), plant)
        obj.parent = rig.parent if "parked" in bake.arguments else None
        if obj.parent:
            obj.parent_type, obj.parent_bone = rig.parent_type, rig.parent_bone
            obj.matrix_parent_inverse = rig.matrix_parent_inverse @ Matrix(bake.arguments["parked"]).inverted_safe()
    _remove(spare)


def show(rig: bpy.types.Object, scene: bpy.types.Scene, shown: bool) -> int:
    """Lay out the footprints of the uppermost bakes, or put away those that are not pinned. Gives how many are out."""
    if any(map(is_edited, owned(rig, scene))):
        raise FootfallError("A footprint has been edited since the last bake. Press Update first, or undo the edit.")
    _remove([each for each in owned(rig, scene) if not is_pinned(each)])
    rig.footfall.show_prints = shown
    for action, handle in records.plays(rig):
        record = records.load(action, handle)
        for bake in record.bakes:
            for plant in bake.footprints:
                plant.pop("number", None)
        for bake in records.uppermost(record.bakes):
            follow(rig, scene, bake, bake.start, bake.end)
        records.save(action, handle, record)
    return len(owned(rig, scene))


def forget_edits(rig: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """After Clear. Pinned footprints wait for the next bake, and the others follow what is left."""
    for obj in filter(is_edited, owned(rig, scene)):
        obj.footfall.footprint.pinned, obj.footfall.footprint.laid = True, state(obj)
    if rig.footfall.show_prints:
        show(rig, scene, True)
