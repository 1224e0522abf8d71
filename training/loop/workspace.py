"""A run's work folder, which holds its corpus and checkpoints, and digests of what they were made from."""

import hashlib
import shutil
from pathlib import Path

from ...motion.errors import FootfallError

CORPUS = "corpus.xz"
CLIPS, MODEL = "footfall-clips.sha256", "footfall-model.sha256"


def refuse_unless_free(work: Path, precious: list[Path]) -> None:
    """The folder may be emptied, so it must hold nothing but our own files."""
    for path in (each for each in precious if each.resolve().is_relative_to(work.resolve())):
        raise FootfallError(f"{path} is inside the work folder, {work}. Choose another --work.")
    if work.exists() and any(work.iterdir()) and not any((work / name).exists() for name in (CLIPS, CORPUS)):
        raise FootfallError(f"{work} holds other files. Choose another --work.")


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def differs(work: Path, name: str, value: object) -> bool:
    return (work / name).exists() and (work / name).read_text() != _digest(value)


def mark(work: Path, name: str, value: object) -> None:
    work.mkdir(parents=True, exist_ok=True)
    if not (work / name).exists() or differs(work, name, value):
        (work / name).write_text(_digest(value))


def empty(work: Path, keep: tuple[str, ...] = (CLIPS,)) -> None:
    for path in (each for each in work.iterdir() if each.name not in keep):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
