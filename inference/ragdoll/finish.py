"""After the simulation: lock the rig's own feet, and keep them and its hands out of the ground."""

from dataclasses import replace

import numpy as np

from ...cleanup import feet, footprints, terrain
from ...motion import contacts, ik, quat
from ...motion.arrays import Array, Z, norm, smooth, unit, widen
from ...motion.skeleton import Clip
from ...retarget.figure import Figure
from .take import Mode, Take
from .world import World

ON_GROUND = 0.04
DEEPEST = 0.15  # a point that seems further into the ground is beside a step, not under it
HAND = 0.17


def cleaned(
    figure: Figure, clip: Clip, take: Take, world: World, kept: Array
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
        placed = terrain.set_down([each], world.ground, under)[0]
        # The simulation has found each foot a place. Only a slight correction is taken.
        prints.append(placed if norm(np.subtract(placed.place, each.place) * [4, 4, 1]) < ON_GROUND else each)
    pinned = np.tile((kept | ~upright)[:, None], (1, len(body.legs)))
    locked = feet.lock(clip, body, prints, pinned, feet.level_ground(world.floor - 1))  # and has cleared every edge
    return _above_ground(figure, locked, world, kept, ~upright), prints


def _above_ground(figure: Figure, clip: Clip, world: World, kept: Array, down: Array) -> Clip:
    """A rig's limbs are not quite the simulated body's, and its feet and hands may end up in the ground."""
    deepest = max(DEEPEST, 2 * -float(np.asarray(figure.body.legs[0].soles)[0, 2]))  # a tall foot digs in further

    def lift(points: Array, frames: Array, margin: float) -> Array:
        depth = np.zeros(len(clip))
        depth[frames] = (world.ground(points[frames]) + margin - points[frames, :, 2]).max(1, initial=0)
        return smooth(widen(np.where(depth < deepest, depth, 0.0), 1), 0.8)[:, None] * ~kept[:, None] * Z

    rotations, positions = clip.poses.rotations.copy(), clip.poses.positions
    for leg in figure.body.legs:
        raised = positions[:, leg.end] + lift(leg.sole_positions(clip.poses), ~kept, -0.005)
        ik.reach(rotations, positions, leg.joints, leg.hinge, raised)
    for arm in figure.body.arms if down.any() else ():
        wrist = positions[:, arm.end] + lift(positions[:, arm.end, None], down, 0.03)
        ik.reach(rotations, positions, arm.joints, arm.hinge, wrist)
        hand = quat.rotate(rotations[:, arm.end], HAND * unit(figure.skeleton.offsets[arm.end]))
        rise = np.minimum(hand[:, 2] + lift((wrist + hand)[:, None], down, 0.01)[:, 2], HAND)
        # A hand that points straight down folds towards its back.
        outward = unit((hand + 0.5 * quat.rotate(rotations[:, arm.end], Z) * (rise - hand[:, 2])[:, None]) * [1, 1, 0])
        folded = outward * np.sqrt(HAND**2 - rise**2 + 1e-12)[:, None] + rise[:, None] * Z
        rotations[:, arm.end] = quat.mul(quat.between(hand, folded), rotations[:, arm.end])
    return clip.with_world(rotations)
