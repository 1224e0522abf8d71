"""Write a command's output whole or not at all, and never at the cost of the animator's files."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..motion.errors import FootfallError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if all goes well.

    A .blend that was there is kept as .blend1, as Blender keeps it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # Beside the output, so that a .blend's relative paths stay right.
    handle, name = tempfile.mkstemp(path.suffix, ".footfall-", path.parent)
    os.close(handle)
    draft = Path(name).resolve()
    draft.unlink()
    try:
        yield draft
        if path.suffix.lower() == ".blend" and path.exists():
            with replacing(path.with_name(f"{path.name}1")) as backup:
                shutil.copy2(path, backup)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is a folder, or that is one of the inputs under any name."""
    if output.is_dir():
        raise FootfallError(f"{output} is a folder. Name a file to write.")
    if output.exists() and (same := next((each for each in inputs if each.exists() and output.samefile(each)), None)):
        raise FootfallError(f"The output would overwrite an input, {same}. Choose another output.")


def require_suffix(path: Path, *suffixes: str) -> str:
    """The path's suffix in lower case, which must be one of `suffixes`."""
    if path.suffix.lower() not in suffixes:
        raise FootfallError(f"{path} must be a {' or '.join(suffixes)} file.")
    return path.suffix.lower()
