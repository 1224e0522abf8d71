"""Five shots, made as an animator would make them, for any character. `animate.py` renders them for the manual."""

from collections.abc import Callable
from dataclasses import replace

import bpy
import numpy as np

from footfall.character import bone_map, skin
from footfall.character.space import as_shown
from footfall.motion import quat
from footfall.motion.arrays import X, Z
from footfall.motion.skeleton import Clip, joined
from footfall.motion.stances import Stance, crouch, pose, stand
from footfall.planning.walking.floor_plan import height_of, radius_of
from footfall.samples import room
from footfall.samples.demo_scene import key_poses

Cast = Callable[[], bpy.types.Object]  # adds a character at the origin, and makes it active
ops = bpy.ops.footfall


def metre_of(rig: bpy.types.Object) -> float:
    """The size of the character beside a person."""
    return as_shown(rig, bone_map.analyse(rig).figure)[0].metre


def _key(rig: bpy.types.Object, poses: dict[int, Stance | Clip]) -> None:
    clips = [each if isinstance(each, Clip) else pose([each]) for each in poses.values()]
    key_poses(rig, bpy.context.scene, list(poses), joined(clips))
    bpy.context.scene.frame_end = max(poses)


def _path(points: list[tuple[float, float]], metre: float) -> str:
    curve = bpy.data.objects.new("Path", bpy.data.curves.new("Path", "CURVE"))
    spline = curve.data.splines.new("NURBS")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", [each for x, y in points for each in (x * metre, y * metre, 0, 1)])
    spline.use_endpoint_u = True
    bpy.context.scene.collection.objects.link(curve)
    return curve.name


def the_room(cast: Cast) -> None:
    """One pose and four beats."""
    rig = cast()
    body = skin.with_volume((mapped := bone_map.analyse(rig)).figure, rig, mapped).body
    doorway = max(2 * radius_of(body) + 0.45, 0.95), max(height_of(body) + 0.2, 2.1)
    room.add(rig, bpy.context.scene, room.Layout(doorway=doorway))
    ops.inbetween()


def handshake(cast: Cast) -> None:
    """Two poses at the start, a handshake, and then three poses each of talk."""
    guest, host = cast(), cast()
    point = Stance(y=-1.2, arms_forward=(0, 55), arms_out=(10, 30), elbows=(15, 40))
    shrug = Stance(y=-2.4, heading=180, arms_forward=(12, 12), arms_out=(28, 28), elbows=(85, 85))
    _key(guest, {1: stand(y=-3.6, heading=180), 190: stand(y=-2.4, heading=180), 235: shrug, 270: stand(0, -2.4, 180)})
    _key(host, {1: stand(), 170: stand(y=-1.2), 195: point, 225: stand(y=-1.2), 270: stand(y=-1.2)})
    ops.add_smart_object(kind="SHAKE_HANDS", frame=85, partner=guest.name)
    ops.add_gaze(target=guest.name, frame_start=205, frame_end=262)
    ops.inbetween()


def _tucked(y: float, height: float, pitch: float) -> Clip:
    tuck = pose([Stance(sink=0.55, back=0.1, lean=45, arms_forward=(35, 35), elbows=(60, 60))])
    tuck = replace(tuck, root=0 * tuck.root)
    return tuck.moved(quat.from_axis_angle(X, np.radians(pitch)), np.array([0, y, height]))


def stairs_and_flip(cast: Cast) -> None:
    """Eight poses, of which those in the air are soft: a run up the stairs, and a somersault off the top."""
    rig, top = cast(), 0.96
    steps: list[room.Box] = [((-1.2, -8.0, 0), (1.2, -4.5 - 0.3 * step, 0.16 * (step + 1))) for step in range(6)]
    ground = room.boxes("Stairs", (0, 0, 0), [*steps, ((-3, -13, -0.1), (3, 2, 0))], metre_of(rig), room.PLASTER)
    up = {
        frame: pose([each]).moved(quat.IDENTITY, top * Z)
        for frame, each in ((125, stand(y=-7.7)), (138, crouch(y=-7.7)))
    }
    air = {151: _tucked(-8.2, 2.15, 60), 156: _tucked(-8.62, 2.4, 160), 161: _tucked(-9.05, 2.1, 255)}
    _key(rig, {1: stand(), **up, **air, 176: crouch(y=-9.6), 200: stand(y=-9.6)})
    for frame in air:
        ops.soften_key(frame=frame)
    ops.inbetween(ground=ground.name)


def fall(cast: Cast) -> None:
    """A path, and a thrown crate."""
    rig = cast()
    metre, scene, props = metre_of(rig), bpy.context.scene, bpy.data.collections.new("Props")
    scene.frame_end = 330
    ops.follow_path(curve=_path([(0, 0), (0, -12)], metre))
    crate = room.boxes("Crate", (0.7, -4.75, 1.25), [((-0.2,) * 3, (0.2,) * 3)], metre, room.WOOD)
    scene.collection.children.link(props)
    props.objects.link(crate)
    own = crate.footfall_ragdoll
    own.thrown, own.mass, own.release, own.velocity = True, 40, 66, np.array([-2.0, 7.0, 1.6]) * metre
    ops.ragdoll(colliders=props.name)


def dog(cast: Cast) -> None:
    """One path, with keys on its timing: a walk, a trot and a gallop."""
    rig = cast()
    bpy.context.scene.frame_end = 240
    path = bpy.data.objects[_path([(0, 0), (0, -4), (3, -9), (-3, -16), (0, -26)], metre_of(rig))]
    for frame, share in ((1, 0), (80, 11), (150, 38), (205, 88), (240, 100)):
        path.footfall.progress = share
        path.keyframe_insert("footfall.progress", frame=frame)
    ops.follow_path(curve=path.name)
