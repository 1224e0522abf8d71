"""Check generated channels in Blender, and bake them as keys."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bpy
import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..motion.skeleton import Poses
from ..retarget.figure import Figure
from ..retarget.rig import Rig
from ..retarget.writer import Channels
from . import curves, records
from .curves import NO_KEYS, SAME_FRAME, Address
from .records import Bake, CurveNote, Record
from .splice import Spliced, cover, splice
from .standin import stand_in

MAX_KEYS = 20_000_000  # Blender needs about 220 bytes for each
KEYS_A_JOINT = 4.2
CHECKED_FRAMES = 4
NOTICED, DEFEATED = 0.03, 0.15  # standard metres from the intended place


def refuse_if_uneditable(obj: bpy.types.Object, into_active_action: bool = True) -> None:
    animation = obj.animation_data
    if not obj.is_editable or (obj.override_library and obj.override_library.is_system_override):
        raise FootfallError(
            f'"{obj.name}" is linked from a library and cannot be edited. Make a library override of it.'
        )
    if animation is None:
        return
    if into_active_action and animation.action and (animation.action.library or animation.action.override_library):
        raise FootfallError(
            f'The action "{animation.action.name}" is linked from a library and cannot be edited. Make it local.'
        )
    if animation.use_tweak_mode:
        raise FootfallError(f'"{obj.name}" is in NLA tweak mode. Leave it with Tab in the NLA editor.')
    if animation.action_blend_type != "REPLACE" or animation.action_influence < 1:
        raise FootfallError(
            f'The action of "{obj.name}" is blended with NLA tracks. Set its blending to Replace, at influence 1.'
        )


def refuse_if_too_long(frames: float, joints: int) -> None:
    if frames * joints * KEYS_A_JOINT > MAX_KEYS:
        most = int(MAX_KEYS / joints / KEYS_A_JOINT)
        raise FootfallError(
            f"{int(frames):,} frames would make over {MAX_KEYS:,} keys on this rig. Work on {most:,} frames or fewer."
        )


def properties(obj: bpy.types.Object, rig: Rig, channels: Channels) -> list[tuple[Any, str, Array]]:
    """(pose bone, attribute, values) for everything that was written."""
    bones, names = obj.pose.bones, rig.bones.names
    turned = [(bones[names[bone]], values) for bone, values in channels.rotations.items()]
    moved = [(bones[names[bone]], "location", values) for bone, values in channels.locations.items()]
    return [*moved, *((bone, curves.rotation_property(bone), values) for bone, values in turned)]


def check(
    obj: bpy.types.Object,
    scene: bpy.types.Scene,
    rig: Rig,
    figure: Figure,
    times: Array,
    channels: Channels,
    goal: Poses,
    own_action: bool,
) -> list[str]:
    """Try a few frames on a copy of the rig. What spoils them is named in a warning, or in an error if it is bad."""
    limbs = [joint for limb in (*figure.body.legs, *figure.body.arms) for joint in limb.joints]
    joints = [joint for joint in sorted({0, figure.neck[-1][0], *limbs}) if figure.bones[joint] >= 0]
    involved = {source for joint in joints for source in rig.sources(figure.bones[joint])}
    if not (obj.animation_data and obj.animation_data.drivers) and not any(rig.constraints[bone] for bone in involved):
        return []
    bends = quat.angle(goal.rotations[:, limbs[0::3]], goal.rotations[:, limbs[1::3]])
    rows = np.unique([*bends.argmax(0)[[0, -1]], *np.linspace(0, len(times) - 1, CHECKED_FRAMES + 1)[1:-1].astype(int)])
    with stand_in(obj, scene) as copy:
        written_values = properties(copy.object, rig, channels)
        if not own_action:
            copy.without_action()
        elif curves.channelbag(obj):
            copy.own_action()
            written = {bone.path_from_id(attribute) for bone, attribute, _ in written_values}
            for (path, _), curve in curves.fcurves(copy.object).items():
                curve.mute |= path in written
        if copy.object.animation_data:
            copy.object.animation_data.use_nla = False
        misses = []
        for row in rows:
            for bone, attribute, values in written_values:
                setattr(bone, attribute, one_value(values[row], attribute, bone.rotation_mode))
            got = copy.sample(times[row : row + 1]).rig.poses
            turn = quat.angle(
                got.rotations[0, figure.bones[joints]], quat.mul(goal.rotations[row, joints], figure.align[joints])
            )
            away = norm(got.positions[0, figure.bones[joints]] - goal.positions[row, joints]) / figure.scale
            # The next joint's place checks these. Their own twist is often shared out among several bones.
            turn[
                np.isin(
                    joints, [joint for limb in (*figure.body.legs, *figure.body.arms) for joint in limb.joints[:-1]]
                )
            ] = 0
            misses.append(np.maximum(away, 0.15 * turn))
    worst = np.max(misses, 0)
    if worst.max() < NOTICED:
        return []
    first = int(np.argmax(worst > 0.5 * worst.max()))  # the nearest to the hips; the rest only follow it
    message = _blame(
        obj, rig, figure.bones[joints[first]], channels, times[rows[np.argmax(np.array(misses)[:, first])]]
    )
    if worst.max() > DEFEATED:
        raise FootfallError(message)
    return [message] if "constraint" in message or "driver" in message else []


def one_value(value: Array, attribute: str, mode: str) -> Array:
    if attribute == "rotation_axis_angle":
        vector = quat.to_rotvec(value)
        return np.append(norm(vector), vector + [0, 1e-9, 0])
    return quat.to_euler(value, mode) if attribute == "rotation_euler" else value


def _blame(obj: bpy.types.Object, rig: Rig, bone: int, channels: Channels, frame: float) -> str:
    names = rig.bones.names
    driven = [each.data_path for each in obj.animation_data.drivers] if obj.animation_data else []
    said = f'The bone "{names[bone]}" does not follow the motion on frame {frame:g}'
    for source in rig.sources(bone):
        posed, written = obj.pose.bones[names[source]], source in channels.rotations or source in channels.locations
        if written and {posed.path_from_id("location"), posed.path_from_id(curves.rotation_property(posed))} & set(
            driven
        ):
            return f'{said}: a driver sets "{names[source]}". Remove the driver, or map another bone.'
        odd = [each for each in rig.constraints[source] if written or (each.kind == "OTHER" and source == bone)]
        if odd and odd[-1].kind not in ("IK", "PARENT"):
            return (
                f'{said}: the constraint "{odd[-1].name}" on "{names[source]}" holds it back. Turn that constraint off.'
            )
    return f"{said}. Check what limits it and the bones above it, or map another bone."


def prepare(
    obj: bpy.types.Object,
    rig: Rig,
    times: Array,
    channels: Channels,
    entry: Bake,
    record: Record,
    undone: dict[Address, Array],
    handles: int,
) -> Callable[[], None]:
    """Work out the keys, and return the step that writes them into the active action, which cannot be refused.

    `undone` is the curves as they are without the bake that this one replaces.
    """
    return prepare_properties(obj, properties(obj, rig, channels), times, entry, record, undone, handles)


def _refuse_curve(curve: bpy.types.FCurve, owner: Any, attribute: str, covering: bool) -> None:
    what = f'The {attribute} curve of {"the bone " * isinstance(owner, bpy.types.PoseBone)}"{owner.name}"'
    if curve.mute:
        raise FootfallError(f"{what} is muted. Unmute it, or delete it.")
    if covering and any(not modifier.mute for modifier in curve.modifiers):
        raise FootfallError(f"{what} has a modifier, which would act on the new keys too. Use Bake Action on it first.")


def prepare_properties(
    obj: bpy.types.Object,
    written: list[tuple[Any, str, Array]],
    times: Array,
    entry: Bake,
    record: Record,
    undone: dict[Address, Array],
    handles: int,
) -> Callable[[], None]:
    """As `prepare`, for any (pose bone or object, attribute, values)."""
    existing, tables, groups = curves.fcurves(obj), dict(undone), {}
    covering = entry.kind in records.MODIFIERS
    merge: Callable[..., list[Spliced | None]] = splice
    if covering:
        moving = {address for owner, attribute, _ in written for address in curves.addresses(owner, attribute)}
        frames = (
            undone[each]["co"][:, 0] if each in undone else curves.frames_of(existing[each])
            for each in moving & set(existing)
        )
        merge = partial(cover, goes_on=any((each > times[-1] + SAME_FRAME).any() for each in frames))
    for bone, attribute, values in written:
        addresses = curves.addresses(bone, attribute)
        groups[addresses[0][0]] = bone.name
        before, notes = [], []
        for address, value in zip(addresses, getattr(bone, attribute)):
            if address in existing:
                _refuse_curve(existing[address], bone, attribute, covering)
            before.append(
                undone[address]
                if address in undone
                else curves.read(existing[address])
                if address in existing
                else NO_KEYS
            )
            number = record.note_for(address, before[-1]) if address in existing else None
            notes.append(max(record.notes, default=0) + 1 if number is None else number)
            record.notes.setdefault(notes[-1], CurveNote(*address, value))
        resting = [record.notes[note].resting for note in notes]
        mode = "" if attribute == "location" else bone.rotation_mode
        values = np.broadcast_to(values, (len(times), values.shape[-1]))
        for address, note, result in zip(
            addresses, notes, merge(before, resting, notes, times, values, mode, records.Stamp(entry.kind, handles))
        ):
            if result is not None:
                tables[address] = result.keys
                record.notes[note].displaced += result.displaced
                if len(result.covered):
                    record.covered[note] = curves.in_order(record.covered.get(note, NO_KEYS), result.covered)
            elif address not in existing:
                del record.notes[note]

    def write() -> None:
        animation = obj.animation_data or obj.animation_data_create()
        if animation.action is None:
            animation.action, entry.made_action = bpy.data.actions.new(f"{obj.name}Action"), True
        records.apply(obj, record, tables, groups)
        entry.slot = animation.action_slot_handle
        record.bakes.append(entry)
        records.save(animation.action, record)

    return write


def partners(obj: bpy.types.Object, bakes: list[Bake]) -> list[bpy.types.Object]:
    """The other objects whose motion was baked together with one of `bakes`, as thrown ones are with a ragdoll."""
    runs = {bake.arguments.get("run") for bake in bakes}

    def shares(other: bpy.types.Object) -> bool:
        action = other.animation_data and other.animation_data.action
        if other == obj or (other.type == "ARMATURE") == (obj.type == "ARMATURE") or not action:
            return False
        return any(bake.arguments.get("run") in runs for bake in records.modifiers(other, records.load(action)))

    return [other for other in bpy.data.objects if other.is_editable and shares(other)] if runs else []


def undo(obj: bpy.types.Object, kinds: tuple[str, ...], start: float, end: float) -> bool:
    """Take bakes of these kinds out of a range, and say whether there were any."""
    animation = obj.animation_data
    action = animation.action
    record = records.load(action)
    maker = next((each for each in record.bakes if each.made_action), None)
    was_active = any(each.arguments.get("rigid_body") for each in record.bakes)
    if not (tables := records.without(obj, record, kinds, start, end, keep_edges=False)):
        return False
    records.apply(obj, record, tables, {})
    records.save(action, record)
    if was_active and obj.rigid_body and not records.modifiers(obj, record):
        obj.rigid_body.type = "ACTIVE"
    if maker and not curves.fcurves(obj) and len(action.slots) == 1:
        animation.action = bpy.data.actions.get(maker.previous_action)
        if action.users == action.use_fake_user:
            bpy.data.actions.remove(action)
    return True


def clear(obj: bpy.types.Object, start: float, end: float) -> bool:
    """Undo the latest kind of bake over a range, and say whether there was one."""
    refuse_if_uneditable(obj)
    if curves.channelbag(obj) is None:
        return False
    thrown = partners(obj, records.modifiers(obj, records.load(obj.animation_data.action)))
    if undo(obj, records.MODIFIERS, start, end):
        for other in thrown:
            undo(other, records.MODIFIERS, start, end)
        return True
    return any(undo(obj, kinds, start, end) for kinds in (records.GENERATORS, ("retarget",)))
