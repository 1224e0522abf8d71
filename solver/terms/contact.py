"""Contacts: planted feet stay on their tracks, and hands and knees that bear weight stay still in the same way."""

from collections.abc import Iterator

import numpy as np

from ...motion import contacts, quat
from ...motion.arrays import Array, Z, freedom, interpolate, runs, smooth
from ...motion.body import SIDES
from ...motion.constraints import Proxy
from ...motion.request import Request
from ..kinematics import Corrected, Reference
from ..residuals import TRUNK, Residuals, Term
from . import ground
from . import pose as key_poses
from .target import placing

RESTING = 0.07  # metres; a slow hand or knee whose skin is under this height rests on the ground
STILL, SLIP = 0.12, 0.6  # it is slow under this many m/s, plus this share of the body's speed
LYING = 0.15  # hips that are under this height over an ankle put no weight on it
FURTHEST = 0.12  # the most that it is moved to hold it still


def _plants(
    reference: Reference, request: Request, joints: tuple[int, ...], joint: int
) -> Iterator[tuple[Array, Array]]:
    """The frames of each plant of a limb's `joint`, and where that joint belongs on them."""
    body, poses = reference.body, reference.poses
    if not (low := ground.stooping(body, poses)).any():
        return
    points, heights = poses.positions[:, joint], np.full(len(poses), np.inf)
    up = quat.rotate(quat.inv(poses.rotations[low, joint]), Z)
    skin = np.concatenate([np.zeros((1, 3)), *(each.corners for each in body.volume if each.joint == joint)])
    skin = skin[np.linalg.norm(skin, axis=1) < 0.15]
    heights[low] = points[low, 2] + (up @ skin.T).min(1) - request.surface(points[low])
    travel = smooth(contacts.speeds(poses.positions[:, 0]), 4.0)
    planted = contacts.tidy((heights < RESTING) & (contacts.speeds(points) < STILL + SLIP * travel), 3, 5) & low
    keyed = key_poses.fixed(request.keys and request.keys.hard, joints, len(poses))
    for frames in (np.arange(*each) for each in runs(planted)):
        places = np.tile(points[frames].mean(0) - Z * heights[frames].mean(), (len(frames), 1))
        if len(keys := frames[contacts.anchors(keyed, frames[0], frames[-1] + 1)]):
            places = interpolate(keys, points[keys], frames, ease=True)
        yield frames, points[frames] + (places - points[frames]).clip(-FURTHEST, FURTHEST)


def planted_hands(reference: Reference, request: Request) -> list[Proxy]:
    """A target for each plant of a hand, except where the animator has one."""
    found = []
    for part, arm in zip(("HAND_L", "HAND_R"), reference.body.arms):
        taken = np.concatenate([[], *(each.rows for each in request.proxies if each.part == part)])
        for frames, places in _plants(reference, request, arm.joints, arm.end):
            if not np.isin(frames, taken).any():
                found.append(Proxy("", part, frames, frames, places, None, 0.0))
    return found


class PlantedKnees(Term):
    def __init__(self, reference: Reference, request: Request) -> None:
        self.plants = [
            (
                leg.joints[1],
                np.concatenate([frames for frames, _ in own]),
                np.concatenate([places for _, places in own]),
            )
            for leg in reference.body.legs
            if (own := list(_plants(reference, request, leg.joints, leg.joints[1])))
        ]

    def residuals(self, pose: Corrected, group: str) -> Iterator[Residuals]:
        for knee, frames, places in self.plants if group == TRUNK else ():
            offsets = (pose.poses.positions[frames, knee] - places)[:, :2]
            yield placing(pose, frames, knee, offsets, 0.003, pose.unknowns.whole_body)


def ankle_gains(reference: Reference, request: Request, foot: int) -> Array:
    """(frames, 3): how freely an ankle may be moved.

    On a proxy it stays. On a footprint it may only be raised, and only by a body that is down on the ground.
    """
    aimed = np.zeros(len(reference.poses), bool)
    for proxy in (each for each in request.proxies if each.part == f"FOOT_{SIDES[foot % 2]}"):
        aimed[proxy.rows] = True
    gains = freedom(aimed | reference.feet[foot].planted, 4)[:, None].repeat(3, 1)
    lying = reference.poses.positions[:, 0, 2] - reference.feet[foot].ankle[:, 2] < LYING
    gains[:, 2] = np.maximum(gains[:, 2], smooth(lying * 1.0, 2.0) * freedom(aimed, 4))
    return gains
