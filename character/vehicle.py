"""A moving parent, such as a lift or a boat. Motion is made in a world in which that parent stands still."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..motion.arrays import Array


@dataclass(frozen=True, eq=False)
class Vehicle:
    parked: Array  # (4, 4): where it is taken to stand, with the character's floor level
    present: Array  # (4, 4): where it is on the present frame
    matrices: Callable[[Array], Array]  # where it is on any frames. This reads Blender's data

    def parking(self, frames: Array | None = None) -> Array:
        """The matrices that take the real world on these frames, or on the present one, to the parked world."""
        return self.parked @ np.linalg.inv(self.present if frames is None else self.matrices(frames))
