"""Find a rig's proxy objects, and read them into plain data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..character.evaluator import stand_in, world_matrices
from ..character.shot import Shot
from ..character.space import MotionSpace
from ..motion import quat
from ..motion.arrays import Array, interpolate, smoothstep
from ..motion.constraints import Ghost, Proxy
from ..motion.errors import FootfallError
from ..motion.path import Ground, heading_of
from ..motion.travel.path_timing import lengths_along
from ..properties.settings import UNMET, VERSION
from .following import paths

MOST = 500


@dataclass(frozen=True)
class Marker:
    obj: bpy.types.Object
    span: tuple[float, float]  # its first and last frames, inside the range

    @property
    def kind(self) -> str:
        """Empty for a proxy."""
        return str(self.obj.footfall.proxy.kind)


# Given each smart object's socket and its proxies' first and last frames from it, the frames that they are used on.
Schedule = Callable[[dict[bpy.types.Object, tuple[int, int]]], dict[bpy.types.Object, int]]


def owned(rig: bpy.types.Object, scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """Proxies and sockets, and the beats in which it is the partner."""
    own = (each for each in scene.objects if (proxy := each.footfall.proxy).rig and rig in (proxy.rig, proxy.partner))
    return sorted(own, key=lambda each: each.name)


def socket_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    return obj.parent if obj.parent and obj.parent.footfall.proxy.smart else None


def gather(
    rig: bpy.types.Object, scene: bpy.types.Scene, start: float, end: float, schedule: Schedule | None = None
) -> list[Marker]:
    """The enabled proxies that touch the range."""
    settings = {each: each.footfall.proxy for each in owned(rig, scene) if each.footfall.proxy.enabled}
    if newer := [each.name for each, own in settings.items() if own.version > VERSION]:
        raise FootfallError(f'The proxy "{newer[0]}" is from a newer Footfall. Update Footfall.')
    frames = {each: own.frame for each, own in settings.items() if own.smart}
    if schedule is not None:
        spans = {}
        for socket in (each for each in frames if is_left_to_path(each)):
            _refuse_orphan(socket, frames[socket])
            spans[socket] = _span(socket)
        frames = {each: frame for each, frame in frames.items() if each not in spans} | schedule(spans)
    markers = []
    for obj, own in settings.items():
        socket = socket_of(obj)
        if (own.smart and not (own.kind and obj in frames)) or (socket is not None and socket not in frames):
            continue
        first = frames[obj] if own.kind else own.frame + frames.get(socket, 0)
        if first <= end and first + own.hold >= start:
            _refuse_orphan(socket or obj, first)
            markers.append(Marker(obj, (max(first, start), min(first + own.hold, end))))
    if len(markers) > MOST:
        raise FootfallError(f'"{rig.name}" has over {MOST} proxies in the range. Work on a shorter range.')
    return markers


def is_left_to_path(socket: bpy.types.Object) -> bool:
    """Whether a path sets its frame. Once the animator changes the frame that a path gave it, that frame holds."""
    own = socket.footfall.proxy
    return bool(own.smart and own.when_met and own.met_on in (UNMET, own.frame))


def _span(socket: bpy.types.Object) -> tuple[int, int]:
    """The first and last frames of a smart object, counted from its own."""
    members = [own for each in socket.children if (own := each.footfall.proxy).rig and own.enabled]
    first, last = (each.frame for each in members), (each.frame + each.hold for each in members)
    return min(first, default=0), max(last, default=socket.footfall.proxy.hold)


def fixed_spans(
    rig: bpy.types.Object, scene: bpy.types.Scene, start: float, end: float
) -> dict[bpy.types.Object, tuple[int, int]]:
    """The scene frames of the smart objects in the range that keep their own frames on a path."""
    own = {each: each.footfall.proxy for each in owned(rig, scene) if not is_left_to_path(each)}
    sockets = (each for each, proxy in own.items() if proxy.smart and proxy.enabled and proxy.kind != "GAZE")
    spans = {each: tuple(own[each].frame + edge for edge in _span(each)) for each in sockets}
    return {each: (first, last) for each, (first, last) in spans.items() if start <= first <= end}


def note_frames(rig: bpy.types.Object, scene: bpy.types.Scene, met: dict[str, int]) -> None:
    """Show the frames that a path has given its smart objects. One that the animator has retimed keeps that frame."""
    for obj in (each for each in owned(rig, scene) if each.is_editable and each.footfall.proxy.smart):
        own = obj.footfall.proxy
        if obj.name in met:
            own.frame = own.met_on = met[obj.name]
        elif own.when_met and not is_left_to_path(obj):
            own.when_met, own.met_on = False, UNMET


def is_orphan(obj: bpy.types.Object) -> bool:
    """Deleting a parent leaves its inverse matrix behind, which Clear Parent does not."""
    name = obj.footfall.proxy.prop
    if any(each.type == "CHILD_OF" and each.enabled and each.target is None for each in obj.constraints):
        return True
    lost = bool(name) and name not in bpy.data.objects
    return obj.parent is None and (lost or not np.allclose(obj.matrix_parent_inverse, np.eye(4)))


def _refuse_orphan(obj: bpy.types.Object, frame: int) -> None:
    if is_orphan(obj):
        name = f' "{obj.footfall.proxy.prop}"' * bool(obj.footfall.proxy.prop)
        raise FootfallError(
            f'The proxy "{obj.name}" on frame {frame} followed a prop{name} that has been deleted. '
            "Parent it to another, delete it, or press Keep It Here."
        )


def note_props(markers: list[Marker]) -> None:
    for obj in (socket_of(each.obj) or each.obj for each in markers):
        if obj.is_editable:
            obj.footfall.proxy.prop = obj.parent.name if obj.parent else ""


def _turns(space: MotionSpace, matrices: Array) -> Array:
    mirrored = space.mirror[:, None] * matrices[:, :3, :3]
    return quat.from_matrix(mirrored * [np.sign(np.linalg.det(mirrored[0])) or 1, 1, 1])


def read(
    markers: list[Marker], scene: bpy.types.Scene, shot: Shot, places: Array, rows: Array, ground: Ground | None
) -> tuple[list[Proxy], list[Ghost]]:
    """The body is at `places` on the model frames `rows`, which tells a smart object the side that it comes from."""
    space, proxies, ghosts = shot.character.space, list[Proxy](), []
    pivots: dict[bpy.types.Object, tuple[Array, float, float | None]] = {}
    for marker in sorted((each for each in markers if not each.kind), key=lambda each: each.span):
        obj, own = marker.obj, marker.obj.footfall.proxy
        frames = np.unique([*marker.span, *shot.times[(shot.times > marker.span[0]) & (shot.times < marker.span[1])]])
        times, tolerance = np.interp(frames, shot.times, shot.model_times), own.tolerance / space.metre
        if own.part == "BODY":
            if obj.type != "ARMATURE" or tuple(obj.data.bones.keys()) != shot.character.rig.bones.names:
                raise FootfallError(
                    f'The proxy "{obj.name}" on frame {frames[0]:g} is for the whole body, but is not a ghost of '
                    "this rig. Add it again."
                )
            with stand_in(obj, scene) as evaluator:
                sampled = evaluator.sample(frames[[0, -1]])
            poses = space.read(replace(sampled, world=space.parked(sampled.world, frames[[0, -1]])))
            ghosts.append(
                Ghost(Proxy(obj.name, "HIPS", frames[[0, -1]], times[[0, -1]], poses.root, None, tolerance), poses)
            )
            continue
        matrices, heading = space.parked(world_matrices(obj, scene, frames), frames), None
        points, turns = space.from_world(matrices[:, :3, 3]), _turns(space, matrices)
        if own.curve is not None:
            points = space.from_world(_along_curve(obj, frames))
        elif (socket := socket_of(obj)) is not None:
            if socket not in pivots:
                latest = max(np.searchsorted(rows, times[0]) - 1, 0)
                origin = proxies[-1].places[-1] if proxies and proxies[-1].times[-1] > rows[latest] else places[latest]
                pivots[socket] = _pivot(socket, scene, space, frames[:1], origin[:2])
            centre, angle, heading = pivots[socket]
            points, turns = centre + quat.rotate(quat.yaw(angle), points - centre), quat.mul(quat.yaw(angle), turns)
        rotations = quat.mul(turns, quat.inv(space.figure.align[space.figure.body.joint(own.part)]))
        if own.planted and (leg := space.figure.body.limb(own.part)) in space.figure.body.legs:
            points[:, 2] = (ground(points) if ground else 0) - np.asarray(leg.soles)[0, 2]
        proxies.append(
            Proxy(
                obj.name, own.part, frames, times, points, rotations if own.use_rotation else None, tolerance, heading
            )
        )
    return proxies, ghosts


def _along_curve(obj: bpy.types.Object, frames: Array) -> Array:
    """Where a proxy that follows a curve is on these frames. It eases off the first point and onto the last."""
    own, socket = obj.footfall.proxy, socket_of(obj)
    if own.hold < 2:
        raise FootfallError(f'The proxy "{obj.name}" has no time to follow "{own.curve.name}". Give it a Hold.')
    points, first = paths.curve_points(own.curve), own.frame + (socket.footfall.proxy.frame if socket else 0)
    along = lengths_along(points)
    return interpolate(along, points, smoothstep((frames - first) / own.hold) * along[-1])


def _pivot(
    socket: bpy.types.Object, scene: bpy.types.Scene, space: MotionSpace, frames: Array, origin: Array
) -> tuple[Array, float, float | None]:
    """Where a socket is, the angle that it turns by for a body that comes from `origin`, and the heading then."""
    matrix = space.parked(world_matrices(socket, scene, frames), frames)
    centre, heading = space.from_world(matrix[0, :3, 3]), float(quat.heading(_turns(space, matrix)[0]))
    turn = float(quat.wrap(heading_of(centre[:2] - origin) - heading))
    turn = {"EITHER": np.pi * (abs(turn) > np.pi / 2), "ANY": turn}.get(approach := socket.footfall.proxy.approach, 0.0)
    return centre, turn, None if approach == "FREE" else heading + turn
