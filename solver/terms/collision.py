"""Self-collision: arms stay out of the trunk, head and legs, and legs out of each other.

A limb is a row of spheres, and what it may hit is convex shapes. The overlap of the rest pose or a key pose is allowed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, Z, bracket, dot, interpolate, norm, reject, smooth, smoothstep, unit
from ...motion.body import Body, part_name
from ...motion.request import Keys, Request
from ...motion.skeleton import Poses
from ...motion.volume import DIRECTIONS, Shape
from ..kinematics import Corrected, Reference
from ..residuals import ARMS, LEGS, Miss, Residuals, Term

ARM_GAP = 0.004  # metres that an arm keeps from the body
LEG_GAP = -0.008  # legs may brush, and their spheres are fatter than their skin
NEAR = 0.035  # a pair with less room than this is watched
DEEPEST = 0.12  # a deeper overlap is worked off over several steps
KEY_FADE = 12  # frames over which a key's overlap stops being allowed, once the limb moves on
STAYS = (0.07, 0.14)  # metres that a limb may stray between two keys and keep all of their contact, and none of it
INSIDE = 0.06  # a key pose that overlaps by this much is reported
_PLANES = DIRECTIONS.T.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Probe:
    """The shapes of one limb, and the shapes that they must stay out of."""

    group: str
    columns: Array
    links: list[Shape]
    obstacles: list[Shape]
    way_out: Array  # (frames, 3): the side on which it should pass what it meets
    gap: float
    at_rest: Array | None = None  # (links, obstacles): the overlap in the rest pose
    key_frames: Array | None = None
    at_keys: Array | None = None  # (keys, links, obstacles)
    stays: Array | None = None  # (keys,): how much of its contact the limb keeps on the way to each key


@dataclass(frozen=True, eq=False)
class Pairs:
    """For each link and obstacle that are near on a frame, the link's nearest sphere."""

    frames: Array
    links: Array
    obstacles: Array
    centres: Array  # in the world
    planes: Array  # (pairs, directions): the sphere's distance outside each of the obstacle's planes


def near_pairs(probe: Probe, poses: Poses) -> Pairs:
    found = []
    joints = sorted({each.joint for each in probe.obstacles})
    axes = quat.to_matrix(poses.rotations[:, joints]).astype(np.float32)
    places = [joints.index(each.joint) for each in probe.obstacles]
    middles, halves = (np.array(each, np.float32) for each in zip(*(shape.box for shape in probe.obstacles)))
    planes = np.array([each.planes for each in probe.obstacles], np.float32)
    for number, link in enumerate(probe.links):
        turn, radii = quat.to_matrix(poses.rotations[:, link.joint]).astype(np.float32), link.spheres[:, 3]
        middle = link.spheres[:, :3].mean(0)
        centre = poses.positions[:, link.joint] + turn @ middle
        # First a sphere round the whole link, against the box round each obstacle.
        seen = np.einsum("fji,fjik->fjk", (centre[:, None] - poses.positions[:, joints]).astype(np.float32), axes)[
            :, places
        ]
        outside = np.maximum(np.abs(seen - middles) - halves, 0)
        bound = (norm(link.spheres[:, :3] - middle) + radii).max() + probe.gap + NEAR
        frames, obstacles = np.nonzero(dot(outside, outside) < bound**2)
        # Then each of its spheres against that box, and only those that are left against the planes.
        relative = axes[frames, np.array(places)[obstacles]].swapaxes(1, 2) @ turn[frames]
        local = (relative.reshape(-1, 3) @ (link.spheres[:, :3] - middle).T.astype(np.float32)).reshape(
            len(frames), 3, len(radii)
        )
        local += seen[frames, obstacles, :, None]
        outside = np.maximum(np.abs(local - middles[obstacles, :, None]) - halves[obstacles, :, None], 0)
        pairs, spheres = np.nonzero(np.einsum("pis,pis->ps", outside, outside) < (radii + probe.gap + NEAR) ** 2)
        distances = local[pairs, :, spheres] @ _PLANES
        distances -= planes[obstacles[pairs]]
        gaps = np.full((len(frames), len(radii)), np.inf, np.float32)
        gaps[pairs, spheres] = distances.max(1) - radii[spheres]
        chosen = np.flatnonzero((gaps.argmin(1)[pairs] == spheres) & (gaps[pairs, spheres] < probe.gap + NEAR))
        at, spheres = frames[pairs[chosen]], spheres[chosen]
        centres = centre[at] + np.einsum("pij,pj->pi", turn[at], link.spheres[spheres, :3] - middle)
        found.append(
            (
                at,
                np.full(len(at), number),
                obstacles[pairs[chosen]],
                centres,
                distances[chosen] - radii[spheres, None].astype(np.float32),
            )
        )
    return Pairs(*map(np.concatenate, zip(*found)))


def overlaps(probe: Probe, poses: Poses) -> Array:
    """(frames, links, obstacles): by how much each pair has less room than the probe's gap."""
    pairs, table = near_pairs(probe, poses), np.zeros((len(poses), len(probe.links), len(probe.obstacles)))
    table[pairs.frames, pairs.links, pairs.obstacles] = np.maximum(probe.gap - pairs.planes.max(1), 0)
    return table


def _shapes(body: Body, joints: Array) -> list[Shape]:
    return [each for each in body.volume if joints[each.joint]]


def arm_probes(reference: Reference) -> Iterator[Probe]:
    body, carries = reference.body, reference.body.skeleton.carries
    rest_of_body = ~carries[[arm.joints[0] for arm in body.arms]].any(0) & (np.array(body.roles) != "clavicle")
    for side, arm in enumerate(body.arms):
        links = [each for each in _shapes(body, carries[arm.joints[1]]) if not each.loose]
        way_out = quat.rotate(reference.poses.rotations[:, 0], (1 - 2 * side) * X)
        yield Probe(ARMS[side], reference.unknowns.arm(side), links, _shapes(body, rest_of_body), way_out, ARM_GAP)


def _probes(reference: Reference) -> Iterator[Probe]:
    body, unknowns, carries = reference.body, reference.unknowns, reference.body.skeleton.carries
    yield from arm_probes(reference)
    for left in range(0, len(body.legs), 2):
        columns = np.array(
            [*unknowns.ankles[left][:2], *unknowns.ankles[left + 1][:2], *unknowns.swivels[left : left + 2]]
        )
        links, others = (
            [each for each in _shapes(body, carries[leg.joints[1]]) if not each.loose]
            for leg in body.legs[left : left + 2]
        )
        yield Probe(LEGS, columns, links, others, _ways_round(reference, left), LEG_GAP)


def _ways_round(reference: Reference, left: int) -> Array:
    """The side on which a left foot passes the right: across its line of travel, on the nearer side."""
    apart = (reference.feet[left].ankle - reference.feet[left + 1].ankle) * (1 - Z)
    travel = smooth(np.gradient(apart, axis=0), 1.5) if len(apart) > 1 else 0 * apart
    leaning = apart + quat.rotate(reference.facing, np.array([0.04, -0.005, 0]))
    return unit(reject(leaning, unit(travel) * smoothstep(norm(travel) / 0.01)[:, None]))


def _with_allowances(probe: Probe, body: Body, poses: Poses, keys: Keys | None) -> Probe:
    probe, end = replace(probe, at_rest=overlaps(probe, body.rest_pose)[0]), probe.links[-1].joint
    limb = np.flatnonzero(body.skeleton.carries[:, end] & ~body.skeleton.carries[:, probe.obstacles[0].joint])
    if keys is None or not len(frames := keys.frames[keys.known[:, limb].any(1)]):
        return probe
    time = np.arange(len(poses))
    seen = quat.rotate(quat.inv(poses.rotations[:, 0]), poses.positions[:, end] - poses.positions[:, 0])
    strayed = np.zeros(len(frames))
    np.maximum.at(strayed, bracket(frames, time)[1], norm(seen - interpolate(frames, seen[frames], time)))
    stays = 1 - smoothstep((strayed - STAYS[0]) / (STAYS[1] - STAYS[0]))
    return replace(probe, key_frames=frames, at_keys=overlaps(probe, poses[frames]), stays=stays)


def _allowed(probe: Probe, pairs: Pairs) -> Array:
    """The overlap that each pair may keep."""
    allowed = np.asarray(probe.at_rest)[pairs.links, pairs.obstacles]
    if probe.key_frames is None or probe.at_keys is None or probe.stays is None:
        return allowed
    before, after, share = bracket(probe.key_frames, pairs.frames)
    first, last = (probe.at_keys[key, pairs.links, pairs.obstacles] for key in (before, after))
    between = (pairs.frames >= probe.key_frames[0]) & (pairs.frames <= probe.key_frames[-1])
    kept = [(first + (last - first) * share) * probe.stays[after] * between]
    for key, overlap in ((before, first), (after, last)):
        kept.append(overlap * (1 - smoothstep(np.abs(pairs.frames - probe.key_frames[key]) / KEY_FADE)))
    return np.maximum(allowed, 1.1 * np.max(kept, 0))


class Collision(Term):
    def __init__(self, reference: Reference, request: Request) -> None:
        probes = [each for each in _probes(reference) if each.links and each.obstacles and request.avoid]
        keys = request.keys and request.keys.hard
        self.body, self.probes = (
            reference.body,
            [_with_allowances(each, reference.body, reference.poses, keys) for each in probes],
        )

    def misses(self) -> Iterator[Miss]:
        for probe in self.probes:
            if probe.at_keys is not None and probe.key_frames is not None:
                depths = (probe.at_keys - probe.at_rest) * [not each.loose for each in probe.obstacles]
                key, link, _ = np.unravel_index(depths.argmax(), depths.shape)
                if depths.max() > INSIDE:
                    part = part_name(self.body, probe.links[link].joint)
                    yield Miss(
                        f"The key pose's {part}",
                        "inside the body",
                        int(probe.key_frames[key]),
                        float(depths.max()),
                        "Key poses are kept, so move it out there",
                    )

    def residuals(self, pose: Corrected, group: str) -> Iterator[Residuals]:
        return (self._residuals(pose, probe) for probe in self.probes if probe.group == group)

    def _residuals(self, pose: Corrected, probe: Probe) -> Residuals:
        pairs = near_pairs(probe, pose.poses)
        frames, rows = pairs.frames, np.arange(len(pairs.frames))
        movers = np.array([each.joint for each in probe.links])[pairs.links]
        others = np.array([each.joint for each in probe.obstacles])[pairs.obstacles]
        turns, room = pose.poses.rotations[frames, others], _allowed(probe, pairs) - probe.gap
        # The deeper a limb is, the more it prefers to leave on its own side. So a hand that would pass through the
        # body from back to front goes round it, and is not pushed out first at the back and then at the front.
        chosen = pairs.planes.argmax(1)
        depths = -pairs.planes[rows, chosen] - room
        if len(deep := np.flatnonzero(depths > 0.005)):
            outwards = quat.rotate(quat.inv(turns[deep]), probe.way_out[frames[deep]]) * depths[deep, None]
            chosen[deep] = (pairs.planes[deep] + 1.5 * outwards.astype(np.float32) @ _PLANES).argmax(1)
        values, normals = pairs.planes[rows, chosen] + room, quat.rotate(turns, DIRECTIONS[chosen])

        def jacobian(columns: Array) -> Array:
            slopes = pose.jacobian(frames, movers, pairs.centres, normals, columns)
            return (
                slopes - pose.jacobian(frames, others, pairs.centres, normals, columns)
                if probe.group == LEGS
                else slopes
            )

        tolerance = 0.008 if probe.group == LEGS else 0.004
        return Residuals(
            frames,
            np.maximum(values, -DEEPEST),
            tolerance,
            jacobian,
            probe.columns,
            problem="inside the body",
            joints=movers,
        )
