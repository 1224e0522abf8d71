"""A ragdoll shot from end to end: set the source on its ground, simulate, carry the result to the figure, clean up."""

from dataclasses import dataclass, replace
from pathlib import Path as FilePath

import numpy as np

from ...cleanup import feet, footprints, terrain
from ...motion import contacts, ik, quat
from ...motion.arrays import Array, Z, norm, smooth, smoothstep, unit, widen
from ...motion.path import smooth_track
from ...motion.request import Progress, no_progress
from ...motion.skeleton import Clip, Poses
from ...retarget.figure import Figure
from . import attachment
from .director import Controls, Director, Mode, Take
from .plans import Generate
from .world import Collider, World

BLEND_IN, BLEND_OUT = 8, 20  # frames
REJOINED = 0.25  # metres from the source, within which the last frames blend back into it
CALMING = 0.7  # frames of blur
TALLEST_STEP = 0.3
SHORTEST_TREAD = 0.6  # raised ground that is shorter than this along the way is an obstacle, to be tripped over
ON_GROUND = 0.04
DEEPEST = 0.15  # a point that seems further into the ground is beside a step, not under it
HAND = 0.17


@dataclass(frozen=True, eq=False)
class Simulated:
    clip: Clip
    footprints: list[footprints.Footprint]
    take: Take
    rejoined: bool  # whether its last frame is the source's
    thrown: dict[int, Array]  # by collider: (frames, 7), place and rotation


def simulate(
    figure: Figure,
    source: Clip,
    colliders: list[Collider],
    level_floor: bool,
    controls: Controls,
    pack: FilePath,
    generate: Generate,
    progress: Progress = no_progress,
) -> Simulated:
    """`source` is on the figure. Without `level_floor`, the colliders hold the ground."""
    ends = source.poses.positions[:, [0, *(leg.end for leg in figure.body.legs)]]
    source = attachment.with_ankles(figure, source.poses.rotations.copy(), ends)  # no bone slides or stretches
    world = _world(figure, source, colliders, level_floor)
    wanted = _on_ground(figure, source, world)
    take = Director(figure, wanted, world, controls, pack, generate).run(progress)
    calm = Poses(
        unit(smooth_track(quat.unroll(take.segments.rotations), CALMING)),
        smooth_track(take.segments.positions, CALMING),
    )
    clip, time = attachment.carry(figure, take.attachment, calm), np.arange(len(source))

    blend = min(BLEND_OUT, len(source) // 2)
    following = (take.origins[-blend:] == time[-blend:]).all()
    rejoined = bool(following and norm(clip.root - source.root)[-blend:].max() < REJOINED)
    share = smoothstep(time / min(BLEND_IN, blend)) * (smoothstep(time[::-1] / blend) if rejoined else 1)
    clip, prints = _cleaned(figure, attachment.mixed(figure, source, clip, share), take, world, share == 0)
    thrown = {
        number: take.colliders[:, row]
        for row, number in enumerate(world.moving)
        if colliders[number].release is not None
    }
    return Simulated(clip, prints, take, rejoined, thrown)


def _world(figure: Figure, source: Clip, colliders: list[Collider], level_floor: bool) -> World:
    """The level floor is at zero, unless the source shows that it is elsewhere."""
    soles = figure.body.soles(source.poses).reshape(len(source), -1, 3)
    lowest = soles[np.arange(len(soles)), soles[..., 2].argmin(1)]
    fixed = [piece[:, 2].min() for each in colliders if each.places is None for piece in each.pieces]
    fixed += [tile.heights.min() for each in colliders for tile in each.tiles]
    world = World(colliders, min([lowest[:, 2].min(), *fixed]) - 0.01)
    heights = world.ground(lowest[::3], moving=True)
    carried = heights > world.floor + 0.005
    if not level_floor or (carried[0] and heights[0] < -0.03):  # it starts over ground that is lower
        return world
    bare = lowest[::3][~carried | (heights < lowest[::3, 2] - 0.3), 2]
    level = float(np.percentile(bare, 25)) if len(bare) else 0.0
    level = level if abs(level) > 0.02 and level < 0.15 else 0.0
    below = carried & (np.abs(heights - lowest[::3, 2]) < 0.1) & (heights < level - 0.03)
    if not below.any():
        world.set_floor(level)
    return world


def _on_ground(figure: Figure, source: Clip, world: World) -> Clip:
    """A source that walks through stairs or a slope is put on top of them, as one made for them already is."""
    if not world.colliders:
        return source
    lowest = figure.body.soles(source.poses)[..., 2].min((1, 2))
    rises = [0.0]
    for point in np.column_stack([source.root[:, :2], lowest]):
        rise = float(world.ground(point + rises[-1] * Z)) - point[2]
        rises.append(max(rise, 0.0) if rise < rises[-1] + TALLEST_STEP else rises[-1])
    along = np.concatenate([[0], np.cumsum(norm(np.diff(source.root[:, :2], axis=0)) + 1e-6)])
    stations, reach = np.arange(0, along[-1] + 0.05, 0.05), round(SHORTEST_TREAD / 0.1)
    rise = np.interp(along, stations, widen(-widen(-np.interp(stations, along, rises[1:]), reach), reach))
    # On stairs that it was made for, the hips are often over a higher step than the lower foot.
    clip = replace(source, contacts=contacts.detect(figure.body, source.poses) * 1.0)
    prints = footprints.find(clip, figure.body, [-np.inf])
    places = np.array([each.place for each in prints]).reshape(-1, 3)
    raised = np.array([rise[each.start : each.stop].mean() for each in prints])
    if (np.minimum(world.ground(places + raised[:, None] * Z) - places[:, 2], raised) > 2 * ON_GROUND).sum() < 2:
        return source
    levels = smooth(np.where(rise > 0.01, lowest + rise, lowest), 5.0)
    clip = replace(clip, root=clip.root + smooth(rise, 5.0)[:, None] * Z)
    prints = terrain.set_down(footprints.find(clip, figure.body, [-np.inf]), world.ground, levels)
    return feet.lock(clip, figure.body, prints, np.zeros((len(clip), len(figure.body.legs)), bool), world.ground)


def _cleaned(
    figure: Figure, clip: Clip, take: Take, world: World, kept: Array
) -> tuple[Clip, list[footprints.Footprint]]:
    """Lock the feet that stand on fixed ground. Frames that are `kept`, and those of a fall, stay as they are."""
    body, upright = figure.body, take.modes <= Mode.HALTED
    soles = body.soles(clip.poses)
    levels = world.ground(soles)
    standing = ((soles[..., 2] - levels).min(-1) < ON_GROUND) & upright[:, None]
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

    def lift(points: Array, frames: Array, margin: float) -> Array:
        depth = np.zeros(len(clip))
        depth[frames] = (world.ground(points[frames]) + margin - points[frames, :, 2]).max(1, initial=0)
        return smooth(widen(np.where(depth < DEEPEST, depth, 0.0), 1), 0.8)[:, None] * ~kept[:, None] * Z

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
