"""Make a clip meet a request, on one body's own proportions and volume."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..motion import footprints as footprint_finder
from ..motion.arrays import Array, norm
from ..motion.body import Body
from ..motion.footprints import Footprint
from ..motion.path import Ground
from ..motion.request import Keys, Request
from ..motion.skeleton import Clip, Poses
from . import loops, projection
from .dynamics import solve as dynamics
from .feet import edit_footprints, foot_placement, foot_tracks
from .gauss_newton import Problem
from .kinematics import Reference, Unknowns
from .residuals import Miss, Term
from .terms import collision, contact, ground, limits, loop, obstacles, pose, smoothness, target, touch

TERMS = (
    limits.Limits,
    target.Targets,
    touch.Touches,
    contact.PlantedKnees,
    ground.AboveGround,
    collision.Collision,
    obstacles.Obstacles,
    loop.Loop,
)
EXACT = 0.0006  # metres within which a hard target counts as met


@dataclass(frozen=True, eq=False)
class Solution:
    clip: Clip
    footprints: list[Footprint]
    misses: list[Miss] = field(default_factory=list)


def solve(clip: Clip, body: Body, request: Request) -> Solution:
    """`clip` has contacts. Key poses win over everything else, and what cannot be met is listed in the solution."""
    clip, request = edit_footprints.steer(pose.meet(clip, request.keys), body, request)
    clip, request = dynamics.weighted(clip, body, request)
    asked = request
    cycle = loops.Cycle.of(clip, body, request) if request.loop else None
    if cycle:
        clip, request = cycle.unroll(clip, request)
    footprints = foot_placement.place(clip, body, request)
    solution = on_footprints(clip, body, request, footprints)
    edit_footprints.check(solution.clip, body, request, footprints)
    if cycle:
        solution = Solution(cycle.cut(solution.clip), cycle.footprints(footprints), cycle.misses(solution.misses))
    clip = dynamics.on_arcs(solution.clip, body, asked)
    return Solution(clip, solution.footprints, [*solution.misses, *dynamics.misses(clip, body, asked)])


def on_footprints(
    clip: Clip, body: Body, request: Request, footprints: list[Footprint], kinds: tuple = TERMS
) -> Solution:
    """The solve itself, for a clip that passes through its keys and whose footprints are settled."""
    whole, (body, clip) = clip, _without_fingers(body, clip)
    reference, request = reference_for(clip, body, request, footprints, target.Targets in kinds)
    unknowns, length = reference.unknowns, len(clip)
    locked = pose.locks(request.keys, body, unknowns, length)
    gains = pose.gains(locked)
    for foot in range(len(body.legs)):
        gains[:, unknowns.heels[foot]] *= limits.heel_gains(reference, foot)
        gains[:, unknowns.ankles[foot]] *= contact.ankle_gains(reference, request, foot)
    terms: list[Term] = [term(reference, request) for term in kinds]
    problem = Problem(reference, terms, gains, smoothness.cost(unknowns, length) + pose.cost(locked, unknowns))
    solved = projection.planted(problem.solve())
    clip = clip.with_world(solved.rotations, solved.positions[:, 0])
    clip = projection.onto_proxies(clip, body, request.proxies, np.arange(length), _known(request, body, length))
    clip = _with_fingers(whole, clip, request.keys and request.keys.hard)
    misses = [
        *(miss for term in terms for miss in term.misses()),
        *problem.misses(),
        *_missed_proxies(clip, body, request),
    ]
    return Solution(clip, footprints, misses)


def plant_feet(
    clip: Clip,
    body: Body,
    footprints: list[Footprint] | None = None,
    surface: Ground | None = None,
    kept: Array | None = None,
) -> Clip:
    """Only lock the feet: to their own footprints on a level floor, unless others are given. `kept` frames stay."""
    frames = np.zeros(0, int) if kept is None else np.flatnonzero(kept)
    keys = Keys.whole_poses(frames, clip[frames]) if len(frames) else None
    footprints = footprint_finder.find(clip, body, [0.0]) if footprints is None else footprints
    return on_footprints(clip, body, Request(len(clip), keys, ground=surface, avoid=False), footprints).clip


def reference_for(
    clip: Clip, body: Body, request: Request, footprints: list[Footprint], plants_hands: bool = True
) -> tuple[Reference, Request]:
    """The motion with its feet and hands where they belong, and the request with a target for each planted hand."""
    time, known = np.arange(len(clip)), _known(request, body, len(clip))
    pinned = pose.pinned_legs(request.keys, body, len(clip))
    tracks = foot_tracks.lay(
        clip,
        body if request.avoid else replace(body, skin=None),
        footprints,
        pinned,
        request.surface,
        request.lands_still,
    )
    for foot, part in enumerate(("FOOT_L", "FOOT_R")):
        if own := [each for each in request.proxies if each.part == part]:
            shift = projection.shift_onto(own, tracks[foot].ankle, time, pinned[:, foot])
            tracks[foot] = replace(tracks[foot], ankle=tracks[foot].ankle + shift)
    world, positions = clip.poses.rotations.copy(), clip.poses.positions.copy()
    body.lift(world, positions, foot_tracks.girdle_rises(clip, body, tracks, pinned))
    reference = Reference(body, Unknowns(body), Poses(world, positions), tracks)
    if request.avoid and plants_hands:
        request = replace(request, proxies=[*request.proxies, *contact.planted_hands(reference, request)])
    if near := [each for each in request.proxies if each.part == "HIPS" or body.limb(each.part) in body.arms]:
        reached = projection.onto_proxies(
            clip.with_world(world, positions[:, 0]), body, near, time, known, target.STRAIGHTEST
        )
        reference = replace(reference, poses=reached.poses)
    return reference, request


def _known(request: Request, body: Body, length: int) -> Array:
    """(frames, joints + 1): what the animator's own keys fix."""
    known = np.zeros((length, len(body.skeleton) + 1), bool)
    if request.keys is not None:
        keys = request.keys.hard
        known[keys.frames] = keys.known[:, [*range(len(body.skeleton)), -1]]
    return known


def _without_fingers(body: Body, clip: Clip) -> tuple[Body, Clip]:
    """Fingers only follow their hands, and they are most of a rig's joints."""
    bare, count = body.without_fingers(), body.fingers.start
    if count == len(body.skeleton):
        return body, clip
    offsets = None if clip.offsets is None else clip.offsets[:, :count]
    return bare, Clip(bare.skeleton, clip.rotations[:, :count], clip.root, clip.contacts, offsets)


def _with_fingers(whole: Clip, solved: Clip, keys: Keys | None) -> Clip:
    if len(whole.skeleton) > len(solved.skeleton):
        rotations = np.concatenate([solved.rotations, whole.rotations[:, len(solved.skeleton) :]], 1)
        solved = replace(whole, rotations=rotations, root=solved.root)
    return pose.meet(solved, keys)


def _missed_proxies(clip: Clip, body: Body, request: Request) -> list[Miss]:
    misses = []
    for proxy in (each for each in request.proxies if each.name):
        rows, joint = proxy.rows, body.joint(proxy.part)
        distances = norm(clip.poses.positions[rows, joint] - proxy.place(rows)) - proxy.tolerance
        if distances.max() > EXACT:
            row = int(rows[distances.argmax()])
            remedy = "It is out of reach there. Move it, or give it a tolerance"
            if others := [
                f'"{each.name}"' for each in request.proxies if each is not proxy and each.name and row in each.rows
            ]:
                remedy = f"One body cannot meet it and {' and '.join(others)}. Move one, or give it a tolerance"
            if request.keys is not None and np.abs(request.keys.hard.frames - row).min(initial=99) < projection.EASE:
                remedy = "The key pose there wins. Move one of them, or give them more frames"
            misses.append(Miss(proxy.label, "missed", row, float(distances.max()), remedy))
    return misses
