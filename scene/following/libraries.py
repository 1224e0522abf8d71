"""MATCHING's library: a folder of clips, actions in the file, or else the default one. Each is cached on disk."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import bpy

from ...character.files import sources
from ...inference.matching import library
from ...inference.matching.database import Database
from ...keyframes.bulk import gather
from ...motion import bvh
from ...motion.errors import FootfallError
from ...motion.request import Progress
from ...motion.skeleton import Clip
from ...properties.preferences import ADD_ON
from ...retarget import source
from ...retarget.source import Recording

Loader = Callable[[Progress], Database]  # touches no Blender data
NAMED = 5  # skipped clips that a message lists


def cache_folder() -> Path:
    if ADD_ON.startswith("bl_ext."):
        return Path(bpy.utils.extension_path_user(ADD_ON, path="libraries", create=True))
    return Path(bpy.utils.user_resource("DATAFILES", path="footfall_libraries", create=True))


def default(notes: list[str]) -> Loader:
    folder, identity = cache_folder(), library.default_identity()
    how = "used" if library.cache_file(folder, identity).exists() else "built"
    notes.append(
        f"No library was given, so MATCHING {how} its default one, which is made from the DIRECT model's output"
    )
    return lambda progress: library.cached(folder, identity, lambda: library.default_clips(progress))


def _loader(
    identity: object,
    takes: dict[str, source.Recording],
    files: list[Path],
    skipped: list[str],
    where: str,
    notes: list[str],
) -> Loader:
    folder = cache_folder()

    def load(progress: Progress) -> Database:
        def clips() -> Iterable[Clip]:
            for number, file in enumerate(files):
                progress(number / len(files))
                try:
                    takes[str(file.relative_to(where))] = source.from_bvh(bvh.read(file))
                except FootfallError as error:
                    skipped.append(str(error).partition(". ")[0])
            return library.from_takes(takes, skipped, progress)

        try:
            return library.cached(folder, identity, clips)
        except FootfallError as error:
            raise FootfallError(
                f"{error} Looked in {where}" + (f", and skipped {'; '.join(skipped[:NAMED])}." if skipped else ".")
            ) from None
        finally:
            notes.extend([f"The library leaves out {len(skipped)}: {'; '.join(skipped[:NAMED])}"] if skipped else [])

    return load


def from_folder(path: Path, notes: list[str]) -> Loader:
    files = library.files_in(path, sources.SUFFIXES)
    identity = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    if not library.cache_file(cache_folder(), identity).exists():
        library.refuse_if_too_long(files)
    takes, skipped = dict[str, Recording](), []
    imported = [file for file in files if file.suffix.lower() != ".bvh"]  # only the main thread can read these
    if imported and not library.is_cached(cache_folder(), identity):
        for file in imported:
            still: list[str] = []
            try:
                found, name = sources.from_file(file, "*", still), str(file.relative_to(path))
                takes |= {f"{name}: {take}" if len(found) > 1 else name: each for take, each in found.items()}
                skipped += [f"{name}: {each.removeprefix('Skipped ').rstrip('.')}" for each in still]
            except FootfallError as error:
                skipped.append(str(error).partition(". ")[0])
    return _loader(
        identity, takes, [file for file in files if file.suffix.lower() == ".bvh"], skipped, str(path), notes
    )


def from_actions(
    obj: bpy.types.Object, scene: bpy.types.Scene, containing: str, fingerprint: str, notes: list[str]
) -> Loader:
    """The file's other actions that animate this rig's bones, and whose names contain some text."""
    active = obj.animation_data and obj.animation_data.action
    found, digest = [], hashlib.sha256()
    for action in bpy.data.actions:
        bag = sources.channels_for(obj, action)
        if bag is not None and action != active and containing.lower() in action.name.lower():
            found.append((action, bag.slot))
            for curve in bag.fcurves:
                digest.update(curve.data_path.encode() + gather(curve.keyframe_points, "co", 2).tobytes())
    identity = fingerprint, digest.hexdigest(), scene.render.fps / scene.render.fps_base
    cached = library.is_cached(cache_folder(), identity)
    takes = (
        {} if cached else {action.name: sources.from_armature(obj, scene, (action, slot))[0] for action, slot in found}
    )
    return _loader(identity, takes, [], [], "this file's other actions", notes)
