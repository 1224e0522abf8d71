"""What a locomotion set is asked for, and its idle and cycles on the model skeleton."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...motion.arrays import Array
from ...motion.errors import FootfallError
from ...motion.request import STYLES, Progress, Request
from ...motion.skeleton import FPS, Clip
from ...motion.stances import Stance, pose
from ..styles import sources
from ..styles.player import LOW
from . import cycles, idle, posture

# In m/s at the standard size: the speeds that a set may have, those at which the engine is best, and the usual ones.
RANGES = {"Walk": (0.3, 2.3), "Run": (1.8, 7.0)}
NATURAL = {"Walk": (0.6, 1.9), "Run": (2.8, 5.0)}
USUAL = {"Walk": 1.25, "Run": 3.2}
BRISKEST = 1.5  # times a style's own speed
COUNT = 25  # clips in a set
STAND = Stance(sink=0.012, elbows=(18, 18), arms_forward=(-4, -4))


@dataclass(frozen=True, eq=False)
class SetRequest:
    manner: Request  # of one frame: the style, dials and seed, and whether to avoid collisions
    speeds: dict[str, float]  # by gait, in m/s at the standard size
    rate: float  # model frames to a frame of the scene
    facing: float
    pivot: Array  # where the root rests

    def frames(self, model_frames: float) -> int:
        """The nearest whole number of the scene's."""
        return max(round(model_frames / self.rate), 2)


def usual_speed(gait: str, style: str) -> float:
    """A style that was captured as a slow walk is not hurried."""
    if gait != "Walk" or style not in STYLES[1:]:
        return USUAL[gait]
    return float(np.clip(BRISKEST * sources.learned(style, 0).speed, NATURAL[gait][0], USUAL[gait]))


def loops(asked: SetRequest, progress: Progress, notes: list[str]) -> Iterator[tuple[str, Clip, Array]]:
    """Each loop's name, its clip facing -Y, and its root's places. Each is to last a whole number of scene frames."""
    manner, stand = asked.manner, pose([STAND])
    plain = replace(manner, styles=None, second_style="NEUTRAL")
    walk = cycles.steady(manner, asked.speeds["Walk"], NATURAL["Walk"], progress, notes)
    notes[:] = [each.replace("Give it more frames", "Choose a lower walking speed") for each in notes]
    if walk.clip.root[:, 2].mean() < LOW:
        raise FootfallError("A crawl has no run, and no step to the side. Make its cycle with Follow Path and Loop.")
    run = cycles.steady(plain, asked.speeds["Run"], NATURAL["Run"], progress, notes)
    if manner.has_style:
        run = posture.run_like(run, walk)
        stand = posture.stand_like(replace(stand, contacts=np.ones((1, 2, 2))), walk)
    frames = round(idle.SECONDS * FPS)
    yield "Idle", idle.idle(stand, frames, manner, progress, notes), np.zeros((frames + 1, 3))
    for name, gait in (("Walk", walk), ("Run", run)):
        lasts = asked.frames(gait.period) * asked.rate
        for direction in cycles.DIRECTIONS:
            yield f"{name}_{direction}", *cycles.cycle(gait, direction, round(lasts), asked.speeds[name] * lasts / FPS)
