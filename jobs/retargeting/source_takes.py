"""Read the takes that Retarget is asked for: those of files, or the actions of an armature."""

from dataclasses import dataclass, replace
from pathlib import Path

import bpy

from ...character.files import sources
from ...motion.errors import FootfallError
from ...motion.request import Progress
from ...retarget import source


@dataclass(frozen=True, eq=False)
class Take:
    name: str  # of the action that it becomes
    recording: source.Recording | Path  # a BVH file is read off the main thread
    first: float  # the frame that its action starts on
    from_file: bool
    is_authored: bool | None  # None leaves that to its motion
    performer: source.Performer | None = None  # if one has been measured from several takes


def read(origin: bpy.types.Object | Path, scene: bpy.types.Scene, pattern: str, warnings: list[str]) -> list[Take]:
    """With no pattern: all of a file's takes, or an armature's active action."""
    if isinstance(origin, Path):
        if origin.suffix.lower() not in sources.SUFFIXES:
            raise FootfallError(f"{origin.name} is not a BVH, FBX, glTF or VRMA file. Choose one of those.")
        if origin.suffix.lower() == ".bvh":
            return [Take(origin.stem, origin, scene.frame_start, True, None)]
        found = sources.from_file(origin, pattern or "*", warnings)
        return [Take(name, each, scene.frame_start, True, each.is_authored or None) for name, each in found.items()]
    if not pattern:
        take, frames = sources.from_armature(origin, scene)
        action = origin.animation_data.action
        name = f"{action.name if action else origin.name} retargeted"
        return [Take(name, take, float(frames[0]), False, sources.is_authored(origin) or None)]
    actions = {each.name: each for each in bpy.data.actions if sources.channels_for(origin, each)}
    takes, rest = [], sources.Rest.of(origin)
    for name in sources.matching(list(actions), pattern, f'"{origin.name}"'):
        played = actions[name], sources.channels_for(origin, actions[name]).slot
        take, frames = sources.from_armature(origin, scene, played, rest)
        takes.append(Take(f"{name} retargeted", take, float(frames[0]), False, True))
    return takes


def measured_together(takes: list[Take], _progress: Progress) -> list[Take]:
    """The takes with one performer, since a single take may never stand upright."""
    performer = studied([each.recording for each in takes if not isinstance(each.recording, Path)], "The source")
    return [replace(each, performer=performer) for each in takes]


def studied(recordings: list[source.Recording], name: str) -> source.Performer:
    try:
        return source.study_together(recordings)
    except FootfallError as error:
        raise FootfallError(
            f"{name} cannot be mapped. {str(error).partition('. ')[0]}. Use a clip of a humanoid or of a "
            "four-legged animal."
        ) from None
