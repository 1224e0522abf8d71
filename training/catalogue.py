"""List the takes in a folder of capture: who performs each, what it shows, and how far it can be trusted.

A folder holds BVH files, loose or in .tar.xz archives, and may have a manifest.csv. Each subfolder is a set.
"""

import csv
import json
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ..motion.errors import FootfallError

SPLIT: dict[str, list[str]] = json.loads(Path(__file__).with_name("split.json").read_text())

# How often a frame is drawn. The retargeted CMU copy gives breadth, but must not set the look by its size.
SET_WEIGHTS = {"cmu": 1.0, "cmu_original": 3.0, "o3de": 4.0, "accad_female1": 7.0, "100style": 2.0}
SCARCE = {"crawl": 3.0, "lie": 4.0, "getup": 4.0, "fall": 3.0, "skip": 1.5, "start_stop": 1.5, "jump": 1.3}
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
        return next((name for name in ("validation", "test") if self.performer in SPLIT[name]), "train")


def entries(root: Path) -> list[Entry]:
    if not root.is_dir():
        raise FootfallError(f"{root} is not a folder. Give a folder of BVH clips.")
    folders = [root, *sorted(path for path in root.iterdir() if path.is_dir() and path.name not in LEFT_OUT)]
    found = [
        _entry(folder, row)
        for folder in folders
        for row in _rows(folder)
        if "in_place" not in row.get("tags", "").split()
    ]
    takes = {(entry.folder.name, _take(entry)) for entry in found}
    found = [entry for entry in found if (BETTER_COPY.get(entry.folder.name), _take(entry)) not in takes]
    if not found:
        raise FootfallError(f"{root} holds no BVH clips. Give a folder that does.")
    return found


def _take(entry: Entry) -> str:
    return "_".join(Path(entry.file).stem.split("_")[:2])


def _rows(folder: Path) -> list[dict[str, str]]:
    if (folder / "manifest.csv").exists():
        return list(csv.DictReader((folder / "manifest.csv").read_text(encoding="utf-8-sig").splitlines()))
    return [{"file": path.name} for path in sorted(folder.iterdir()) if path.suffix.lower() == ".bvh"]


def _entry(folder: Path, row: dict[str, str]) -> Entry:
    tags = tuple(row.get("tags", "").split())
    subject = row.get("subject") or row["file"]
    weight = SET_WEIGHTS.get(folder.name, 3.0) * max((SCARCE.get(tag, 1.0) for tag in tags), default=1.0)
    if float(row.get("sampled_hz") or 30) < 20:
        weight *= 0.4  # too smooth
    return Entry(
        folder, row["file"], row.get("performer") or subject, subject, tags, weight, row.get("floor", "flat") == "flat"
    )


def contents(wanted: list[Entry]) -> Iterator[list[tuple[Entry, bytes]]]:
    """The files of `wanted`, one subject at a time."""
    ordered = sorted(wanted, key=lambda entry: (entry.folder, entry.subject, entry.file))
    for folder, in_folder in groupby(ordered, lambda entry: entry.folder):
        members = list(in_folder)
        archived = dict(_unpack(folder, {entry.file for entry in members}))
        for _, group in groupby(members, lambda entry: entry.subject):
            yield [(entry, archived.get(entry.file) or (folder / entry.file).read_bytes()) for entry in group]


def _unpack(folder: Path, names: set[str]) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.glob("*.tar.xz")):
        with tarfile.open(path) as archive:
            for member in archive:
                if Path(member.name).name in names and (stream := archive.extractfile(member)):
                    yield Path(member.name).name, stream.read()
