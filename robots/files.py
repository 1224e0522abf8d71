"""Read a robot's description, whichever of the two formats it is in."""

from pathlib import Path

from ..motion.errors import FootfallError
from . import mjcf, urdf, xml_file
from .description import LARGEST_FILE, Robot

SUFFIXES = (".urdf", ".xml", ".mjcf")


def read(path: Path) -> Robot:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise FootfallError(f"It is over {LARGEST_FILE // 10**6} MB. Choose a URDF or MJCF file.")
        text = xml_file.decoded(path.read_bytes())
    except OSError as error:
        raise FootfallError(f"It cannot be opened: {error.strerror}. Check the path.") from None
    if not text.lstrip().startswith("<"):
        raise FootfallError(f"It is {'not XML' if text.strip() else 'empty'}. Choose a URDF or MJCF file.")
    root = xml_file.parse(text)
    if root.tag not in ("robot", "mujoco"):
        raise FootfallError(f"It starts with <{root.tag}>, where URDF has <robot> and MJCF has <mujoco>.")
    return urdf.read(root, path.resolve()) if root.tag == "robot" else mjcf.read(text, path.resolve())
