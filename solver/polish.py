"""Give motion from anywhere weight and follow-through. Its feet stay where it has them on the ground."""

from dataclasses import replace

import numpy as np

from ..motion import footprints
from ..motion.arrays import Array, freedom
from ..motion.body import Body
from ..motion.request import Keys, Request
from ..motion.skeleton import Clip
from ..motion.weight import flight
from . import overlap
from .dynamics import solve as dynamics
from .solve import Solution, on_footprints
from .terms.pose import fixed

JOINING = 10  # frames over which follow-through fades towards a pose that must stay


def polished(clip: Clip, body: Body, request: Request, physics: Array, follow_through: Array) -> Solution:
    """`clip` has contacts. `physics` has an amount for each frame, and `follow_through` for each of its joints too."""
    request = replace(request, flights=[each for each in request.flights if physics[each.frames].any()])
    if physics.any():
        weighted, request = dynamics.weighted(clip, body, request, everywhere=True)
        clip = dynamics.mixed(clip, weighted, body, physics)
    misses = []
    if follow_through.any():
        # A body that is on its hands or knees cannot swing without sliding them.
        stays = fixed(request.keys, [0], len(clip)) | flight.propped(body, clip.poses, request.surface)
        amounts = follow_through * freedom(stays, JOINING)[:, None]
        clip = overlap.followed_through(clip, body, amounts, request.loop)
        if request.avoid:
            solution = on_footprints(clip, body, replace(request, keys=_kept(clip, body, amounts), loop=False), [])
            clip, misses = (
                solution.clip,
                [
                    each
                    for each in solution.misses
                    if each.problem == "inside the body" and "key pose" not in each.subject
                ],
            )
    whole = replace(request, flights=[each for each in request.flights if physics[each.frames].min() == 1])
    clip = dynamics.on_arcs(clip, body, whole) if follow_through.any() else clip
    return Solution(
        clip, footprints.find(clip, body, list(request.floors)), [*misses, *dynamics.misses(clip, body, whole)]
    )


def _kept(clip: Clip, body: Body, amounts: Array) -> Keys:
    """Keys on every frame for all that does not follow through, so that only the rest moves to keep out of the body."""
    known = np.column_stack([amounts == 0, np.ones(len(clip), bool)])
    known[:, [0, *(joint for leg in body.legs for joint in leg.joints)]] = True
    return Keys(np.arange(len(clip)), clip, known)
