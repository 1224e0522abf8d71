"""Move one point of a motion trail: a proxy is put there, and the stretch round it is made again."""

from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Matrix

from ...keyframes import records
from ...motion.errors import FootfallError
from ...scene import proxies, proxy_objects
from ..job import Outcome, run
from ..update import update


class TrailEdit:
    """It moves the proxy that the part already has on that frame, or else a new one."""

    def __init__(
        self, rig: bpy.types.Object, scene: bpy.types.Scene, part: str, frame: int, place: Sequence[float]
    ) -> None:
        if not any(each.kind in records.GENERATORS and each.start < frame < each.end for each in records.shown(rig)):
            raise FootfallError(f"Frame {frame} is not inside generated motion. Press In-between or Follow Path first.")
        loose = (each for each in proxies.owned(rig, scene) if not each.footfall.proxy.smart and not each.parent)
        wanted = (part, frame, 0)
        found = next(
            (each for each in loose if ((own := each.footfall.proxy).part, own.frame, own.hold) == wanted), None
        )
        self.rig, self.scene, self.before = rig, scene, found and found.matrix_basis.copy()
        self.proxy = found or proxy_objects.add(rig, scene, part, frame, np.array(place))

    def move(self, place: Sequence[float]) -> None:
        self.proxy.location = place

    def update(self) -> Outcome:
        return run(update.update(self.rig, self.scene))

    def restore(self) -> None:
        if isinstance(self.before, Matrix):
            self.proxy.matrix_basis = self.before
        else:
            proxy_objects.remove(self.proxy)
