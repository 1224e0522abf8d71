"""Targets for a single pose: where some parts are, how they are turned, or what they point at."""

from dataclasses import dataclass

from .arrays import Array, X, Y
from .body import Body

# Each part's joint, and the axis of that joint which is aimed. The poser's inputs are in this order.
PARTS = {
    "HIPS": ("hips", -Y),
    "CHEST": ("chest", -Y),
    "HEAD": ("head", -Y),
    "ELBOW_L": ("forearm.L", Y),
    "ELBOW_R": ("forearm.R", Y),
    "HAND_L": ("hand.L", X),
    "HAND_R": ("hand.R", -X),
    "KNEE_L": ("shin.L", -Y),
    "KNEE_R": ("shin.R", -Y),
    "FOOT_L": ("foot.L", -Y),
    "FOOT_R": ("foot.R", -Y),
}


@dataclass(frozen=True, eq=False)
class Target:
    part: str  # one of PARTS
    place: Array | None = None
    rotation: Array | None = None  # of the joint, in the world
    aim: Array | None = None  # a point
    tolerance: float = 0.0  # metres by which it may miss its place


def joint_of(body: Body, part: str) -> int:
    """A part's joint on any humanoid. On one with no chest or head of its own, it is the nearest joint below."""
    role = PARTS[part][0]
    if role in body.skeleton.names:
        return body.skeleton.index(role)
    return body.joints_of("hips", "spine", "chest", *["neck"] * (part == "HEAD"))[-1]
