"""What an animator may have put into a source on purpose: root motion, a closed loop, and a height over the floor."""

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, dot, norm
from ..motion.skeleton import FPS
from .source import Performer, Recording

SHORTEST_LOOP = 10  # frames
SAME_TURN, SAME_PLACE = 0.005, 0.003  # radians and metres, between the ends of a closed loop
LEAST_TRAVEL = 0.1  # metres; a take whose ends are nearer than this, yet apart, is a small move and no cycle
NEAR_FLOOR, MOST_TILT = 0.15, 0.2  # metres and radians, for a bone that is to count as a root
STILL_ROOT = 0.01  # metres or radians
NEAR_ORIGIN, ALOFT = 1.0, 0.25  # metres


def is_closed(take: Recording, performer: Performer) -> bool:
    """Whether its last frame is its first, wherever that has gone."""
    figure = performer.figure
    ends = take.poses[np.array([0, -1])].turned(performer.upright)
    travel = np.diff(ends.positions[:, figure.bones[0]], axis=0)[0] / figure.scale
    drifts = any(SAME_PLACE < each <= LEAST_TRAVEL for each in (norm(travel[:2]), abs(travel[2])))
    turns = quat.angle(*ends.rotations[:, figure.bones[figure.bones >= 0]])
    return len(take.poses) * FPS / take.fps > SHORTEST_LOOP and bool(turns.max() < SAME_TURN) and not drifts


def root_course(take: Recording, performer: Performer) -> Array | None:
    """(the take's frames, 4): where the source's root takes the ground that it rests on, and how far it has turned.

    The root is the bone nearest the hips that carries them from the floor, or else the object. None if that is still.
    """
    figure, bones = performer.figure, take.bones
    roots = [
        (bones.rotations[bone], bones.heads[bone], take.poses.rotations[:, bone], take.poses.positions[:, bone])
        for bone in bones.lineage(int(figure.bones[0]))[-2::-1]
    ]
    if take.armature is not None:
        roots.append((quat.IDENTITY, np.zeros(3), *take.armature.carrier))
    for rest, head, rotations, positions in roots:
        if abs(dot(head - figure.ground, figure.up)) < NEAR_FLOOR * figure.scale:
            turns = quat.mul(rotations, quat.inv(rest))
            places = quat.rotate(performer.upright, positions + quat.rotate(turns, figure.ground - head))
            turns = quat.mul(performer.upright, quat.mul(turns, figure.facing))
            course = np.column_stack([places / figure.scale, np.unwrap(quat.heading(turns))])
            is_level = quat.rotate(turns, Z)[:, 2].min() > np.cos(MOST_TILT)
            return course if is_level and np.ptp(course, axis=0).max() > STILL_ROOT else None
    return None


def looks_authored(take: Recording, performer: Performer) -> bool:
    """For a take that comes alone. It is, if it starts at its origin and does what capture does not."""
    figure, sample = performer.figure, take.poses[:1].turned(performer.upright)
    if not performer.rests_on_floor or norm(figure.body.centre(figure.read(sample).poses)[0, :2]) > NEAR_ORIGIN:
        return False
    return is_closed(take, performer) or root_course(take, performer) is not None or _is_airborne(take, performer)


def _is_airborne(take: Recording, performer: Performer) -> bool:
    """Whether it stays well over the floor, and does not stand up there as capture with a wrong floor does."""
    figure = performer.figure
    heights = take.poses.positions[:, figure.bones[figure.bones >= 0]] @ performer.up / figure.scale
    if heights.min() < ALOFT:
        return False
    return bool(np.asarray(performer.clip(take).contacts).all(-1).any(-1).mean() < 0.35)
