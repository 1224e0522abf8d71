"""A digest of what a bake was made from. It is kept in the record, so that a change shows, even after an undo."""

import base64
import zlib
from typing import Any

import bpy
import numpy as np

from ...character import key_poses
from ...character.character import Character
from ...keyframes import fcurves, stamps
from ...keyframes.action import ActionView
from ...keyframes.bulk import gather
from ...keyframes.frames import among
from ...keyframes.records import CLEAN_UPS, Bake, Record
from ...motion.arrays import Array
from ...retarget.controls import parts
from ...scene import dials, lookup, proxies
from ...scene.following import paths

PROXY_FIELDS = ("enabled", "part", "frame", "hold", "tolerance", "use_rotation", "planted", "approach", "when_met")


def watched(character: Character) -> list[str]:
    """The bones whose keys are key poses."""
    bones = parts.bones(character.space.figure, character.controls, parts.PARTS) | key_poses.movers(
        character.rig, character.controls
    )
    return [character.rig.bones.names[bone] for bone in sorted(bones) if bone != key_poses.OBJECT]


def read(view: ActionView, record: Record, scene: bpy.types.Scene, bake: Bake, bones: list[str]) -> dict[str, Any]:
    """The digest of a bake's inputs. A clean-up has replaced the keys that it was made from, and has none."""
    if bake.kind in CLEAN_UPS:
        return {"bones": bones}
    found = {
        "bones": bones,
        "keys": _key_poses(view, record, bones),
        "proxies": _proxies(view.obj, scene, bool(bake.path)),
    }
    if keyed := dials.keyed(scene, bake.recipe, np.arange(np.floor(bake.start), bake.end + 1)):
        found["dials"] = {
            name: base64.b64encode(each.astype(np.float16).tobytes()).decode() for name, each in keyed.items()
        }
    if guide := lookup.find(bpy.data.objects, bake.recipe.curve):
        is_curve = guide.type == "CURVE" and len(guide.data.splines) == 1
        points = paths.curve_points(guide)[:, :2] if is_curve else np.zeros((0, 2))
        look_at = lookup.find(bpy.data.objects, bake.recipe.look_at)
        found["curve"] = base64.b64encode(points.astype(np.float32).tobytes()).decode()
        found["timing"] = _digest([_keys(guide), None if is_curve else _placing(guide), look_at and _placing(look_at)])
    return found


def curve(digest: dict[str, Any]) -> Array:
    return np.frombuffer(base64.b64decode(digest.get("curve", "")), np.float32).reshape(-1, 2)


def dial(digest: dict[str, Any], name: str) -> Array:
    """A keyed dial's value on each frame from the bake's first. Empty if it had no keys."""
    return np.frombuffer(base64.b64decode(digest.get("dials", {}).get(name, "")), np.float16)


def _digest(values: Any) -> int:
    return zlib.crc32(repr(values).encode())


def _key_poses(view: ActionView, record: Record, bones: list[str]) -> list[list[float]]:
    """The frames of the animator's keys, and a number for the values on each."""
    owners = [view.obj, *(bone for name in bones if (bone := view.obj.pose.bones.get(name)))]
    frames, terms, soft = [np.zeros(0)], [np.zeros(0)], np.sort([each.frame for each in record.soft])
    for owner in owners:
        for attribute in ("location", fcurves.rotation_property(owner)):
            for address in fcurves.addresses(owner, attribute):
                keys = view.outline(address)
                keys = keys.take(np.flatnonzero(~stamps.is_stamped(keys)))
                if not len(keys):
                    continue
                values = keys["co"][:, 1].astype(float)
                values = np.abs(values) if attribute == "rotation_quaternion" else values  # a bake may flip its sign
                frames.append(keys["co"][:, 0].astype(float).round(2))
                terms.append((values + 1 + among(keys["co"][:, 0], soft)) * (1 + _digest(address) / 2**32))
    keyed, places = np.unique(np.concatenate(frames), return_inverse=True)
    marks = key_poses.timing_marks(view.curves, owners[1:])
    sums = (
        np.bincount(places, np.concatenate(terms), len(keyed))
        + among(keyed, marks.impacts)
        + 2 * among(keyed, marks.drifts)
    )
    return [keyed.tolist(), sums.round(7).tolist()]


def _keys(obj: bpy.types.Object) -> list[bytes]:
    fields = ("co", "handle_left", "handle_right")
    return [
        gather(each.keyframe_points, name, 2).tobytes() for each in fcurves.fcurves(obj).values() for name in fields
    ]


def _placing(obj: bpy.types.Object | None) -> list[Any]:
    """What puts an object where it is, whichever frame the scene is on."""
    if obj is None:
        return []
    animated = fcurves.fcurves(obj)
    still = [
        round(value, 5)
        for name in ("location", fcurves.rotation_property(obj), "scale")
        for index, value in enumerate(getattr(obj, name))
        if (name, index) not in animated
    ]
    moves = [gather(each.keyframe_points, "co", 2).tobytes() for (path, _), each in animated.items() if "[" not in path]
    pose = obj.type == "ARMATURE" and obj.footfall.proxy.rig and gather(obj.pose.bones, "matrix_basis", 16).tobytes()
    return [still, moves, pose, *_placing(obj.parent)]


def _beat_placing(obj: bpy.types.Object) -> list[Any]:
    """Where a beat or its target is, and the keys of its clip."""
    own = obj.footfall.proxy
    return [_placing(own.target or obj), own.action and _curves(own.action)]


def _curves(action: bpy.types.Action) -> list[bytes]:
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [gather(each.keyframe_points, "co", 2).tobytes() for bag in bags for each in bag.fcurves]


def _proxies(rig: bpy.types.Object, scene: bpy.types.Scene, on_path: bool) -> dict[str, list[Any]]:
    """By name: the first and last frames, or none where the path sets them, and a number for all else."""
    found = {}
    for obj in proxies.owned(rig, scene):
        own, socket = obj.footfall.proxy, proxies.socket_of(obj)
        above = socket.footfall.proxy if socket else own
        first = own.frame + (above.frame if socket else 0)
        span = [None, None] if on_path and proxies.is_left_to_path(socket or obj) else [first, first + own.hold]
        if own.enabled and above.enabled:
            state = [[getattr(own, name) for name in PROXY_FIELDS], _placing(obj)]
            state += [[paths.curve_points(own.curve).round(5).tobytes()]] if own.curve else []
            if own.kind:
                state = [
                    state[0],
                    own.hand,
                    _beat_placing(obj),
                    own.partner and own.partner.name,
                    own.action and own.action.name,
                ]
            found[obj.name] = [*span, _digest(state)]
    return found
