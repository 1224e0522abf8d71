"""After the simulation: lock the rig's own feet, and keep them and its hands out of the ground."""

from dataclasses import replace

import numpy as np

from ..motion import contacts, footprints, ik, quat
from ..motion.arrays import Array, Z, norm, smooth, unit, widen
from ..motion.path import level_ground
from ..motion.skeleton import Clip
from ..retarget.figure import Figure
from ..solver import foot_placement
from ..solver.solve import plant_feet
from .results import Mode, Trace
from .world import World

ON_GROUND = 0.04
DEEPEST = 0.15  # a point that seems further into the ground is beside a step, not under it
HAND = 0.17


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
    return (locked if upright.all() else _arms_above_ground(figure, locked, world, ~upright)), prints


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


def _arms_above_ground(figure: Figure, clip: Clip, world: World, down: Array) -> Clip:
    """On the frames that it is `down`. A rig's arms may be far longer than the simulated body's."""
    rotations, positions, lying_on = clip.poses.rotations.copy(), clip.poses.positions, world.ground(clip.root[down])

    def lift(points: Array, margin: float) -> Array:
        depth, at = np.zeros(len(clip)), points[down]
        levels = world.ground(np.column_stack([at[:, :2], np.maximum(at[:, 2], lying_on)]))
        levels = np.where(levels - at[:, 2] < DEEPEST, levels, np.minimum(levels, lying_on))
        depth[down] = levels + margin - at[:, 2]
        return _eased(depth)

    def fold(joint: int, head: Array, bone: Array, margin: float) -> None:
        """Turn a bone up until its tip is clear. One that points straight down folds towards its back."""
        bone, length = quat.rotate(rotations[:, joint], bone), norm(bone)
        rise = np.minimum(bone[:, 2] + lift(head + bone, margin), length)
        outward = unit((bone + 0.5 * quat.rotate(rotations[:, joint], Z) * (rise - bone[:, 2])[:, None]) * [1, 1, 0])
        folded = outward * np.sqrt(length**2 - rise**2 + 1e-12)[:, None] + rise[:, None] * Z
        rotations[:, joint] = quat.mul(quat.between(bone, folded), rotations[:, joint])

    for arm in figure.body.arms:
        (shoulder, elbow), offsets = arm.joints[:2], figure.skeleton.offsets
        wrist = positions[:, arm.end] + lift(positions[:, arm.end], 0.03)[:, None] * Z
        ik.reach(rotations, positions, arm.joints, arm.hinge, wrist)
        fold(shoulder, positions[:, shoulder], offsets[elbow], 0.02)
        wrist = figure.skeleton.place(rotations, clip.root)[:, arm.end]
        fold(arm.end, wrist, HAND * unit(offsets[arm.end]), 0.01)
    return clip.with_world(rotations)
