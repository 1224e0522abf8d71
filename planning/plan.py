"""Make a request's discrete choices, once and before any engine runs."""

from dataclasses import replace

import numpy as np

from ..motion.arrays import Array, norm
from ..motion.quadruped import led
from ..motion.request import OPEN, Keys, Request
from ..motion.skeleton import FPS
from ..retarget.figure import Figure
from ..solver.terms.ground import stooping
from . import flights, soft_keys, spins
from .posing import Poser
from .reaching import approach, handling
from .walking import path_fitting, walks

SWING = 4  # frames before and after a step's plant in which the foot must be in the air


def plan(figure: Figure, request: Request, poser: Poser, notes: list[str], may_pass: bool = True) -> Request:
    """The request with its floor found, its beats turned into proxies and poses, and its routes and steps laid out.

    With `may_pass`, a proxy that is near the body's way gets no pose, and the solver meets it in passing.
    """
    body, keys, path = figure.body, request.keys, request.path
    if path is None and keys is not None and request.ground is None:
        request = replace(request, floors=_floors(figure, keys.hard))
    if keys is not None and keys.is_soft.any():
        in_air = [frame for each in flights.planned(body, request).flights for frame in each.frames]
        keys = soft_keys.softened(figure, keys, path, poser, np.isin(keys.frames, in_air))
    keys = spins.with_guides(body, request, keys)
    if path is None and keys is not None:
        path_fitting.refuse_too_fast(body, keys)
    if path is not None and body.is_animal:
        path = led(path, float(norm(np.diff(body.girdles(body.rest_pose.positions)[0], axis=0))[0]))
    request = replace(request, keys=keys, path=path)
    request = request if body.is_animal else handling.planned(figure, request)
    halts = replace(request, proxies=[each for each in request.proxies if not each.is_key])
    if targets := [*halts.proxies, *(each.hips for each in request.ghosts)]:
        if body.is_animal:
            raise targets[0].refusal(
                targets[0].times[0], "is on an animal. Proxies are for two legs: key a pose instead"
            )
        if (added := approach.added_keys(figure, halts, poser, may_pass)) is not None:
            path = path and path_fitting.retimed(halts, body, added)
            keys = keys.beside(added) if keys else added
    if path is None and keys is not None:
        keys = keys[keys.frames <= keys.frames[keys.whole][-1]]
        request = request.spanning(0, int(keys.frames[-1]) + 1)
    request = replace(request, keys=keys, path=path)
    request = flights.planned(body, request)
    if not body.is_animal and path is None and request.keys is not None:
        request = walks.planned(figure, replace(request, keys=walks.with_stands_at_seats(figure, request.keys)))
    elif not body.is_animal:
        request = walks.along_path(body, request, notes)
    return replace(request, steps=_steps(request, len(body.legs)))


def _steps(request: Request, feet: int) -> Array | None:
    """Have the engine put a foot down when each pinned footprint does, so that its take needs little retiming."""
    pins = [each.wanted for each in request.pins if not each.deleted and each.wanted.stop <= request.length]
    if not pins:
        return request.steps
    steps = np.full((request.length, feet), OPEN) if request.steps is None else request.steps.copy()
    for plant in pins:
        if plant.start > 0 and plant.stop < request.length and plant.stop - plant.start < FPS:
            steps[max(plant.start - SWING, 1) : min(plant.stop + SWING, request.length - 1), plant.foot] = 0
    for plant in pins:
        steps[plant.start : plant.stop, plant.foot] = 1
    return steps


def _floors(figure: Figure, keys: Keys) -> tuple[float, ...]:
    """The levels that the key poses stand on, with the floor first.

    Keys that all stand off the rest pose's floor have a floor of their own. One that dips a little does not lower it.
    """
    body, poses = figure.body, keys.poses[keys.whole].poses
    heights = body.soles(poses)[..., 2].min((1, 2))
    # A body that kneels or lies is on the floor with something other than its soles.
    heights = np.where(stooping(body, poses), np.minimum(heights, body.lowest(poses)), heights)
    own_floor = np.median(heights) < -0.02 or not -0.06 < heights.min() < 0.3 or np.ptp(heights) < 0.005
    return float(heights.min()) if own_floor else 0.0, *np.unique(heights.round(3)).tolist()
