"""One character as a simulated body: its own proportions, masses and shapes, on the joints that all share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, Z, norm, unit
from ...motion.body import ANKLE_HEIGHT, BALL, HUMAN, biped
from ...motion.skeleton import Clip, Poses, Skeleton
from ...motion.weight import mass
from ...retarget.figure import Figure
from ...retarget.transfer import MODEL_FIGURE, transfer
from . import body
from .body import CHEST, FEET, HEAD, JOINTS, PELVIS, SEGMENTS, Capsule

WAIST = 0.37  # of the way from the hips to the shoulders
LIGHTEST = 0.3  # of a person's segment; the simulator cannot swing a heavy body from a weightless limb
HEAVIEST = 1.8  # of the same; no neck or leg could carry a cartoon's head if it were as dense as the rest
TOP_HEAVY = 1.8  # of a person's inertia about the hips
GAINS = (0.5, 80.0)  # the least and the most that a motor is scaled by


@dataclass(frozen=True, eq=False)
class Hull:
    """A convex piece of the skin."""

    segment: int
    corners: Array  # in the segment's frame
    is_loose: bool  # hair, cloth, a tail or a wing, which only counts while the body is down
    is_hand: bool


@dataclass(frozen=True, eq=False)
class Build:
    figure: Figure  # the model skeleton, with this body's limbs and soles
    skeleton: Skeleton  # of the segments
    capsules: tuple[tuple[Capsule, ...], ...]  # each segment's core. It is the surface too where there is no skin
    masses: Array
    centres: Array  # (segments, 3), each in its own frame
    inertias: Array  # (segments, 3, 3), about those
    hulls: tuple[Hull, ...] = ()

    @property
    def sole(self) -> float:
        """The height of a sole from its ankle."""
        return float(np.asarray(self.figure.body.legs[0].soles)[0, 2])

    @cached_property
    def _height(self) -> float:
        """Of its centre of mass over its ankles, at rest."""
        rest = self.skeleton.rest
        return float(self.masses @ (rest + self.centres)[:, 2] / body.MASS - rest[FEET, 2].mean())

    @cached_property
    def rise(self) -> Array:
        """How much higher its centre of mass stands than a person's. The policy is shown the centre without this."""
        return (self._height - STANDARD._height) * Z

    @cached_property
    def _loads(self) -> Array:
        """The inertia that each segment's joint turns."""
        rest, carries = self.skeleton.rest, self.skeleton.carries
        arms = norm(rest + self.centres - rest[:, None]) ** 2
        return np.asarray((carries * (self.masses * arms + np.trace(self.inertias, axis1=1, axis2=2) / 2)).sum(1))

    @cached_property
    def gains(self) -> Array:
        """For each segment's motors, and for the pelvis the assist's torque, so that they act as fast as a person's."""
        gains = np.clip(self._loads / STANDARD._loads, *GAINS)
        gains[FEET[0] - 2 :] = 1  # legs carry the same weight on any body
        gains[PELVIS] = max(gains[PELVIS], 1.0)
        return gains

    @cached_property
    def damping(self) -> Array:
        return body.DAMPING * self.gains[body.OWNERS]

    @property
    def trust(self) -> float:
        """The share of the policy's actions that it takes. A top-heavy body answers slowly, and they would rock it."""
        return float(np.clip(TOP_HEAVY / self.gains[PELVIS], 0.4, 1.0))

    @property
    def assist_gains(self) -> Array:
        """For the forces, and then the torques."""
        return np.repeat([self.gains[PELVIS] ** 0.25, self.gains[PELVIS]], 3)

    def centre(self, segments: Poses) -> Array:
        places = segments.positions + quat.rotate(segments.rotations, self.centres)
        return self.masses @ places / body.MASS - self.rise


def _moved(capsule: Capsule, scale: Array, shift: Array | float = 0.0) -> Capsule:
    return replace(capsule, start=tuple(scale * capsule.start + shift), end=tuple(scale * capsule.end + shift))


def proportioned(pivots: Array, forearm: float = 0.25, sole: float = -ANKLE_HEIGHT) -> Build:
    """A body of capsules, with a person's masses, whose segments hang at these offsets from their parents."""
    usual, offsets, capsules = body.SKELETON.offsets, HUMAN.skeleton.offsets.copy(), []
    for limb in (*HUMAN.legs, *HUMAN.arms):
        for joint in limb.joints[limb in HUMAN.arms :]:
            offsets[joint] = pivots[JOINTS.index(joint)] if joint in JOINTS else unit(offsets[joint]) * forearm
    for number, segment in enumerate(SEGMENTS):
        below = body.SKELETON.parents.index(number) if number in body.SKELETON.parents else None
        stretch = 1.0 if below is None else float(norm(pivots[below]) / norm(usual[below]))
        stretch = forearm / 0.25 if "forearm" in segment.role else stretch
        scale = np.array([stretch, 1, 1] if "arm" in segment.role else [1, 1, stretch])
        shift = (sole + ANKLE_HEIGHT) * Z * (number in FEET)
        capsules.append(tuple(_moved(each, scale, shift) for each in segment.shapes))
    limbs = biped(replace(HUMAN.skeleton, offsets=offsets), [np.array([[0, 0, sole], [0, -BALL, sole]])] * 2)
    skeleton = replace(body.SKELETON, offsets=pivots)
    masses, centres, inertias = map(
        np.array, zip(*(_combined(*map(np.array, zip(*map(_solid, each)))) for each in capsules))
    )
    return Build(replace(MODEL_FIGURE, body=limbs), skeleton, tuple(capsules), masses, centres, inertias)


def _solid(capsule: Capsule) -> tuple[float, Array, Array]:
    """Its mass, centre and inertia: those of a cylinder and two half spheres."""
    along, radius = np.subtract(capsule.end, capsule.start), capsule.radius
    length = float(norm(along))
    ends = 4 * radius / (4 * radius + 3 * length)  # their share of the mass
    axial = radius**2 * ((1 - ends) / 2 + 0.4 * ends)
    across = (1 - ends) * (3 * radius**2 + length**2) / 12 + ends * (
        0.4 * radius**2 + length * (3 * radius + 2 * length) / 8
    )
    inertia = across * np.eye(3) + (axial - across) * np.outer(unit(along), unit(along))
    return capsule.mass, np.add(capsule.start, capsule.end) / 2, capsule.mass * inertia


def _combined(masses: Array, centres: Array, inertias: Array) -> tuple[float, Array, Array]:
    centre = masses @ centres / masses.sum()
    spread = (centres - centre).T * masses @ (centres - centre)
    return float(masses.sum()), centre, inertias.sum(0) + np.trace(spread) * np.eye(3) - spread


STANDARD = proportioned(body.SKELETON.offsets)


def owners(figure: Figure) -> list[int]:
    """The segment that each of the figure's joints goes with."""
    names, found = figure.skeleton.names, [PELVIS]
    along = {joint: CHEST if share > 0.45 else PELVIS for joint, share in figure.spine}
    along |= {joint: HEAD if share > 0.6 else CHEST for joint, share in figure.neck[1:]}
    for joint, (name, parent) in enumerate(zip(names[1:], figure.skeleton.parents[1:]), 1):
        own = CHEST if "clavicle" in name else along.get(joint, found[parent])
        found.append(body.SKELETON.index(name) if name in body.SKELETON.names else own)
    return found


def of_figure(figure: Figure) -> Build:
    rest = Clip(HUMAN.skeleton, quat.identity(1, len(HUMAN.skeleton)), np.zeros((1, 3)))
    poses, own = transfer(rest, MODEL_FIGURE, figure).poses, figure.body
    points, turns = poses.positions[0] - own.centre(poses)[0], poses.rotations[0]
    shoulders, places = points[[arm.joints[0] for arm in own.arms]].mean(0), np.zeros((len(SEGMENTS), 3))
    places[CHEST] = WAIST * shoulders
    neck = [joint for joint, _ in figure.neck[1:]]
    places[HEAD] = np.average(points[[neck[0], neck[-1]]], 0, (2, 1)) if neck else 1.2 * shoulders
    for theirs, ours in zip((*HUMAN.legs, *HUMAN.arms), (*own.legs, *own.arms)):
        segments = [JOINTS.index(joint) for joint in theirs.joints if joint in JOINTS]
        # Each limb lies straight here. A leg of three bones is taken as a person's two.
        offsets = (figure if len(ours.joints) == 3 else MODEL_FIGURE).skeleton.offsets
        lengths = norm(offsets[list((ours if len(ours.joints) == 3 else theirs).joints[1:])])
        way = unit(HUMAN.skeleton.offsets[theirs.end])
        places[segments] = points[ours.joints[0]] + np.cumsum([0, *lengths])[: len(segments), None] * way
    pivots = places - places[np.maximum(body.SKELETON.parents, 0)]
    forearm = float(norm(figure.skeleton.offsets[own.arms[0].end]))
    build = proportioned(pivots, forearm, float(np.asarray(own.legs[0].soles)[0, 2]))
    if own.skin is None:
        return build

    segments, hands = owners(figure), [arm.end for arm in own.arms]
    anchors = {joint: points[joint] - places[segments[joint]] for joint in range(len(points))}
    for limb, model in zip((*own.legs, *own.arms), (*HUMAN.legs, *HUMAN.arms)):
        # A limb's pieces keep their places on its segments, however the limb itself rests.
        for joint in np.flatnonzero(figure.skeleton.carries[limb.joints[0]]).tolist():
            top = max(
                each
                for each in limb.joints
                if figure.skeleton.carries[each, joint] and segments[each] != segments[figure.skeleton.parents[each]]
            )
            is_bent = len(limb.joints) > len(model.joints) and top == limb.joints[1]
            anchors[joint] = anchors[joint] if is_bent else figure.skeleton.rest[joint] - figure.skeleton.rest[top]
            turns[joint] = turns[joint] if is_bent else quat.IDENTITY
    hulls = tuple(
        Hull(
            segments[each.joint],
            anchors[each.joint] + quat.rotate(turns[each.joint], each.corners),
            each.loose or own.roles[each.joint] in ("tail", "wing"),
            each.joint in hands,
        )
        for each in own.skin
    )
    return _weighed(replace(build, hulls=hulls), mass.masses(own), segments, anchors, turns)


def _weighed(build: Build, parts: mass.Masses, segments: list[int], anchors: dict[int, Array], turns: Array) -> Build:
    """With the masses of the skin's volume. A segment that is too light is made up with its core."""
    axes = quat.to_matrix(turns[parts.joints])
    centres = np.array([anchors[joint] for joint in parts.joints]) + quat.rotate(turns[parts.joints], parts.centres)
    found = []
    for number in range(len(SEGMENTS)):
        rows = np.flatnonzero(np.array(segments)[parts.joints] == number)
        masses, inertias = (
            body.MASS * parts.shares[rows],
            body.MASS * (axes @ parts.inertias @ axes.swapaxes(1, 2))[rows],
        )
        core = max(LIGHTEST - masses.sum() / build.masses[number], 1e-3)
        found.append(
            _combined(
                np.append(masses, core * build.masses[number]),
                np.vstack([centres[rows], build.centres[number]]),
                np.concatenate([inertias, core * build.inertias[number, None]]),
            )
        )
    masses, centres, inertias = map(np.array, zip(*found))
    shares = np.ones(len(masses))
    for _ in range(8):
        shares = np.minimum(shares * body.MASS / (shares @ masses), HEAVIEST * build.masses / masses)
    shares *= body.MASS / (shares @ masses)
    return replace(build, masses=masses * shares, centres=centres, inertias=inertias * shares[:, None, None])
