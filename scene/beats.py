"""Beats: everything that a character is to do on some frame, as objects in the scene and markers on the timeline."""

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ..character.files import sources
from ..keyframes.frames import scene_rate
from ..motion.arrays import Array, Z
from ..motion.errors import FootfallError
from ..motion.skeleton import FPS
from ..planning.reaching.smart_objects import HANDLINGS
from . import ground, proxies, proxy_objects

MARK = "\u25c6 "  # starts the name of each marker that stands for a beat
SHARED = ("HAND_OVER", "SHAKE_HANDS")
INSET = 0.13  # standard metres from a surface's edge, at which a prop is put down


def listed(rig: bpy.types.Object, scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The rig's beats in time order. A smart object is one, however many proxies it has."""
    own = (each for each in proxies.owned(rig, scene) if proxies.socket_of(each) is None)
    return sorted(own, key=lambda each: each.footfall.proxy.frame)


def sync_markers(scene: bpy.types.Scene) -> None:
    """Give each beat a marker. A beat whose marker has been dragged takes that frame."""
    markers, kept = scene.timeline_markers, set()
    for obj in (each for each in scene.objects if each.footfall.proxy.rig and not proxies.socket_of(each)):
        own, name = obj.footfall.proxy, MARK + obj.name
        if not (obj.is_editable and scene.is_editable):
            continue
        if (marker := markers.get(own.marker)) is None or marker.name in kept:
            marker = markers.new(name, frame=own.frame)
            marker.select = False
        elif marker.frame != own.marked:
            own.frame = marker.frame
        if (marker.name, marker.frame, own.marker, own.marked) != (name[:63], own.frame, name[:63], own.frame):
            marker.name, marker.frame = name, own.frame
            own.marker, own.marked = marker.name, own.frame
        kept.add(marker.name)
    for marker in [
        each for each in markers if each.name.startswith(MARK) and each.name not in kept and not each.camera
    ]:
        markers.remove(marker)


def _beat(
    rig: bpy.types.Object,
    scene: bpy.types.Scene,
    kind: str,
    label: str,
    about: str,
    frame: int,
    place: Array,
    size: float,
) -> bpy.types.Object:
    obj = proxy_objects.empty(f"{label} {about}", "SINGLE_ARROW" if kind == "GAZE" else "ARROWS", size)
    obj.location = place
    proxy_objects.claim(obj, rig, scene, "HIPS", frame)
    own = obj.footfall.proxy
    own.kind, own.smart, own.approach, own.when_met = kind, label, "ANY", kind in HANDLINGS and kind not in SHARED
    return obj


def add_handling(
    rig: bpy.types.Object,
    scene: bpy.types.Scene,
    kind: str,
    prop: bpy.types.Object | None,
    frame: int,
    hand: str,
    partner: bpy.types.Object | None,
) -> bpy.types.Object:
    (label, seconds), (space, sampled) = HANDLINGS[kind], proxy_objects.space_on_frame(rig, scene, frame)
    if kind in SHARED:
        if partner is None or partner.type != "ARMATURE" or partner == rig:
            raise FootfallError(f"{label} needs a partner. Choose another character's armature.")
        proxy_objects.space_on_frame(partner, scene, frame)
    if prop is not None and prop.type != "MESH":
        raise FootfallError(f'"{prop.name}" is not a mesh. Choose the mesh that the character is to use.')
    place = body = space.read(sampled).root[0]
    if prop is not None:
        vertices, triangles = ground.triangles(prop, rig, space)
        place = (vertices.min(0) + vertices.max(0)) / 2
        if kind == "PUT_DOWN":
            earlier = [
                each
                for each in listed(rig, scene)
                if each.footfall.proxy.frame < frame and each.footfall.proxy.kind != "GAZE"
            ]
            origin = space.from_world(np.array(earlier[-1].matrix_world.translation)) if earlier else body
            place = _on_top(vertices, triangles, origin)
    obj = _beat(
        rig, scene, kind, label, (prop or partner or rig).name, frame, space.to_world(place), 0.15 * space.metre
    )
    own = obj.footfall.proxy
    own.hold, own.hand, own.partner = (
        round(seconds * FPS / scene_rate(scene)),
        hand,
        partner if kind in SHARED else None,
    )
    if prop is not None:
        proxy_objects.hang(obj, prop)
    return obj


def _on_top(vertices: Array, triangles: Array, origin: Array) -> Array:
    """A point on a mesh's upper side, a little in from the edge that faces `origin`."""
    tree, low, high = (
        BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True),
        vertices.min(0),
        vertices.max(0),
    )
    inset = np.minimum(INSET, (high - low) / 2)
    near, middle = np.clip(origin, low + inset, high - inset), (low + high) / 2
    for share in np.linspace(0, 1, 11):
        point = near + (middle - near) * share
        around = (
            point
            + np.minimum(inset, 0.8 * INSET) * np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]) * 0.9
        )
        hits = [tree.ray_cast(Vector((x, y, min(high[2] + 0.01, 1.5 + low[2]))), Vector(-Z))[0] for x, y, _ in around]
        if all(hits) and np.ptp([each.z for each in hits]) < 0.03:
            return np.array(hits[0])
    return np.append(middle[:2], high[2])


def add_gaze(
    rig: bpy.types.Object, scene: bpy.types.Scene, target: bpy.types.Object, first: int, last: int
) -> bpy.types.Object:
    if last < first or target == rig:
        raise FootfallError("A gaze needs a target other than the character, and must not end before it starts.")
    space = proxy_objects.space_on_frame(rig, scene, first)[0]
    obj = _beat(
        rig, scene, "GAZE", "Look At", target.name, first, np.array(target.matrix_world.translation), 0.1 * space.metre
    )
    obj.footfall.proxy.target, obj.footfall.proxy.hold = target, last - first
    return obj


def add_action(
    rig: bpy.types.Object,
    scene: bpy.types.Scene,
    action: bpy.types.Action,
    frame: int,
    location: Array | None,
    turn: float,
) -> bpy.types.Object:
    """The clip starts at `location`. It is turned by so many radians from how it was made."""
    if sources.channels_for(rig, action) is None:
        raise FootfallError(
            f'The action "{action.name}" moves no bone of "{rig.name}". Retarget it first, or choose another.'
        )
    if rig.animation_data and action == rig.animation_data.action:
        raise FootfallError(
            f'"{action.name}" is the action that the shot goes into. Start a new action, and key a first pose in it.'
        )
    if location is not None and not np.isfinite(location).all():
        raise FootfallError(f"The location of the clip on frame {frame} is not a finite number. Correct it.")
    space, sampled = proxy_objects.space_on_frame(rig, scene, frame)
    place = space.read(sampled).root[0] * (1 - Z) if location is None else space.from_world(location)
    obj = _beat(rig, scene, "ACTION", "Play", action.name, frame, space.to_world(place), 0.4 * space.metre)
    obj.rotation_euler.z = turn
    obj.footfall.proxy.action, obj.footfall.proxy.hold = action, round(np.ptp(action.curve_frame_range))
    return obj
