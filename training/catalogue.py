"""List the takes in a folder of capture: who performs each, what it shows, and how far it can be trusted.

A folder holds BVH, FBX or glTF files, and may have a manifest.csv. BVH files may be in .tar.xz archives. Each subfolder
is a set.
"""

import csv
import json
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from charset_normalizer import from_path

from ..motion.errors import FootfallError

SPLIT: dict[str, list[str]] = json.loads(Path(__file__).with_name("split.json").read_text())

# How often a frame is drawn. The retargeted CMU copy gives breadth, but must not set the look by its size.
SET_WEIGHTS = {"cmu": 1.0, "cmu_original": 3.0, "o3de": 4.0, "accad_female1": 7.0, "100style": 2.0}
SCARCE = {"crawl": 3.0, "lie": 4.0, "getup": 4.0, "fall": 3.0, "skip": 1.5, "start_stop": 1.5, "jump": 1.3}
UNNAMED_TOGETHER = 40  # takes with no subject that are calibrated at once, if they share a skeleton
SUFFIXES = (".bvh", ".fbx", ".glb", ".gltf")
LEFT_OUT = ("quadruped",)
BETTER_COPY = {"cmu": "cmu_original"}


@dataclass(frozen=True)
class Entry:
    folder: Path
    file: str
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
    folders = [root, *sorted(path for path in root.rglob("*/") if path.name not in LEFT_OUT and path.is_dir())]
    found = [
        _entry(folder, row)
        for folder in folders
        for row in _rows(folder)
        if "in_place" not in row.get("tags", "").split()
    ]
    takes = {(entry.folder.name, _take(entry)) for entry in found}
    found = [entry for entry in found if (BETTER_COPY.get(entry.folder.name), _take(entry)) not in takes]
    if not found:
        raise FootfallError(f"{root} holds no BVH, FBX or glTF clips. Give a folder that does.")
    return found


def _take(entry: Entry) -> str:
    return "_".join(Path(entry.file).stem.split("_")[:2])


def _rows(folder: Path) -> list[dict[str, str]]:
    if (folder / "manifest.csv").exists():
        rows = csv.DictReader(str(from_path(folder / "manifest.csv").best() or "").splitlines(), restval="")
        if "file" not in (rows.fieldnames or ()):
            raise FootfallError(
                f'{folder / "manifest.csv"} has no column called "file". Add one, with commas between columns.'
            )
        return [row for row in rows if row["file"]]
    return [
        {"file": path.name}
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    ]


def _entry(folder: Path, row: dict[str, str]) -> Entry:
    tags = tuple(row.get("tags", "").split())
    subject = row.get("subject") or ""
    weight = SET_WEIGHTS.get(folder.name, 3.0) * max((SCARCE.get(tag, 1.0) for tag in tags), default=1.0)
    if (rate := row.get("sampled_hz", "")).isdigit() and int(rate) < 20:
        weight *= 0.4  # too smooth
    return Entry(
        folder,
        row["file"],
        row.get("performer") or subject or row["file"],
        subject,
        tags,
        weight,
        (row.get("floor") or "flat") == "flat",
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
    return archived or (entry.folder / entry.file).read_bytes()


def _unpack(folder: Path, names: set[str]) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.glob("*.tar.xz")):
        with tarfile.open(path) as archive:
            for member in archive:
                if Path(member.name).name in names and (stream := archive.extractfile(member)):
                    yield Path(member.name).name, stream.read()
