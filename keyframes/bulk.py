"""Read one attribute of a whole Blender collection into an array."""

from typing import Any

import numpy as np

from ..motion.arrays import Array


def gather(collection: Any, attribute: str, *shape: int, dtype: type = np.float32) -> Array:
    """One attribute of every member of a Blender collection."""
    values: Array = np.empty((len(collection), *shape), dtype)
    collection.foreach_get(attribute, values.ravel())
    return values


def matrices(collection: Any, attribute: str) -> Array:
    return gather(collection, attribute, 4, 4).swapaxes(1, 2).astype(float)  # Blender stores them by column
