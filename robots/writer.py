"""Turn a figure's motion into the channels of a robot's bones."""

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, X, freedom, interpolate, norm
from ..motion.body import Body, part_name
from ..motion.skeleton import FPS, Poses
from ..retarget.controls.evaluate import PosedRig
from ..retarget.controls.rig import Place, Rig, Sampled
from ..retarget.controls.writer import Channels, KeyedChannels
from ..retarget.figure import Figure
from ..solver.residuals import Miss
from . import follow
from .description import Joint
from .figure import Hinges, Linkage
from .follow import ROOT, Task

RELAXED = 0.4  # radians that a knee or an elbow is bent in the first guess
REPORTED = 0.02  # standard metres by which a planted foot is missed
CLOSED = 1e-4  # radians between the two ends of a loop


def angles_of(turns: Array, joints: tuple[Joint, ...]) -> Array:
    """(frames, hinges) from their bones' own rotations. Of the angles that are whole turns apart, it is the one that
    lies within the limits, and for a hinge that has none, the one nearest to the frame before."""
    low, high = np.array([(each.low, each.high) for each in joints]).T
    angles = quat.wrap(2 * np.arctan2(turns[..., 1], turns[..., 0]))
    middle = (np.maximum(low, -1e3) + np.minimum(high, 1e3)) / 2
    return np.where(high - low < 2 * np.pi, middle + quat.wrap(angles - middle), np.unwrap(angles, axis=0))


def _task(
    linkage: Linkage, body: Body, goal: Poses, seconds: Array, known: Array, fixed: Array, held: dict[int, Array]
) -> Task:
    """`known` has the unknowns' values wherever `fixed` flags them, and elsewhere a guess or else NaN."""
    frames, straight, folds = np.arange(len(goal)), linkage.straight[1:], linkage.folds[1:]
    low, high = np.array([(each.low, each.high) for each in linkage.joints]).T
    start = np.where(np.isnan(known), np.append(np.zeros(ROOT), straight + folds * RELAXED), known)
    for column in np.flatnonzero(fixed.any(0)):
        rows = np.flatnonzero(fixed[:, column])
        start[:, column] = interpolate(rows, known[rows, column], frames, ease=True)
    start[:, ROOT:] = np.clip(start[:, ROOT:], low, high)
    lows, highs = np.tile(low, (len(goal), 1)), np.tile(high, (len(goal), 1))
    for hinge in np.flatnonzero(folds):
        # Near a key that straightens it further, a knee or an elbow may go as far as that key does.
        least = (folds[hinge] * (start[:, ROOT + hinge] - straight[hinge])).clip(max=follow.BENT)
        least += (follow.BENT - least) * freedom(fixed[:, ROOT + hinge], 8) * (len(goal) > 1)
        (lows if folds[hinge] > 0 else highs)[:, hinge] = np.clip(
            straight[hinge] + folds[hinge] * least, low[hinge], high[hinge]
        )
    holds = np.zeros((len(goal), len(body.skeleton)))
    for joint, shares in held.items():
        holds[:, joint] = shares
    return Task(goal, seconds, start, fixed, lows, highs, holds, follow.planted(body, goal, seconds))


def _closed(values: Array, goal: Poses, body: Body, fixed: Array) -> Array:
    """Motion that ends in the pose that it starts in does so exactly."""
    first, last = body.skeleton.to_local(goal.rotations[[0, -1]])[:, 1:]
    if len(values) < 3 or quat.angle(first, last).max() > CLOSED:
        return values
    gaps = (values[0] - values[-1]) * (np.arange(values.shape[1]) >= ROOT) * ~fixed.any(0)
    return values + np.linspace(0, 1, len(values))[:, None] * np.where(np.abs(gaps) < 0.05, gaps, 0)


def _misses(linkage: Linkage, body: Body, task: Task, poses: Poses, angles: Array) -> list[Miss]:
    misses, fastest = [], follow.speed_limits(linkage, task.seconds)
    speeds = np.abs(np.diff(angles, axis=0)) / fastest
    away = (norm(body.soles(poses) - body.soles(task.goal)) * (task.planted > 0.9)).max(2)
    if away.max() > REPORTED:
        row, foot = np.unravel_index(away.argmax(), away.shape)
        near = speeds[max(row - 3, 0) : row + 3].max(0, initial=0)
        remedy = "The robot's hinges do not turn that far"
        if near.max() > 0.95:
            remedy = f'"{linkage.joints[near.argmax()].name}" is at its speed limit. Give the motion more frames'
        subject = f"The {part_name(body, body.legs[foot].end)}"
        misses.append(Miss(subject, "off its footprint", int(row), float(away.max()), remedy))
    if speeds.max(initial=0) > 1:
        row, hinge = np.unravel_index(speeds.argmax(), speeds.shape)
        excess = float((speeds[row, hinge] - 1) * fastest[row, hinge]) * 0.3  # as a limb of that length shows it
        subject, remedy = f'"{linkage.joints[hinge].name}"', "Its keys are too far apart. Give them more frames"
        misses.append(Miss(subject, "over its speed limit", int(row), excess, remedy))
    return misses


def write(
    rig: Rig,
    figure: Figure,
    hinges: Hinges,
    goal: Poses,
    placed: Place,
    base: Sampled,
    pins: KeyedChannels,
    skipped: set[int],
    held: dict[int, Array],
    frames: Array | None,
) -> tuple[Channels, Poses]:
    """The channels, and the figure's joints as they put them in the armature's space.

    `goal` is in the motion space, in which `placed` is the armature. The hinges of `skipped` joints are left alone.
    """
    linkage = hinges.linkage
    count, root, bones = len(goal), int(linkage.bones[0]), linkage.bones[1:]
    seconds = np.arange(count) / FPS if frames is None else frames / hinges.fps
    placed = Place(np.broadcast_to(placed.rotation, (count, 4)), np.broadcast_to(placed.position, (count, 3)))
    turn, pivot = follow.root_of(linkage, goal)

    def unknowns(sampled: Sampled, rows: Array) -> Array:
        own = Place(placed.rotation[rows], placed.position[rows]).carry(sampled.place(root))
        turns = quat.mul(quat.mul(own.rotation, quat.inv(rig.bones.rotations[root])), quat.inv(turn[rows]))
        angles = np.broadcast_to(
            angles_of(sampled.channels.rotations[:, bones], linkage.joints), (len(rows), len(bones))
        )
        return np.column_stack([own.position / figure.scale - pivot[rows], quat.to_rotvec(turns), angles])

    left = linkage.of_joint[sorted(skipped)].any(0)
    fixed = np.tile(np.append([left[0]] * ROOT, left[1:]), (count, 1))
    known = np.where(
        fixed | (count == 1) & (np.arange(fixed.shape[1]) >= ROOT), unknowns(base, np.arange(count)), np.nan
    )
    keyed = np.column_stack([*[pins.locations[:, root]] * 3, *[pins.rotations[:, root]] * 3, pins.rotations[:, bones]])
    known[pins.rows] = np.where(keyed, unknowns(pins.rig, pins.rows), known[pins.rows])
    fixed[pins.rows] |= keyed
    task = _task(linkage, figure.body, goal, seconds, known, fixed, held)
    values = _closed(follow.solve(linkage, figure.body, task), goal, figure.body, fixed)

    links, posing = follow.links_of(linkage, goal, values), PosedRig(rig, base)
    poses, inward = linkage.figure_poses(links), placed.inverse()
    if not left[0]:
        own = Place(quat.mul(links.rotations[:, 0], rig.bones.rotations[root]), links.positions[:, 0] * figure.scale)
        own = inward.carry(own)
        posing.set_rotation(root, posing.rotation_for(root, own.rotation))
        posing.set_location(root, posing.location_for(root, own.position - posing.place(root).position))
    turns = {int(bones[each]): quat.from_axis_angle(X, values[:, ROOT + each]) for each in np.flatnonzero(~left[1:])}
    inside = Place(inward.rotation[:, None], inward.position[:, None]).carry(
        Place(poses.rotations, poses.positions * figure.scale)
    )
    misses = _misses(linkage, figure.body, task, poses, values[:, ROOT:])
    return Channels(posing.rotations | turns, posing.locations, misses=tuple(misses)), Poses(*inside)
