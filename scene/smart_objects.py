"""Smart objects: a reusable set of proxies, hung from a socket on a mesh."""

from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector
from mathutils.bvhtree import BVHTree

from ..character.shot import Shot
from ..character.space import MotionSpace
from ..keyframes.frames import scene_rate
from ..motion import quat
from ..motion.arrays import Array, Z, norm
from ..motion.body import Body
from ..motion.errors import FootfallError
from ..motion.path import Path
from ..motion.skeleton import FPS
from ..motion.travel.path_timing import lengths_along
from ..planning.reaching.smart_objects import REACH_TOP, SHIPPED, Contact, SmartObject
from ..planning.reaching.spots import stop_on
from . import ground, proxy_objects
from .physics import throws

RAY_WIDTH = 0.8  # standard metres on either side of the path
RAY_HEIGHTS = (0.2, 0.9, 1.6)
SETTLING, SITTING = 2.3, 2.9  # seconds that halting, reaching or sitting down, and setting off again cost
SETTING_OFF = 0.3  # seconds that a start or a stop costs
TALLEST_STEP, DEEPEST_STEP = 0.55, 0.5


def attach(
    rig: bpy.types.Object, scene: bpy.types.Scene, prop: bpy.types.Object, behaviour: SmartObject, frame: int
) -> bpy.types.Object:
    if prop.type != "MESH":
        raise FootfallError(f'"{prop.name}" is not a mesh. Choose the mesh that the character is to use.')
    space, sampled = proxy_objects.space_on_frame(rig, scene, frame)
    place, heading = _socket(prop, rig, space, behaviour, space.read(sampled).root[0])
    if behaviour is SHIPPED["STEP_OVER"]:
        behaviour = _spread(
            behaviour, prop.name, quat.rotate(quat.yaw(-heading), ground.triangles(prop, rig, space)[0]), space.metre
        )
    if behaviour is SHIPPED["SIT"]:
        behaviour = _seated(behaviour, space.figure.body, place[2] - ground.triangles(prop, rig, space)[0][:, 2].min())
    socket = proxy_objects.empty(f"{behaviour.name} {prop.name}", "ARROWS", 0.2 * space.metre)
    socket.location, socket.rotation_euler = space.to_world(place), (0, 0, heading * space.mirror[0])
    proxy_objects.claim(socket, rig, scene, "HIPS", frame)
    proxy_objects.hang(socket, prop)
    own = socket.footfall.proxy
    own.smart, own.approach, own.socket = behaviour.name, behaviour.approach, behaviour.socket
    frames = FPS / scene_rate(scene)
    for contact in behaviour.contacts:
        obj = proxy_objects.empty(
            f"{prop.name} {proxy_objects.LABELS[contact.part]}", "SPHERE", proxy_objects.SIZE * space.metre
        )
        proxy_objects.claim(obj, rig, scene, contact.part, round(contact.start * frames))
        obj.parent, obj.location, obj.show_name = socket, np.array(contact.place) * space.metre * space.mirror, False
        own, align = obj.footfall.proxy, space.figure.align[space.figure.body.joint(contact.part)]
        own.hold, own.tolerance = round(contact.end * frames) - own.frame, contact.tolerance * space.metre
        own.planted, own.use_rotation = contact.planted, contact.rotation is not None
        obj.rotation_euler = quat.to_euler(quat.mul(np.array(contact.rotation or quat.IDENTITY), align), "XYZ")
    return socket


def _seated(sit: SmartObject, body: Body, height: float) -> SmartObject:
    """The sit, with the hips as far over the seat as the body is thick, and the feet where the legs reach."""
    leg, rest = body.legs[0], body.skeleton.rest
    hip, (thigh, shin) = rest[leg.joints[0]], norm(np.diff(rest[[*leg.joints[:2], leg.end]], axis=0))
    # A thigh that lies forward rests on its back, and the pelvis on its underside.
    solid, pelvis = [each for each in body.volume if not each.loose], body.joints_of("hips", "pelvis")
    depths = [each.corners[:, 1].max() for each in solid if each.joint == leg.joints[0]]
    depths += [hip[2] - rest[each.joint, 2] - each.corners[:, 2].min() for each in solid if each.joint in pelvis]
    over = float(np.clip(max(depths, default=0.08) + 0.006, 0.06, 0.3))
    # On a high seat the thighs slope down, over its front edge.
    over += 0.3 * float(np.clip(height + over + np.asarray(leg.soles)[0, 2] - shin, 0, 0.15))
    drop = height + over + np.asarray(leg.soles)[0, 2]
    ahead = np.sqrt(max(thigh**2 - max(drop - shin, 0) ** 2, 0.01)) - 0.04 + max(shin - drop, 0) * 0.8
    apart, middle = max(abs(hip[0]) + 0.02, 0.11), body.centre(body.rest_pose)[0]
    places = [(0, 0.02 - middle[1], over - middle[2]), *((side * apart, 0.02 - ahead, -0.35) for side in (1, -1))]
    return replace(sit, contacts=tuple(replace(each, place=at) for each, at in zip(sit.contacts, places)))


def _spread(step: SmartObject, name: str, vertices: Array, metre: float) -> SmartObject:
    """The step, lengthened to clear these vertices."""
    _, depth, height = np.ptp(vertices, axis=0)
    if height > TALLEST_STEP or depth > DEEPEST_STEP:
        raise FootfallError(
            f'"{name}" is too big to step over. The most is {TALLEST_STEP * metre:.2g} units high and '
            f"{DEEPEST_STEP * metre:.2g} across. To step onto it, make it part of the ground."
        )
    places = np.array([each.place for each in step.contacts])
    places[:, 1] += np.sign(places[:, 1]) * (depth / 2 - 0.075)
    return replace(step, contacts=tuple(replace(each, place=tuple(at)) for each, at in zip(step.contacts, places)))


def _socket(
    prop: bpy.types.Object, rig: bpy.types.Object, space: MotionSpace, behaviour: SmartObject, body: Array
) -> tuple[Array, float]:
    """Where on the mesh the socket goes, and which way the character faces there."""
    vertices, triangles = ground.triangles(prop, rig, space)
    tree = BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True)
    turn = quat.yaw(heading := float(prop.matrix_world.to_euler().z * space.mirror[0]))
    own = quat.rotate(quat.inv(turn), vertices)
    middle, size = quat.rotate(turn, (own.min(0) + own.max(0)) / 2), np.ptp(own, axis=0)
    sides = heading + np.arange(4) * np.pi / 2
    outward = quat.rotate(quat.yaw(sides), np.array([0.0, -1.0, 0.0]))
    nearness = outward @ (body - middle) / max(float(norm(body - middle)), 1e-9)

    def hit(origin: Array, direction: Array) -> Array:
        found = tree.ray_cast(Vector(origin), Vector(direction))[0] or tree.find_nearest(Vector(origin))[0]
        return np.array(found)

    if behaviour.socket == "FACE":  # the broadest that the character can see
        side = int(np.argmax(nearness + 0.7 * np.tile(size[:2], 2) / size[:2].max(initial=1e-9)))
        return hit(middle + outward[side] * size.max(), -outward[side]), sides[side] + np.pi
    above = middle + size[2] * Z
    if behaviour.socket == "SEAT":  # it faces away from its back, if it has one
        seat = hit(above, -Z)
        back = vertices[vertices[:, 2] > seat[2] + 0.1]
        side = int(
            np.argmax(
                outward @ (middle - back.mean(0)) if len(back) else nearness + np.tile(size[:2], 2) / size[:2].max()
            )
        )
        return seat + outward[side] * max(size[(side + 1) % 2] / 2 - 0.2, 0), sides[side]
    top = np.append(middle[:2], middle[2] + size[2] / 2)
    if behaviour.socket == "RIDGE":
        return top, sides[int(np.argmax(np.tile(size[:2], 2) - 1e-3 * nearness))]
    return top, heading


def describe(rig: bpy.types.Object, scene: bpy.types.Scene, prop: bpy.types.Object, name: str) -> SmartObject:
    """The proxies on a prop, in a form that fits any rig and mesh. Those with no socket count from the mesh's top."""
    members = [each for each in prop.children_recursive if each.footfall.proxy.rig == rig and each.type == "EMPTY"]
    socket = next((each for each in members if each.footfall.proxy.smart), None)
    if socket and socket.footfall.proxy.kind == "PICK_UP" and len(members) == 1:
        return SmartObject(name, "TOP", "ANY", (REACH_TOP,))
    if not (members := [each for each in members if not each.footfall.proxy.smart]):
        raise FootfallError(f'No proxy of "{rig.name}" is parented to "{prop.name}". Parent some to it first.')
    space, seconds = proxy_objects.space_on_frame(rig, scene, scene.frame_current)[0], scene_rate(scene) / FPS
    zero = socket.footfall.proxy.frame if socket else min(each.footfall.proxy.frame for each in members)
    if socket:
        blank = SmartObject(name, socket.footfall.proxy.socket or "TOP", socket.footfall.proxy.approach, ())
        origin, turn = socket.matrix_world.translation, socket.matrix_world.to_quaternion()
    else:
        blank = SmartObject(name, "TOP", "FREE", ())
        place, heading = _socket(prop, rig, space, blank, np.zeros(3))
        origin, turn = space.to_world(place), Quaternion(quat.yaw(heading * space.mirror[0]))
    back, contacts = Matrix.LocRotScale(origin, turn, None).inverted(), []
    for obj in members:
        first = obj.footfall.proxy.frame - (0 if socket and obj.parent == socket else zero)
        proxy, inside = obj.footfall.proxy, back @ obj.matrix_world
        rotation = quat.mul(
            np.array(inside.to_quaternion()), quat.inv(space.figure.align[space.figure.body.joint(proxy.part)])
        )
        contacts.append(
            Contact(
                proxy.part,
                first * seconds,
                (first + proxy.hold) * seconds,
                tuple((np.array(inside.translation) / space.metre * space.mirror).tolist()),
                proxy.tolerance / space.metre,
                proxy.planted,
                tuple(rotation.tolist()) if proxy.use_rotation else None,
            )
        )
    return replace(blank, contacts=tuple(contacts))


def met(
    scene: bpy.types.Scene,
    shot: Shot,
    path: Path,
    notes: list[str],
    spans: dict[bpy.types.Object, tuple[int, int]],
    fixed: dict[bpy.types.Object, tuple[int, int]],
) -> dict[bpy.types.Object, int]:
    """The frame of each smart object in `spans` that the path meets. The walk is at one pace between the `fixed` ones.

    `spans` counts from each one's own frame, and `fixed` has the scene's frames.
    """
    space, arrivals, (first, last) = shot.character.space, {}, shot.times[[0, -1]]
    second, along = FPS * np.ptp(shot.times) / np.ptp(shot.model_times), lengths_along(path.points)
    for socket in (*spans, *fixed):
        if (row := _met_on(socket, scene, space, path, first)) is not None:
            arrivals[socket] = row
        elif socket in spans:
            notes.append(f'The path does not meet the smart object "{socket.name}", so that was left out')

    def halt(socket: bpy.types.Object) -> float:
        own = socket.footfall.proxy
        return second * {"SEAT": SITTING, "RIDGE": 0.0}.get(own.socket, SETTLING * (own.approach != "EITHER"))

    # The path's own timing, without its start and stop, says how the time between two beats is shared.
    clock = np.interp(along, [0, along[-1]], [first, last])
    clock = np.where(path.speeds < 0.05, np.interp(np.arange(len(path)), shot.model_times, shot.times), clock)
    clock, frames, waiting = np.maximum.accumulate(clock), {}, list[bpy.types.Object]()
    free_from, since = first + SETTING_OFF * second * (path.speeds[0] < 0.3), first
    for socket in [*sorted(arrivals, key=lambda each: arrivals[each]), None]:
        if socket in spans:
            waiting.append(socket)
            continue
        reached = last if socket is None else clock[arrivals[socket]]
        until = (
            last - SETTING_OFF * second * (path.speeds[-1] < 0.3)
            if socket is None
            else fixed[socket][0] - halt(socket) / 2
        )
        costs = [spans[each][1] - spans[each][0] + halt(each) for each in waiting]
        haste = (until - free_from - sum(costs)) / max(reached - since, 1e-6)
        if waiting and haste < 0.15:
            raise FootfallError(
                f'The smart object "{waiting[0].name}" near frame {clock[arrivals[waiting[0]]]:.0f} leaves no '
                f"time to walk the path. Give the range {sum(costs):.0f} more frames."
            )
        for number, each in enumerate(waiting):
            walked = (clock[arrivals[each]] - since) * haste
            frames[each] = round(free_from + walked + sum(costs[:number]) + halt(each) / 2 - spans[each][0])
        if socket is not None:
            free_from, since, waiting = fixed[socket][1] + halt(socket) / 2, reached, []
    return frames


def _met_on(
    socket: bpy.types.Object, scene: bpy.types.Scene, space: MotionSpace, path: Path, frame: float
) -> int | None:
    """The path's frame that is nearest to where the body stops, if a thick ray along the path meets the prop."""
    own = socket.footfall.proxy
    feet = [each for each in socket.children if each.footfall.proxy.planted] if own.socket == "SEAT" else []
    matrices = space.parked(np.array([each.matrix_world for each in feet or [socket]]))
    place = space.from_world(matrices[:, :3, 3].mean(0))
    mesh = socket.parent if socket.parent and socket.parent.type == "MESH" else None
    vertices, triangles = ground.triangles(mesh, own.rig, space) if mesh else (place[None], np.zeros((1, 3), int))
    if own.kind:  # an earlier bake may have carried the prop off
        now, place = place, space.from_world(space.parked(throws.uncarried(socket, scene, frame))[:3, 3])
        vertices = vertices + place - now
    tree = BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True)
    away = norm(path.points - place[:2])
    near = path.places[away < RAY_WIDTH + 0.7]
    if not any(tree.find_nearest(Vector(point + height * Z), RAY_WIDTH)[0] for point in near for height in RAY_HEIGHTS):
        return None
    return int(away.argmin()) if feet or own.socket == "RIDGE" else stop_on(path, place)
