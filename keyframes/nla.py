"""The NLA: tweak mode, and the strips that Footfall adds above the animator's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..motion.errors import FootfallError

STRIP = "footfall_strip"  # on a strip's action: the track with the keys that it was made from, and who put them there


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


def own_strips(obj: bpy.types.Object) -> list[bpy.types.NlaStrip]:
    """Those of Footfall's that play, from the bottom up. An active action hides them all."""
    if obj.animation_data is None or (obj.animation_data.action and not is_ours(tweaked(obj))):
        return []
    return [strip for track in tracks(obj) for strip in track.strips if is_ours(strip) and not track.mute]


def source(obj: bpy.types.Object) -> bpy.types.NlaStrip | None:
    """The strip with the animator's keys, while Footfall's strips play above it."""
    found = (obj.animation_data.nla_tracks.get(strip.action[STRIP]["source"]) for strip in own_strips(obj))
    strips = [strip for track in found if track for strip in track.strips if strip.action and not is_ours(strip)]
    return max(strips, key=lambda each: each.active) if strips else None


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
) -> None:
    """Push the active action down, and add `action` above it. `keys` is the strip of the animator's keys, if any."""
    animation = obj.animation_data or obj.animation_data_create()
    animation.use_tweak_mode, animation.use_nla = False, True
    pushed = bool(animation.action and keys is None) or any(
        each.action[STRIP]["pushed"] for each in own_strips(obj) if keys is not None
    )
    if animation.action:
        below = _add(obj, animation.action, animation.action_slot)
        below.blend_type, below.extrapolation = animation.action_blend_type, animation.action_extrapolation
        if animation.action_influence < 1:
            _slider(below, animation.action_influence)
        animation.action, animation.action_blend_type, animation.action_influence = None, "REPLACE", 1
        keys = keys or below
    others = [each for track in tracks(obj) for each in track.strips if not track.mute]
    action[STRIP] = {"source": track_of(obj, keys).name if keys else "", "pushed": pushed}
    strip = _add(obj, action, slot)
    _slider(strip, 1.0)
    if any(each.frame_end > strip.frame_end + 0.5 for each in others):
        strip.extrapolation = "NOTHING"
    elif any(each.frame_start < strip.frame_start - 0.5 for each in others):
        strip.extrapolation = "HOLD_FORWARD"
    if tweaking:
        tweak(obj, strip)


def remove(obj: bpy.types.Object, strips: list[bpy.types.NlaStrip]) -> None:
    """Remove strips of Footfall's. With the last of them, the animator's action returns to where it was."""
    if not strips:
        return
    animation, keys, tweaking = obj.animation_data, source(obj), obj.animation_data.use_tweak_mode
    pushed, animation.use_tweak_mode = any(each.action[STRIP]["pushed"] for each in strips), False
    for strip in strips:
        track, action = track_of(obj, strip), strip.action
        track.strips.remove(strip)
        if not track.strips:
            animation.nla_tracks.remove(track)
        if not action.users:
            bpy.data.actions.remove(action)
    if keys is None or own_strips(obj):
        return
    if pushed and clock(keys) == (1, 0) and track_of(obj, keys) == tracks(obj)[-1] and len(tracks(obj)[-1].strips) == 1:
        animation.action = keys.action
        animation.action_slot, animation.action_extrapolation = keys.action_slot, keys.extrapolation
        animation.action_blend_type, animation.action_influence = blending(obj, keys)
        animation.nla_tracks.remove(tracks(obj)[-1])
    elif tweaking:
        tweak(obj, keys)
