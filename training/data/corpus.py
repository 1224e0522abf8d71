"""Prepare capture for training: every take on the model skeleton, with contacts, in one compact file."""

import io
import json
import lzma
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...motion import bvh, quat
from ...motion.arrays import Array, Z, smooth
from ...motion.body import HUMAN
from ...motion.errors import FootfallError
from ...motion.quadruped import ANIMAL
from ...motion.skeleton import Clip
from ...retarget import source
from ...retarget.transfer import model_for, transfer
from . import manifests, quadruped_capture

VERSION = 1
ANGLE_STEP = 0.0007  # radians; moves an ankle by under half a millimetre
PLACE_STEP = 0.0002  # metres
SHORTEST = 20
SHORTEST_HELD = 45

Importer = Callable[[Path], dict[str, source.Recording]]  # an FBX or glTF file's takes, by name


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    split: str
    tags: tuple[str, ...]
    weight: float
    level_floor: bool
    still: tuple[int, ...]  # joints that the capture never recorded
    clip: Clip


def prepare(
    entries: list[manifests.Entry],
    say: Callable[[str], None] = print,
    animals: bool = False,
    importer: Importer | None = None,
    progress: bool = False,
) -> list[Sample]:
    """Bad files are named and skipped, as are those with the other number of legs."""
    samples, read, shown = list[Sample](), 0, 0
    for group in manifests.contents(entries):
        takes: dict[manifests.Entry, source.Recording] = {}
        for entry, data in group:
            try:
                takes |= _takes(entry, data, importer)
            except (FootfallError, OSError) as error:
                say(f"Skipped {entry.file}: {error}")
            if (read := read + 1) * 20 // len(entries) > shown and progress:
                say(f"Preparing: {5 * (shown := read * 20 // len(entries))}%")
        for alike in source.by_skeleton(takes):
            try:
                samples += _convert([(entry, takes[entry]) for entry in alike], animals, say)
            except FootfallError as error:
                say(f"Skipped {', '.join(entry.file for entry in alike)}: {error}")
    if not samples:
        kind = "an animal" if animals else "a humanoid"
        raise FootfallError(f"No usable clip of {SHORTEST} frames or more was found. Give clips of {kind}.")
    return samples


def _takes(
    entry: manifests.Entry, archived: bytes | None, importer: Importer | None
) -> dict[manifests.Entry, source.Recording]:
    """A file of several takes gives an entry for each."""
    if entry.file.lower().endswith(".bvh") or importer is None:
        return {entry: source.from_bvh(bvh.parse(manifests.read(entry, archived), entry.file))}
    found = importer(entry.folder / entry.file)
    if len(found) == 1:
        return dict(zip([entry], found.values()))
    return {
        replace(entry, file=f"{entry.file}: {name}", name=f"{entry.name}: {name}"): take for name, take in found.items()
    }


def with_held_out(samples: list[Sample]) -> list[Sample]:
    """Where the performers do not give both a training and a validation set, every sixth take is held out.

    Of fewer than four takes, it is the end of the longest.
    """
    if {"train", "validation"} <= {each.split for each in samples}:
        return samples
    held = set(sorted(samples, key=lambda each: each.name)[3::6])
    samples = [replace(each, split="validation" if each in held else "train") for each in samples]
    longest = max(samples, key=lambda each: len(each.clip))
    if held or (spared := len(longest.clip) // 6) < SHORTEST_HELD:
        return samples
    return [
        *(replace(each, clip=each.clip[:-spared]) if each is longest else each for each in samples),
        replace(longest, split="validation", clip=longest.clip[-spared:]),
    ]


def _convert(
    takes: list[tuple[manifests.Entry, source.Recording]], animals: bool, say: Callable[[str], None]
) -> list[Sample]:
    performer = source.study_together([take for _, take in takes])
    if performer.figure.body.is_animal != animals:
        raise FootfallError(f"It is {'a humanoid' if animals else 'an animal'}, and this model is not for those.")
    samples = []
    for entry, take in takes:
        own = performer.clip(take)
        if len(own) < SHORTEST:
            say(f"Skipped {entry.file}: it has under {SHORTEST} frames.")
            continue
        clip = transfer(own, performer.figure, model_for(performer.figure))
        clip = quadruped_capture.tidied(clip) if animals else _steadied(clip, performer.figure.body.soles(own.poses))
        spread = quat.angle(clip.rotations, clip.rotations[0]).max(0)
        still = [
            j for j, name in enumerate(clip.skeleton.names) if spread[j] < 1e-3 and name.startswith(("toe", "clav"))
        ]
        samples.append(Sample(entry.name, entry.split, entry.tags, entry.weight, entry.level_floor, tuple(still), clip))
    return samples


def _steadied(clip: Clip, true_soles: Array) -> Clip:
    """Keep the lowest sole at the height it had on the performer, and calm the toes, which capture records badly."""
    sunk = true_soles[..., 2].min((1, 2)) - HUMAN.soles(clip.poses)[..., 2].min((1, 2))
    rotations = clip.rotations.copy()
    toes = [leg.toe for leg in HUMAN.legs]
    bend = smooth(np.clip(quat.to_rotvec(rotations[:, toes])[..., :1], -1.0, 0.3), 1.0)
    rotations[:, toes] = quat.from_rotvec(bend * [1, 0, 0])
    return replace(clip, rotations=rotations, root=clip.root + smooth(sunk, 5.0)[:, None] * Z)


def save(samples: list[Sample], path: Path) -> None:
    """Second differences of rounded channels are small numbers, which compress to a tenth of the floats' size."""
    channels = []
    for sample in samples:
        angles = quat.to_rotvec(sample.clip.rotations).reshape(len(sample.clip), -1)
        channels.append(np.hstack([angles / ANGLE_STEP, sample.clip.root / PLACE_STEP]).round().astype(np.int32))
    steps = np.diff(np.concatenate(channels), 2, axis=0, prepend=np.zeros((2, channels[0].shape[1]), np.int32)).T
    folded = np.ascontiguousarray((steps << 1) ^ (steps >> 31)).astype("<u4")
    index = [
        {**{key: value for key, value in vars(sample).items() if key != "clip"}, "frames": len(sample.clip)}
        for sample in samples
    ]
    buffer = io.BytesIO()
    np.savez(
        buffer,
        index=json.dumps({"version": VERSION, "samples": index}),
        planes=np.ascontiguousarray(folded[..., None].view(np.uint8).transpose(2, 0, 1)),
        contacts=np.concatenate([np.asarray(sample.clip.contacts) for sample in samples]).astype(bool),
    )
    (draft := path.with_suffix(".part")).write_bytes(lzma.compress(buffer.getvalue(), preset=2))
    draft.replace(path)


def load(path: Path) -> list[Sample]:
    try:
        stored = np.load(io.BytesIO(lzma.decompress(path.read_bytes())))
        index = json.loads(str(stored["index"]))
    except (OSError, ValueError, KeyError, lzma.LZMAError) as error:
        raise FootfallError(f"{path} is not a prepared corpus ({error}). Give a folder of clips instead.") from error
    if index["version"] != VERSION:
        raise FootfallError(f"{path} was prepared by another version of Footfall. Delete it, and prepare it again.")
    folded = np.ascontiguousarray(stored["planes"].transpose(2, 1, 0)).view("<i4")[..., 0]
    channels = ((folded >> 1) ^ -(folded & 1)).cumsum(0, np.int32).cumsum(0, np.int32)
    del folded
    contacts, samples, start = stored["contacts"], [], 0
    skeleton = (ANIMAL if contacts.shape[1] > 2 else HUMAN).skeleton
    for row in index["samples"]:
        frames = slice(start, start := start + row.pop("frames"))
        rotations = quat.from_rotvec(channels[frames, :-3].reshape(-1, len(skeleton), 3) * ANGLE_STEP)
        clip = Clip(skeleton, rotations, channels[frames, -3:] * PLACE_STEP, contacts[frames].astype(float))
        samples.append(Sample(**{**row, "tags": tuple(row["tags"]), "still": tuple(row["still"])}, clip=clip))
    return samples
