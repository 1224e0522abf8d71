"""Before the simulation: find the floor, and stand the source on the colliders that it walks over."""

from dataclasses import replace

import numpy as np

from ..motion import contacts, footprints
from ..motion.arrays import Z, norm, smooth, widen
from ..motion.skeleton import Clip
from ..retarget.figure import Figure
from ..solver.feet import foot_placement
from ..solver.solve import plant_feet
from .simulator import build
from .simulator.colliders import THROWN, Collider
from .simulator.world import World

TALLEST_STEP = 0.3
SHORTEST_TREAD = 0.6  # raised ground that is shorter than this along the way is an obstacle, to be tripped over
BURIED = 0.08  # a footprint this far under a collider's top was not made for it


def world_for(figure: Figure, source: Clip, colliders: list[Collider], level_floor: bool) -> World:
    """The level floor is at zero, unless the source shows that it is elsewhere."""
    soles = figure.body.soles(source.poses).reshape(len(source), -1, 3)
    lowest = soles[np.arange(len(soles)), soles[..., 2].argmin(1)]
    fixed = [piece[:, 2].min() for each in colliders if each.places is None for piece in each.pieces]
    fixed += [tile.heights.min() for each in colliders for tile in each.tiles]
    world = World(build.of_figure(figure), colliders, min([lowest[:, 2].min(), *fixed]) - 0.01)
    heights = world.ground(lowest[::3], THROWN)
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


def on_ground(figure: Figure, source: Clip, world: World) -> Clip:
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
    if (np.minimum(world.ground(places + raised[:, None] * Z) - places[:, 2], raised) > BURIED).sum() < 2:
        return source
    levels = smooth(np.where(rise > 0.01, lowest + rise, lowest), 5.0)
    clip = replace(clip, root=clip.root + smooth(rise, 5.0)[:, None] * Z)
    prints = foot_placement.set_down(footprints.find(clip, figure.body, [-np.inf]), world.ground, levels)
    return plant_feet(clip, figure.body, prints, world.ground)
