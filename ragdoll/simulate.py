"""A ragdoll shot from end to end: set the source on its ground, simulate, carry the result to the figure, clean up."""

from dataclasses import dataclass
from pathlib import Path as FilePath

import numpy as np

from ..motion import footprints, quat
from ..motion.arrays import Array, norm, smoothstep, unit
from ..motion.path import smooth_track
from ..motion.request import Progress, no_progress
from ..motion.skeleton import Clip, Poses
from ..retarget.figure import Figure
from . import attachment, finish, grounding
from .recovery import Generate
from .results import Mode, SimulationSettings, Trace
from .simulator.colliders import Collider
from .state_machine import Director

BLEND_IN, BLEND_OUT = 8, 20  # frames
REJOINED = 0.25  # metres from the source, within which the last frames blend back into it
CALMING = 0.7  # frames of blur


@dataclass(frozen=True, eq=False)
class Simulated:
    clip: Clip
    footprints: list[footprints.Footprint]
    take: Trace
    rejoined: bool  # whether its last frame is the source's
    thrown: dict[int, Array]  # by collider: (frames, 7), place and rotation


def simulate(
    figure: Figure,
    source: Clip,
    colliders: list[Collider],
    level_floor: bool,
    controls: SimulationSettings,
    pack: FilePath,
    generate: Generate,
    progress: Progress = no_progress,
) -> Simulated:
    """`source` is on the figure. Without `level_floor`, the colliders hold the ground."""
    ends = source.poses.positions[:, [0, *(leg.end for leg in figure.body.legs)]]
    source = attachment.with_ankles(figure, source.poses.rotations.copy(), ends)  # no bone slides or stretches
    world = grounding.world_for(figure, source, colliders, level_floor)
    wanted = grounding.on_ground(figure, source, world)
    take = Director(figure, wanted, world, controls, pack, generate).run(progress)
    calm = Poses(
        unit(smooth_track(quat.unroll(take.segments.rotations), CALMING)),
        smooth_track(take.segments.positions, CALMING),
    )
    clip, time = attachment.carry(figure, take.attachment, calm), np.arange(len(source))

    blend = min(BLEND_OUT, len(source) // 2)
    rejoined = _has_rejoined(clip[-blend:], source[-blend:], take)
    share = smoothstep(time / min(BLEND_IN, blend)) * (smoothstep(time[::-1] / blend) if rejoined else 1)
    clip, prints = finish.cleaned(figure, attachment.mixed(figure, source, clip, share), take, world, share == 0)
    # Clean-up moves a nearly straight knee even beside a frame that it keeps.
    clip = attachment.mixed(figure, source, clip, smoothstep(share / 0.25))
    thrown = {
        number: take.colliders[:, row]
        for row, number in enumerate(world.moving)
        if colliders[number].release is not None
    }
    return Simulated(clip, prints, take, rejoined, thrown)


def _has_rejoined(clip: Clip, source: Clip, take: Trace) -> bool:
    """Of the last frames. A body that is still on its way back counts only if every joint is already near."""
    count, apart = len(clip), norm(clip.poses.positions - source.poses.positions)
    in_step = (take.origins[-count:] == np.arange(len(take.origins))[-count:]).all()
    return bool((take.modes[-count:] == Mode.FOLLOWING).all() and (apart[:, 0] if in_step else apart).max() < REJOINED)
