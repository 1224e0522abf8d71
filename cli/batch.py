"""Work through a folder of inputs, in a way that several machines can share."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ..motion.errors import FootfallError


def outputs(source: Path, suffixes: tuple[str, ...], folder: Path, suffix: str | None) -> dict[Path, Path]:
    """Each input, which is `source` or a file in it, and what it becomes. With no `suffix` it keeps its own."""
    files = [source]
    if source.is_dir():
        files = sorted(
            path for path in source.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith(".")
        )
    if not files:
        raise FootfallError(f"{source} holds no {' or '.join(suffixes)} file.")
    stems = Counter(file.stem for file in files)
    return {
        file: folder / (file.name if suffix is None else f"{file.stem if stems[file.stem] == 1 else file.name}{suffix}")
        for file in files
    }


def run(
    jobs: dict[Path, Path], options: Namespace, work: Callable[[Path, Path], None], also: tuple[Path, ...] = ()
) -> int:
    """Do this machine's part. An output that is newer than its input, and than the files in `also`, is finished."""
    number, count = options.part
    mine, failures = list(jobs.items())[number - 1 :: count], []
    for file, output in mine:
        try:
            if output.resolve() in (each.resolve() for each in (file, *also)):
                raise FootfallError("Its output would overwrite an input. Choose another --out.")
            if (
                not options.force
                and output.exists()
                and output.stat().st_mtime >= max(each.stat().st_mtime for each in (file, *also))
            ):
                print(f"Skipped {output}, which is finished. --force makes it again")
                continue
            work(file, output)
            print(f"Wrote {output}", flush=True)
        except (FootfallError, OSError) as error:
            failures.append(f"  {file.name}: {error}")
    if failures:
        print(f"{len(failures)} of {len(mine)} clips failed:", *failures, sep="\n", file=sys.stderr)
    return 1 if failures else 0
