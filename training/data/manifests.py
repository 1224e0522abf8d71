"""List the takes in a folder of capture: who performs each, what it shows, and how far it can be trusted.

A folder holds BVH, FBX or glTF files. One with a manifest.csv is a set of its own, whose BVH files may be in .tar.xz
archives. All other clips, at any depth, are one set.
"""

import csv
import hashlib
import json
import lzma
import os
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from charset_normalizer import from_path

from ...motion import bvh
from ...motion.errors import FootfallError

SPLIT: dict[str, list[str]] = json.loads(Path(__file__).with_name("split.json").read_text())

# How often a frame is drawn. The retargeted CMU copy gives breadth, but must not set the look by its size.
SET_WEIGHTS = {
    "cmu": 1.0,
    "cmu_original": 3.0,
    "cmu_original_3": 3.0,
    "o3de": 4.0,
    "accad_female1": 7.0,
    "100style": 2.0,
    "rocketbox": 3.0,
    "keyframed": 3.0,
}
SCARCE = {"crawl": 3.0, "lie": 4.0, "getup": 4.0, "fall": 3.0, "skip": 1.5, "start_stop": 1.5, "jump": 1.3}
UNNAMED_TOGETHER = 40  # takes with no subject that are calibrated at once, if they share a skeleton
SUFFIXES = (".bvh", ".fbx", ".glb", ".gltf", ".vrm", ".vrma")
MANIFEST = "manifest.csv"
LEFT_OUT = ("quadruped",)
BETTER_COPIES = {"cmu": ("cmu_original", "cmu_original_3")}


@dataclass(frozen=True)
class Entry:
    folder: Path
    file: str
    name: str  # its set, a slash, and its path in the set
    performer: str
    subject: str  # takes of one subject share a skeleton
    tags: tuple[str, ...]
    weight: float
    level_floor: bool

    @property
    def split(self) -> str:
        public = self.folder.name in (*SET_WEIGHTS, "accad")  # elsewhere the same name is someone else
        return next((name for name in ("validation", "test") if public and self.performer in SPLIT[name]), "train")


def entries(root: Path) -> list[Entry]:
    if not root.is_dir():
        raise FootfallError(f"{root} is not a folder. Give a folder of BVH, FBX or glTF clips.")
    root = root.resolve()
    found = [
        _entry(home, folder, row)
        for folder in _folders(root)
        for home in [folder if _manifest_of(folder).exists() else root]
        for row in _rows(folder)
        if "in_place" not in row.get("tags", "").split()
    ]
    takes = {(entry.folder.name, _take(entry)) for entry in found}
    found = [
        entry
        for entry in found
        if not any((better, _take(entry)) in takes for better in BETTER_COPIES.get(entry.folder.name, ()))
    ]
    if not found:
        raise FootfallError(f"{root} holds no BVH, FBX or glTF clips. Give a folder that does.")
    return found


def digests(root: Path, found: list[Entry]) -> list[tuple[str, str]]:
    """Of every file that the entries come from. They are the same after the folder is copied or renamed."""
    folders = {entry.folder for entry in found}
    files = {entry.folder / entry.file for entry in found} | {_manifest_of(folder) for folder in folders}
    files |= {path for folder in folders for path in folder.glob("*.tar.xz")}
    return [(os.path.relpath(path, root.resolve()).replace(os.sep, "/"), _digest(path)) for path in sorted(files)]


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""  # it is in an archive, or will be named when it is read


def _folders(folder: Path) -> Iterator[Path]:
    yield folder
    for path in sorted(folder.iterdir()):
        loops = path.is_symlink() and folder.resolve().is_relative_to(path.resolve())
        if path.is_dir() and not (loops or path.name in LEFT_OUT or path.name.startswith(".")):
            yield from _folders(path)


def _take(entry: Entry) -> str:
    return "_".join(Path(entry.file).stem.split("_")[:2])


def _manifest_of(folder: Path) -> Path:
    """In any letter case, as on Windows. It may not exist."""
    return min((path for path in folder.iterdir() if path.name.lower() == MANIFEST), default=folder / MANIFEST)


def _rows(folder: Path) -> list[dict[str, str]]:
    if (manifest := _manifest_of(folder)).exists():
        return _manifest(manifest)
    return [
        {"file": path.name}
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    ]


def _manifest(path: Path) -> list[dict[str, str]]:
    """The rows under the first line that names a "file" column. Spreadsheets differ in what parts their cells."""
    lines = str(from_path(path).best() or "").lstrip("\ufeff").splitlines(keepends=True)
    for delimiter in ",;\t|":
        try:
            rows = [
                [cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            ]
        except csv.Error:
            continue
        for number, header in enumerate([cell.lower().replace(" ", "_") for cell in row] for row in rows):
            if "file" in header:
                return [found for row in rows[number + 1 :] if (found := dict(zip(header, row))).get("file")]
    raise FootfallError(f'{path} has no column called "file". Add one, or delete it to use every clip in its folder.')


def _entry(home: Path, folder: Path, row: dict[str, str]) -> Entry:
    tags = tuple(row.get("tags", "").lower().replace(",", " ").split())
    subject = row.get("subject") or ""
    weight = SET_WEIGHTS.get(folder.name, 3.0) * max((SCARCE.get(tag, 1.0) for tag in tags), default=1.0)
    if re.fullmatch(r"1?\d([.,]\d*)? *(hz|fps)?", row.get("sampled_hz", ""), re.IGNORECASE):  # under 20
        weight *= 0.4  # too smooth
    return Entry(
        folder,
        row["file"],
        f"{home.name}/{(folder.relative_to(home) / row['file']).as_posix()}",
        row.get("performer") or subject or row["file"],
        subject,
        tags,
        weight,
        (row.get("floor") or "flat").lower() == "flat",
    )


def contents(wanted: list[Entry]) -> Iterator[list[tuple[Entry, bytes | None]]]:
    """The files of `wanted`, some of one subject at a time, with the contents of those that are in archives."""
    ordered = sorted(wanted, key=lambda entry: (entry.folder, entry.subject, entry.file))
    for folder, in_folder in groupby(ordered, lambda entry: entry.folder):
        members = list(in_folder)
        archived = dict(_unpack(folder, {entry.file for entry in members}))
        for _, group in groupby(members, lambda entry: entry.subject):
            found = [(entry, archived.pop(entry.file, None)) for entry in group]
            size = len(found) if found[0][0].subject else UNNAMED_TOGETHER
            yield from (found[start : start + size] for start in range(0, len(found), size))


def read(entry: Entry, archived: bytes | None) -> bytes:
    return bvh.contents(entry.folder / entry.file) if archived is None else archived


def _unpack(folder: Path, names: set[str]) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.glob("*.tar.xz")) if _manifest_of(folder).exists() else ():
        try:
            with tarfile.open(path, "r:xz") as archive:
                for member in archive:
                    if Path(member.name).name in names and (stream := archive.extractfile(member)):
                        bvh.refuse_if_too_large(member.name, member.size)
                        yield Path(member.name).name, stream.read()
        except (tarfile.TarError, lzma.LZMAError, EOFError) as error:
            raise FootfallError(f"{path} is damaged ({error}). Copy it again, or take it out.") from error
