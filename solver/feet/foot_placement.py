"""Choose each footprint's place: beside the other foot, flat on uneven ground, or where the animator has pinned it."""

from dataclasses import replace

import numpy as np

from ...motion import footprints, quat
from ...motion.arrays import Array, X, Y, Z, dot, norm, smooth, unit
from ...motion.body import Body
from ...motion.constraints import Pin
from ...motion.footprints import Footprint
from ...motion.path import Ground, turned
from ...motion.request import Request
from ...motion.skeleton import Clip
from ..terms.ground import stooping
from ..terms.pose import pinned_legs
from . import shuffles
from .shoes import shoe_of

ALONG = np.linspace(-0.09, 0.12, 5)  # from behind the heel to the toes, about the middle of the sole
SHIFTS = np.array(sorted(np.arange(-0.16, 0.161, 0.02), key=abs))
BEHIND, RISER = 0.17, 0.08  # how far behind that a step's face is looked for, and its least height
ACROSS = 0.04
OFF_RISER = 0.035  # metres between a shoe and the step's face
STEEPEST = 0.7
EVEN = 0.006
PASSES_UNDER = 0.25  # metres over the ankle, up to which the other foot passes
SEATED, ON_FLOOR = 0.3, 0.06  # metres over the body's lowest point, for its hips and for a sole
APART = 0.095  # metres between the middle lines of planted feet, which nine in ten captured walks keep


def place(clip: Clip, body: Body, request: Request) -> list[Footprint]:
    """A footprint for each plant in the clip's contacts. Those that the request pins are exactly where it says."""
    pinned = pinned_legs(request.keys, body, len(clip))
    placed = footprints.find(shuffles.with_steps(_bearing(clip, body), body, pinned), body, list(request.floors))
    placed = _spaced(body, _widened(clip, body, placed, pinned) if request.avoid else placed, pinned)
    if request.ground is not None:
        levels, trodden = (
            smooth(body.soles(clip.poses)[..., 2].min((1, 2)), 3.0),
            _on_treads(placed, body, request, pinned),
        )
        placed = [
            trodden.get(number) or set_down([each], request.ground, levels)[0] for number, each in enumerate(placed)
        ]
    for pin, number in zip(request.pins, matched(placed, request.pins)):
        plant = placed[number] = replace(placed[number], place=pin.wanted.place, heading=pin.wanted.heading)
        if request.ground is not None:
            placed[number] = set_down([plant], request.ground, np.full(plant.stop, plant.place[2]), SHIFTS[:1])[0]
    return placed


def _on_treads(plants: list[Footprint], body: Body, request: Request, pinned: Array) -> dict[int, Footprint]:
    """The plants that have footholds, each on its tread and clear of the riser. A long shoe overhangs the edge."""
    shoes, found = [shoe_of(body, leg) for leg in body.legs] if request.footholds else [], {}
    for hold in request.footholds:
        for number, plant in enumerate(plants):
            is_own = plant.foot == hold.foot and plant.start - 2 <= hold.row <= plant.stop + 1
            if is_own and not pinned[plant.start : plant.stop, plant.foot].any():
                half, room = norm(np.diff(shoes[plant.foot].pivots, axis=0))[0] / 2, hold.depth / 2 - OFF_RISER
                heel = max(shoes[plant.foot].foot[:, 1].max(initial=0), 0.05) + half
                ahead = min(room - half - shoes[plant.foot].overhang, 0) if hold.is_up else max(heel - room, 0)
                x, y = plant.place[:2] + hold.along * ((hold.place[:2] - plant.place[:2]) @ hold.along + ahead)
                found[number] = replace(plant, place=(float(x), float(y), float(hold.place[2])))
    return found


def matched(plants: list[Footprint], pins: list[Pin]) -> list[int]:
    """The plant that each pin stands for: the nearest in time of its foot's."""
    found: list[int] = []
    for pin in pins:
        own = [number for number, each in enumerate(plants) if each.foot == pin.wanted.foot and number not in found]
        if not own:
            raise pin.refusal("has no step to stand for. Unpin it")
        found.append(min(own, key=lambda number: abs(plants[number].middle - pin.was)))
    return found


def _bearing(clip: Clip, body: Body) -> Clip:
    """The clip without the contacts of a body that sits or lies on the floor, unless a sole is on that floor too."""
    if not (down := stooping(body, clip.poses)).any():
        return clip
    poses = clip.poses[down]
    floor, contacts = body.lowest(poses)[:, None], np.array(clip.contacts)
    seated = body.centre(poses)[:, 2:] - floor < SEATED
    contacts[down] *= ~(seated & (body.soles(poses)[..., 2].min(-1) - floor > ON_FLOOR))[..., None]
    return replace(clip, contacts=contacts)


def _widened(clip: Clip, body: Body, plants: list[Footprint], pinned: Array) -> list[Footprint]:
    """A body whose lower legs are too thick to pass each other walks with its feet further apart."""
    left = quat.rotate(quat.yaw(body.heading(clip.poses)), X)
    shifts = []
    for pair in zip(body.legs[::2], body.legs[1::2]):
        rest, inner = body.skeleton.rest, []
        for leg, side in zip(pair, (1, -1)):
            shapes = (each for each in body.skin or () if each.joint in (*leg.joints[-2:], leg.toe) and not each.loose)
            corners = np.concatenate(
                [np.zeros((1, 3)), *(each.corners + rest[each.joint] - rest[leg.end] for each in shapes)]
            )
            inner.append(-(side * corners[corners[:, 2] < PASSES_UNDER, 0]).min())
        apart = dot(clip.poses.positions[:, pair[0].end] - clip.poses.positions[:, pair[1].end], left)
        shifts.append(max(sum(inner) - max(float(np.median(apart)), APART), 0) / 2)
    placed = list(plants)
    for number, each in enumerate(plants):
        if shifts[each.foot // 2] > 0.005 and not pinned[each.start : each.stop, each.foot].any():
            x, y, _ = each.place + left[int(each.middle)] * shifts[each.foot // 2] * (1 - 2 * (each.foot % 2))
            placed[number] = replace(each, place=(float(x), float(y), each.place[2]))
    return placed


def _spaced(body: Body, plants: list[Footprint], pinned: Array) -> list[Footprint]:
    """A foot that lands on the other one is put beside it. `pinned` is (frames, feet), and keeps a plant still."""
    soles = np.array([np.asarray(leg.soles)[:, :2] for leg in body.legs])[[each.foot for each in plants]].reshape(
        -1, 2, 2
    )
    # Points along each sole, from its middle: the heel, the ball and the tip.
    lines = np.array([[-0.5], [0], [0.5], [0.9]]) * norm(soles[:, 1] - soles[:, 0])[:, None, None] * [0, -1]
    lines = turned(lines, np.array([each.heading for each in plants]).reshape(-1, 1))
    hips = body.skeleton.rest[[leg.joints[0] for leg in body.legs]]
    rooms = np.minimum(APART, 0.72 * norm(hips[::2] - hips[1::2])).repeat(2)  # a body with narrow hips needs less
    placed, latest = list(plants), dict[int, int]()
    for number in sorted(range(len(plants)), key=lambda each: plants[each].start):
        latest[plants[number].foot] = number
        if (other := latest.get(plants[number].foot ^ 1)) is None or placed[other].stop <= placed[number].start:
            continue
        apart = np.subtract(placed[number].place, placed[other].place)
        gaps = (apart[:2] + lines[number][:, None] - lines[other]).reshape(-1, 2)
        if norm(gaps).min() >= rooms[plants[number].foot] or abs(apart[2]) > 0.1:
            continue
        # Sideways, to the foot's own side unless the legs are clearly crossed.
        aside = turned(np.array([1.0 - 2 * (plants[number].foot % 2), 0]), placed[other].heading)
        aside *= -1 if apart[:2] @ aside < -0.1 else 1
        tries = np.arange(0.005, 0.25, 0.005)
        clear = norm(gaps + tries[:, None, None] * aside).min(1) >= rooms[plants[number].foot]
        shift = aside * tries[clear.argmax()]
        for moved, sign in ((number, 1), (other, -1)):
            if not pinned[(plant := placed[moved]).start : plant.stop, plant.foot].any():
                x, y = plant.place[:2] + shift * sign
                placed[moved] = replace(plant, place=(float(x), float(y), plant.place[2]))
                break
    return placed


def set_down(prints: list[Footprint], ground: Ground, levels: Array, moves: Array = SHIFTS) -> list[Footprint]:
    """Each footprint on the ground and tilted to it. One that straddles a step's edge `moves` onto the tread.

    `levels` is the ground's height under the body on each frame.
    """
    placed = []
    for each in prints:
        frames = slice(each.start, each.stop)
        turn = quat.yaw(each.heading)
        forward, left = quat.rotate(turn, -Y), quat.rotate(turn, X)
        middle = np.array([*each.place[:2], levels[frames].mean()])
        for shifts in (moves[:1], moves):
            heights = ground(middle + (shifts[:, None] + ALONG)[..., None] * forward)
            slopes, levels_here = np.polyfit(ALONG, heights.T, 1)
            uneven = np.abs(heights - levels_here[:, None] - slopes[:, None] * ALONG).max(1) + (
                np.abs(slopes) > STEEPEST
            )
            # A foot that comes down from a step needs room behind its heel.
            cramped = ground(middle + (shifts[:, None] - BEHIND) * forward) - heights[:, 0] > RISER
            best = int(np.argmin(np.maximum(uneven, EVEN) + 0.02 * np.abs(shifts) + 0.003 * cramped))
            if uneven[best] <= EVEN and not cramped[best]:
                break
        middle = middle + shifts[best] * forward
        sideways = float(np.diff(ground(middle + np.array([[-ACROSS], [ACROSS]]) * left))[0]) / (2 * ACROSS)
        on_slope = uneven[best] < 3 * EVEN
        normal = unit(Z - slopes[best] * forward - sideways * (abs(sideways) < STEEPEST) * left) if on_slope else Z
        height = levels_here[best] if on_slope else heights[best].max()
        placed.append(
            replace(each, place=(float(middle[0]), float(middle[1]), float(height)), normal=tuple(normal.tolist()))
        )
    return placed
