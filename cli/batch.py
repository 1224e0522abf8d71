"""Work through a folder of inputs, in a way that several machines can share."""

import hashlib
import json
import sys
import unicodedata
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..motion.errors import FootfallError
from .errors import describe
from .files import check_output, replacing

RECEIPTS = ".footfall"  # a folder beside the outputs, which says what each was made from
RECEIPT_VERSION = 1


def outputs(source: Path, suffixes: tuple[str, ...], folder: Path, suffix: str | None) -> dict[Path, Path]:
    """Each input, which is `source` or a file in it, and its output. With no `suffix` it keeps its own.

    No two outputs have names that any file system takes for one.
    """
    if not source.exists():
        raise FootfallError(f"{source} does not exist. Check the path.")
    if folder.exists() and not folder.is_dir():
        raise FootfallError(f"{folder} is a file. Name a folder for the outputs.")
    files = [source]
    if source.is_dir():  # in order of their names as text, which is the same on every system
        files = sorted(source.iterdir(), key=lambda path: path.name)
        files = [path for path in files if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    if not files:
        raise FootfallError(f"{source} holds no {' or '.join(suffixes)} file.")
    stems = Counter(_folded(file.stem) for file in files)
    wanted = [
        (file.name if suffix and stems[_folded(file.stem)] > 1 else file.stem, suffix or file.suffix) for file in files
    ]
    return {file: folder / name for file, name in zip(files, distinct_names(wanted))}


def distinct_names(wanted: list[tuple[str, str]]) -> list[str]:
    """A name for each stem and suffix, numbered where a file system would take it for an earlier one."""
    names: dict[str, str] = {}
    for stem, suffix in wanted:
        name, number = stem + suffix, 1
        while _folded(name) in names:
            number += 1
            name = f"{stem}.{number}{suffix}"
        names[_folded(name)] = name
    return list(names.values())


def folder_of(output: Path) -> Path:
    """Where the files go that take the place of one output."""
    return output.with_name(f"{output.stem} takes")


def _folded(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFD", name).casefold()


def digest(path: Path) -> str:
    """The SHA-256 of a file's contents."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def run(
    jobs: dict[Path, Path],
    options: Namespace,
    work: Callable[[Path, Path], None],
    settings: dict[str, Any],
    shared_inputs: tuple[Path, ...] = (),
) -> int:
    """Do this machine's part of `jobs`, and return the exit status.

    An output is finished if it is newer than its inputs, and its receipt has their contents and the same `settings`.
    """
    number, count = options.part
    mine, failures = list(jobs.items())[number - 1 :: count], []
    settings = settings | {"version": RECEIPT_VERSION, "shared_inputs": [digest(each) for each in shared_inputs]}
    by_name: dict[str, list[Path]] = {}
    for file in jobs:
        by_name.setdefault(_folded(file.resolve().name), []).append(file)
    for file, output in mine:
        try:
            check_output(output, [file, *shared_inputs, *by_name.get(_folded(output.resolve().name), ())])
            receipt = output.parent / RECEIPTS / output.with_suffix(f"{output.suffix}.json").name
            made_from = json.dumps(settings | {"input": digest(file)}, sort_keys=True).encode()
            if not options.force and _is_finished(output, receipt, made_from, (file, *shared_inputs)):
                print(f"Skipped {output}, which is finished. --force makes it again")
                continue
            receipt.unlink(missing_ok=True)
            work(file, output)
            with replacing(receipt) as draft:
                draft.write_bytes(made_from)
        except Exception as error:  # one clip must not stop the rest
            failures.append(f"  {file.name}: {describe(error)}")
        else:
            print(f"Wrote {_written(output)}", flush=True)
    if failures:
        print(f"{len(failures)} of {len(mine)} clips failed:", *failures, sep="\n", file=sys.stderr)
    return 1 if failures else 0


def _written(output: Path) -> Path:
    """The output or its folder, whichever is newer."""
    found = [each for each in (output, folder_of(output)) if each.exists()]
    return max(found, key=lambda each: each.stat().st_mtime, default=output)


def _is_finished(output: Path, receipt: Path, made_from: bytes, inputs: tuple[Path, ...]) -> bool:
    output = _written(output)
    return (
        output.exists()
        and output.stat().st_mtime >= max(each.stat().st_mtime for each in inputs)
        and receipt.exists()
        and receipt.read_bytes() == made_from
    )
