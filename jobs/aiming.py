"""Try a motion's proxies in Blender, and aim off by whatever the rig adds.

A bone that is scaled along one axis shears those below it, by more or less as they bend. The figure knows nothing of
that, nor of most constraints and drivers, and each can make a part miss its proxy.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from ..character.evaluator import RigEvaluator
from ..character.shot import Shot, SolvedChannels
from ..motion.arrays import Array, interpolate, norm
from ..solver.posture import joint_of
from ..solver.proxies import SOLVED_EVERY, covered
from .verify import try_on

TRIES = 4
NEAR_ENOUGH = 0.0007  # standard metres


def on_target(
    stand_in: Callable[[], AbstractContextManager[RigEvaluator]], shot: Shot, made: SolvedChannels
) -> SolvedChannels:
    """If aiming off does not help, the motion is left as it was, with a note."""
    stage, wanted = shot.character.stage, made.result.proxies
    rows: dict[int, Array] = {}
    for number, proxy in enumerate(wanted):
        if len(held := covered(proxy, shot.model_times)) and joint_of(stage.figure, proxy.part) not in made.skipped:
            rows[number] = np.union1d(held[::SOLVED_EVERY], held[-1:])
    if not rows:
        return made
    tried, attempt = np.unique(np.concatenate(list(rows.values()))), made
    notes: list[str] = []
    for _ in range(TRIES):
        with stand_in() as copy:
            try_on(copy, shot.character.rig, attempt.channels, shot.times, tried)
            got = stage.read(copy.sample(shot.times[tried])).poses.positions
        aimed, missed = list(attempt.result.proxies), []
        for number, own in rows.items():
            proxy, times = wanted[number], shot.model_times[own]
            points = got[np.searchsorted(tried, own), joint_of(stage.figure, proxy.part)]
            if (excess := norm(points - proxy.place(times)) - proxy.tolerance).max() > NEAR_ENOUGH:
                misses = interpolate(times, points - proxy.aim(times, points), proxy.times)
                aimed[number] = replace(proxy, places=aimed[number].places - misses)
                problem = (
                    f"is missed by {1000 * excess.max():.0f} mm, scaled to a person. "
                    "Check the scale and constraints of the bones that lead to it"
                )
                missed.append(str(proxy.refusal(times[excess.argmax()], problem)))
        if not missed:
            return attempt
        notes = notes or missed
        attempt = shot.make(replace(made.result, proxies=aimed), tuple(made.skipped))
    return replace(made, notes=[*made.notes, *notes])
