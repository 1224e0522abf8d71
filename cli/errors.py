"""Word any failure of the command as one line."""

import os
import traceback

from ..motion.errors import FootfallError

DEBUG = "FOOTFALL_DEBUG"


def describe(error: Exception) -> str:
    """The cause of `error`, and what to do about it. With FOOTFALL_DEBUG set, this prints its traceback too."""
    if os.environ.get(DEBUG):
        traceback.print_exception(error)
    if isinstance(error, FootfallError):
        return str(error)
    if isinstance(error, RuntimeError) and str(error).startswith("Error: ") and "Traceback" not in str(error):
        return str(error).removeprefix("Error: ").strip()  # what an operator reported
    if isinstance(error, OSError):
        path = error.filename2 or error.filename
        return f"{path}: {error.strerror}. Check the path, and the disk." if path else str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use shorter clips, or fewer at a time."
    if isinstance(error, ModuleNotFoundError):
        return f"This needs the Python package {error.name}. Install it with pip."
    return f"An unexpected {type(error).__name__}: {error}. Please report it, from a run with {DEBUG}=1 set."
