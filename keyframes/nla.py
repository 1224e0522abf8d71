"""The NLA: tweak mode, and the strips that Footfall adds above the animator's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..motion.arrays import Array
from ..motion.errors import FootfallError
from . import fcurves

STRIP = "footfall_strip"  # on a strip's action: the action that it was made from, and whether Footfall pushed that down


def tracks(obj: bpy.types.Object) -> list[bpy.types.NlaTrack]:
    """From the bottom up."""
    return list(obj.animation_data.nla_tracks) if obj.animation_data else []


def track_of(obj: bpy.types.Object, strip: bpy.types.NlaStrip) -> bpy.types.NlaTrack:
    return next(track for track in tracks(obj) if strip in list(track.strips))


def tweaked(obj: bpy.types.Object) -> bpy.types.NlaStrip | None:
    animation = obj.animation_data
    if not (animation and animation.use_tweak_mode):
        return None
    found = [(track, strip) for track in tracks(obj) for strip in track.strips if strip.action == animation.action]
    return max(found, key=lambda each: (each[1].active, each[0].active, each[1].select))[1] if found else None


def tweak(obj: bpy.types.Object, strip: bpy.types.NlaStrip) -> None:
    obj.animation_data.nla_tracks.active, strip.select = track_of(obj, strip), True
    obj.animation_data.use_tweak_mode = True


@contextmanager
def untweaked(obj: bpy.types.Object) -> Iterator[None]:
    """Blender lets no action be changed for another in tweak mode."""
    if strip := tweaked(obj):
        obj.animation_data.use_tweak_mode = False
    yield
    if strip:
        tweak(obj, strip)


def clock(strip: bpy.types.NlaStrip) -> tuple[float, float]:
    """The scale and the offset that take a frame of the strip's action to the scene's."""
    if strip.use_reverse or strip.use_animated_time:
        raise FootfallError(f'The NLA strip "{strip.name}" is reversed or has animated time. Turn that off first.')
    return strip.scale, strip.frame_start - strip.action_frame_start * strip.scale


def blending(obj: bpy.types.Object, strip: bpy.types.NlaStrip | None) -> tuple[str, float]:
    if strip is not None:
        return strip.blend_type, strip.influence if strip.use_animated_influence else 1.0
    animation = obj.animation_data
    return (animation.action_blend_type, animation.action_influence) if animation else ("REPLACE", 1.0)


def has_layers_under(obj: bpy.types.Object, strip: bpy.types.NlaStrip | None) -> bool:
    below = tracks(obj)[: tracks(obj).index(track_of(obj, strip))] if strip else tracks(obj)
    return any(track.strips and not track.mute for track in below)


def animated(obj: bpy.types.Object) -> tuple[float, float]:
    """The first and last frames of what is being edited, or else of all strips. With none, the first is the later."""
    strips = (
        [strip]
        if (strip := tweaked(obj))
        else [each for track in tracks(obj) for each in track.strips if not track.mute]
    )
    spans = [(each.frame_start, each.frame_end) for each in strips]
    if strip is None and obj.animation_data and obj.animation_data.action:
        spans = [obj.animation_data.action.curve_frame_range[:]]
    return min((first for first, _ in spans), default=1), max((last for _, last in spans), default=0)


def is_ours(strip: bpy.types.NlaStrip | None) -> bool:
    return bool(strip and strip.action and STRIP in strip.action)


def all_own_strips(obj: bpy.types.Object) -> list[bpy.types.NlaStrip]:
    """Footfall's strips that are not muted, from the bottom up."""
    return [strip for track in tracks(obj) for strip in track.strips if is_ours(strip) and not track.mute]


def own_strips(obj: bpy.types.Object) -> list[bpy.types.NlaStrip]:
    """Those of Footfall's that play, from the bottom up. An active action hides them all."""
    is_hidden = obj.animation_data is None or (obj.animation_data.action and not is_ours(tweaked(obj)))
    return [] if is_hidden else all_own_strips(obj)


def mark(action: bpy.types.Action, made_from: bpy.types.Action | None, pushed: bool) -> None:
    """Exporters leave out a group of properties that holds bytes."""
    action[STRIP] = {"pushed": b"1" if pushed else b"0"} | ({"source": made_from} if made_from else {})


def _was_pushed(strip: bpy.types.NlaStrip) -> bool:
    return bool(strip.action[STRIP].get("pushed") == b"1")


def _made_from(obj: bpy.types.Object, strip: bpy.types.NlaStrip) -> bpy.types.NlaStrip | None:
    action = strip.action[STRIP].get("source")
    strips = [each for track in tracks(obj)[::-1] for each in track.strips if action and each.action == action]
    return max(strips, key=lambda each: each.active) if strips else None


def source(obj: bpy.types.Object) -> bpy.types.NlaStrip | None:
    """The strip with the animator's keys, while Footfall's strips play above it."""
    return next(filter(None, (_made_from(obj, strip) for strip in own_strips(obj)[::-1])), None)


def _add(obj: bpy.types.Object, action: bpy.types.Action, slot: bpy.types.ActionSlot | None) -> bpy.types.NlaStrip:
    track = obj.animation_data.nla_tracks.new()
    track.name = action.name
    strip = track.strips.new(action.name, int(action.frame_range[0]), action)
    strip.action_slot, strip.frame_start_ui = slot, strip.action_frame_start
    return strip


def _slider(strip: bpy.types.NlaStrip, influence: float) -> None:
    """Blender keys the influence when it is switched on, and the key would put the slider back on every frame."""
    strip.use_animated_influence, strip.influence = True, influence
    for curve in strip.fcurves:
        curve.keyframe_points.clear()


def push(
    obj: bpy.types.Object, action: bpy.types.Action, slot: bpy.types.ActionSlot, keys: Any, tweaking: bool
) -> bpy.types.NlaStrip:
    """Push the active action down, and add `action` above it. `keys` is the strip of the animator's keys, if any."""
    animation = obj.animation_data or obj.animation_data_create()
    animation.use_tweak_mode, animation.use_nla = False, True
    pushed = bool(animation.action and keys is None) or any(
        _was_pushed(each) for each in own_strips(obj) if keys is not None and _made_from(obj, each) == keys
    )
    if animation.action:
        below = _add(obj, animation.action, animation.action_slot)
        below.blend_type, below.extrapolation = animation.action_blend_type, animation.action_extrapolation
        if animation.action_influence < 1:
            _slider(below, animation.action_influence)
        animation.action, animation.action_blend_type, animation.action_influence = None, "REPLACE", 1
        keys = keys or below
    others = [each for track in tracks(obj) for each in track.strips if not track.mute]
    mark(action, keys and keys.action, pushed)
    strip = _add(obj, action, slot)
    _slider(strip, 1.0)
    if any(each.frame_end > strip.frame_end + 0.5 for each in others):
        strip.extrapolation = "NOTHING"
    elif any(each.frame_start < strip.frame_start - 0.5 for each in others):
        strip.extrapolation = "HOLD_FORWARD"
    if tweaking:
        tweak(obj, strip)
    return strip


def influence_keys(strip: bpy.types.NlaStrip) -> Array:
    curve = strip.fcurves.find("influence")
    return fcurves.read(curve) if curve else fcurves.NO_KEYS


def remove(obj: bpy.types.Object, strips: list[bpy.types.NlaStrip]) -> None:
    """Remove strips of Footfall's. With the last that was made from it, an action that was pushed down comes back."""
    animation = obj.animation_data
    for strip in strips[::-1]:
        keys, pushed, tweaking = _made_from(obj, strip), _was_pushed(strip), tweaked(obj)
        animation.use_tweak_mode, resumed = False, None if tweaking == strip else tweaking
        track, action = track_of(obj, strip), strip.action
        track.strips.remove(strip)
        if not track.strips:
            animation.nla_tracks.remove(track)
        if not action.users:
            bpy.data.actions.remove(action)
        elif action.is_editable and action.users == action.use_fake_user:
            del action[STRIP]
        heirs = [each for each in all_own_strips(obj) if _made_from(obj, each) == keys]
        if keys and pushed and not heirs and _can_be_active(obj, keys):
            animation.action = keys.action
            animation.action_slot, animation.action_extrapolation = keys.action_slot, keys.extrapolation
            animation.action_blend_type, animation.action_influence = blending(obj, keys)
            animation.nla_tracks.remove(tracks(obj)[-1])
        elif tweaking and (resumed := resumed or (heirs[-1] if heirs else keys)):
            tweak(obj, resumed)


def _can_be_active(obj: bpy.types.Object, strip: bpy.types.NlaStrip) -> bool:
    """Whether a strip's action would play the same as the active one, and that place is free."""
    is_plain = not (strip.use_reverse or strip.use_animated_time or len(influence_keys(strip))) and strip.repeat == 1
    return (
        not obj.animation_data.action and is_plain and clock(strip) == (1, 0) and [strip] == tracks(obj)[-1].strips[:]
    )
