"""After the simulation: lock the rig's own feet, and keep its skin out of the ground."""

from dataclasses import replace

import numpy as np

from ..motion import contacts, footprints, ik
from ..motion.arrays import Array, Z, norm, smooth, widen
from ..motion.path import level_ground
from ..motion.request import Keys, Request
from ..motion.skeleton import Clip
from ..retarget.figure import Figure
from ..solver.feet import foot_placement
from ..solver.kinematics import Reference
from ..solver.solve import on_footprints, plant_feet
from ..solver.terms.ground import AboveGround
from ..solver.terms.limits import Limits
from .results import Mode, Trace
from .simulator.world import World

ON_GROUND = 0.04
DEEPEST = 0.15  # a point that seems further into the ground is beside a step, not under it


class _OutOfGround(AboveGround):
    """The simulation has settled what touches the ground, so nothing is drawn down to it."""

    def __init__(self, reference: Reference, request: Request) -> None:
        super().__init__(reference, request)
        self.support = self.seat = np.zeros(0, int), np.zeros(0)


def cleaned(
    figure: Figure, clip: Clip, take: Trace, world: World, kept: Array
) -> tuple[Clip, list[footprints.Footprint]]:
    """Lock the feet that stand on fixed ground. Frames that are `kept`, and those of a fall, stay as they are."""
    body, upright = figure.body, take.modes <= Mode.HALTED
    soles = body.soles(clip.poses)
    levels = world.ground(soles)
    # A plant reaches into the get-up before it, and so stays where that has left the foot.
    standing = ((soles[..., 2] - levels).min(-1) < ON_GROUND) & widen(upright, 3)[:, None]
    clip = replace(clip, contacts=contacts.detect(body, clip.poses) * standing[..., None] * 1.0)
    prints = []
    for each in footprints.find(clip, body, [-np.inf]):
        frames = slice(each.start, each.stop)
        under = np.full(len(clip), np.median(levels[frames, each.foot].max(-1)))
        placed = foot_placement.set_down([each], world.ground, under)[0]
        # The simulation has found each foot a place. Only a slight correction is taken.
        prints.append(placed if norm(np.subtract(placed.place, each.place) * [4, 4, 1]) < ON_GROUND else each)
    locked = plant_feet(clip, body, prints, level_ground(world.floor - 1), kept | ~upright)  # it has cleared every edge
    locked = _feet_above_ground(figure, locked, world, kept)
    return (locked if upright.all() else _on_its_skin(figure, locked, world, kept | upright)), prints


def _eased(depth: Array) -> Array:
    return smooth(widen(np.maximum(depth, 0), 1), 0.8)


def _feet_above_ground(figure: Figure, clip: Clip, world: World, kept: Array) -> Clip:
    """A rig's feet are not quite the simulated body's, and may end up in the ground."""
    rotations, positions = clip.poses.rotations.copy(), clip.poses.positions
    for leg in figure.body.legs:
        soles = leg.sole_positions(clip.poses)
        depth = (world.ground(soles) - soles[..., 2]).max(1) - 0.005
        deepest = max(DEEPEST, -2 * np.asarray(leg.soles)[0, 2])  # a tall foot digs in further
        lift = _eased(depth * (depth < deepest)) * ~kept
        ik.reach(rotations, positions, leg.joints, leg.hinge, positions[:, leg.end] + lift[:, None] * Z)
    return clip.with_world(rotations)


def _on_its_skin(figure: Figure, clip: Clip, world: World, kept: Array) -> Clip:
    """The simulated body has one joint for the whole spine, and none for the shoulders and wrists."""
    keys = Keys.whole_poses(np.flatnonzero(kept), clip[np.flatnonzero(kept)]) if kept.any() else None
    return on_footprints(
        clip, figure.body, Request(len(clip), keys, ground=world.ground), [], (Limits, _OutOfGround)
    ).clip
