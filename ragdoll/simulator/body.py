"""The joints and motors of every simulated body, and a person's proportions and masses, which a Build varies."""

from dataclasses import dataclass, replace

import numpy as np

from ...motion.body import HUMAN, SIDES, other_side
from ...motion.skeleton import GRAVITY, Skeleton

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Capsule:
    start: Point
    end: Point
    radius: float
    mass: float


@dataclass(frozen=True)
class Motor:
    """A hinge, or with no axis a ball joint, and the PD motor that drives it."""

    axis: Point | None
    limits: tuple[float, float]  # degrees; a ball joint turns at most the second from its middle
    stiffness: float  # N m for each radian
    damping: float
    torque: float  # N m, the most that the stiffness gives


@dataclass(frozen=True)
class Segment:
    role: str  # the joint of the model skeleton whose rotation it takes
    parent: str
    pivot: Point  # from its parent's
    motors: tuple[Motor, ...]
    shapes: tuple[Capsule, ...]


_X, _Y, _Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_TRUNK = [
    Segment(
        "hips",
        "",
        (0, 0, 0),
        (),
        (
            Capsule((-0.06, 0.005, 0.0), (0.06, 0.005, 0.0), 0.1, 8.0),
            Capsule((-0.04, 0, 0.12), (0.04, 0, 0.12), 0.095, 5.0),
        ),
    ),
    Segment(
        "chest",
        "hips",
        (0, 0.01, 0.17),
        (Motor(_X, (-35, 75), 500, 40, 200), Motor(_Y, (-35, 35), 500, 40, 200), Motor(_Z, (-50, 50), 300, 20, 100)),
        (Capsule((-0.05, 0, 0.08), (0.05, 0, 0.08), 0.1, 8.0), Capsule((-0.07, 0, 0.22), (0.07, 0, 0.22), 0.105, 12.0)),
    ),
    Segment(
        "head",
        "chest",
        (0, 0.005, 0.38),
        (Motor(_X, (-50, 55), 80, 5, 40), Motor(_Y, (-35, 35), 80, 5, 40), Motor(_Z, (-75, 75), 40, 3, 20)),
        (Capsule((0, -0.015, 0.12), (0, -0.015, 0.17), 0.09, 5.0),),
    ),
]
_LEFT_ARM = [
    Segment(
        "upper_arm.L",
        "chest",
        (0.17, 0.01, 0.29),
        (Motor(None, (0, 135), 130, 8, 70),),
        (Capsule((0.02, 0, 0), (0.27, 0, 0), 0.045, 2.0),),
    ),
    Segment(
        "forearm.L",
        "upper_arm.L",
        (0.28, 0, 0),
        (Motor((0, 0, -1), (-2, 150), 70, 4, 50),),
        (Capsule((0.02, 0, 0), (0.34, 0, 0), 0.038, 1.5),),
    ),
]
_LEFT_LEG = [
    Segment(
        "thigh.L",
        "hips",
        (0.095, 0, 0),
        (Motor(_X, (-135, 40), 450, 30, 220), Motor(_Y, (-60, 30), 450, 30, 180), Motor(_Z, (-50, 60), 200, 12, 80)),
        (Capsule((0, 0, -0.05), (0, 0, -0.38), 0.062, 8.0),),
    ),
    Segment(
        "shin.L",
        "thigh.L",
        (0, 0, -0.43),
        (Motor(_X, (-2, 155), 450, 22, 220),),
        (Capsule((0, 0, -0.02), (0, 0, -0.35), 0.046, 3.3),),
    ),
    Segment(
        "foot.L",
        "shin.L",
        (0, 0, -0.42),
        (Motor(_X, (-45, 60), 300, 12, 160), Motor(_Y, (-35, 35), 150, 7, 60), Motor(_Z, (-40, 40), 100, 5, 40)),
        tuple(Capsule((x * 0.8, 0.052, -0.055), (x, -0.155, -0.055), 0.025, 0.6) for x in (-0.036, 0.036)),
    ),
]


def _right(left: Segment) -> Segment:
    """Its hinges' axes are mirrored too, so that a mirrored pose has the same angles."""

    def across(point: Point) -> Point:
        return (-point[0], point[1], point[2])

    return Segment(
        other_side(left.role),
        other_side(left.parent),
        across(left.pivot),
        tuple(replace(each, axis=each.axis and (each.axis[0], -each.axis[1], -each.axis[2])) for each in left.motors),
        tuple(replace(each, start=across(each.start), end=across(each.end)) for each in left.shapes),
    )


# Depth first, as the simulator numbers them.
SEGMENTS = (*_TRUNK, *_LEFT_ARM, *map(_right, _LEFT_ARM), *_LEFT_LEG, *map(_right, _LEFT_LEG))
_ROLES = tuple(segment.role for segment in SEGMENTS)
SKELETON = Skeleton(
    _ROLES,
    tuple(_ROLES.index(segment.parent) if segment.parent else -1 for segment in SEGMENTS),
    np.array([segment.pivot for segment in SEGMENTS], float),
)
JOINTS = [HUMAN.skeleton.index(role) for role in _ROLES]
PELVIS, CHEST, HEAD = range(3)
FEET = [_ROLES.index(f"foot.{side}") for side in SIDES]

MASS = sum(shape.mass for segment in SEGMENTS for shape in segment.shapes)  # 70 kg, whatever the build
WEIGHT = MASS * GRAVITY

# A shoulder's range is a cone about this turn from the T-pose: down, and somewhat forward.
SHOULDER_MIDDLE = {"upper_arm.L": (0.0, 0.6, -0.5), "upper_arm.R": (0.0, -0.6, 0.5)}

# One row for each degree of freedom after the root's six, in the simulator's order.
_ROWS = [(one.role, motor) for one in SEGMENTS for motor in one.motors for _ in range(1 if motor.axis else 3)]
FREEDOMS = len(_ROWS)
OWNERS = np.array([_ROLES.index(role) for role, _ in _ROWS])  # the segment of each
DAMPING = np.array([motor.damping for _, motor in _ROWS], float)
# The policy steers the waist and the legs. The other joints follow the motion blindly.
STEERED = np.array([row for row, (role, _) in enumerate(_ROWS) if role.startswith(("chest", "thigh", "shin", "foot"))])
# The same among the positions, where the root takes seven numbers and a ball joint four.
STEERED_ANGLES = np.array([7 + row + sum(motor.axis is None for _, motor in _ROWS[:row]) // 3 for row in STEERED])
ARMS = np.array([row for row, (role, _) in enumerate(_ROWS) if "arm" in role])
POSITIONS = 7 + FREEDOMS + len(SHOULDER_MIDDLE)
