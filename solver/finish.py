"""The clean-up that every motion goes through: meet the keys, find the footprints, and lock the feet to them."""

from dataclasses import dataclass

import numpy as np

from ..motion import footprints
from ..motion.arrays import Array, smooth
from ..motion.footprints import Footprint
from ..motion.path import Ground
from ..motion.request import Keys
from ..motion.skeleton import Clip
from ..retarget.figure import Figure
from . import crossing, feet, floor_work, foot_placement
from .keys import meet


@dataclass(frozen=True, eq=False)
class Cleaner:
    """With no ground, feet stand on `floors`, the first being the lowest, or else where the motion put them."""

    figure: Figure
    keys: Keys | None
    floors: list[float]
    ground: Ground | None = None

    def pinned(self, length: int) -> Array:
        """(frames, feet): where a key pose fixes the leg."""
        legs, keys = self.figure.body.legs, self.keys
        flags = np.zeros((length, len(legs)), bool)
        if keys is not None:
            flags[keys.frames] = np.column_stack([keys.known[:, list(leg.joints)].any(1) for leg in legs])
        return flags

    def met(self, clip: Clip) -> Clip:
        return clip if self.keys is None else meet(clip, self.keys)

    def footprints(self, clip: Clip, levels: Array | None = None) -> list[Footprint]:
        """`levels` is the ground under the body. Without it, the feet show which level is meant."""
        prints = footprints.find(clip, self.figure.body, self.floors)
        prints = crossing.spaced(self.figure.body, prints, self.pinned(len(clip)))
        if self.ground is None:
            return prints
        if levels is None:
            levels = smooth(self.figure.body.soles(clip.poses)[..., 2].min((1, 2)), 3.0)
        return foot_placement.set_down(prints, self.ground, levels)

    def locked(self, clip: Clip, prints: list[Footprint]) -> Clip:
        ground = self.ground or feet.level_ground(self.floors[0])
        clip = feet.lock(clip, self.figure.body, prints, self.pinned(len(clip)), ground)
        return self.met(floor_work.rest(clip, self.figure, self.keys, ground))

    def clean(self, clip: Clip, levels: Array | None = None) -> tuple[Clip, list[Footprint]]:
        prints = self.footprints(met := self.met(clip), levels)
        return self.locked(met, prints), prints
