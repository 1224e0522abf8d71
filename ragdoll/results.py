"""What a simulation is given, and what it gives back."""

from dataclasses import dataclass, field
from enum import IntEnum

from ..motion.arrays import Array
from ..motion.skeleton import Poses
from .attachment import Attachment


class Mode(IntEnum):
    FOLLOWING, HALTED, DOWN, RISING = range(4)


@dataclass(frozen=True, eq=False)
class SimulationSettings:
    strength: Array  # (frames,)
    assist: Array
    pushes: Array | None = None  # (frames, 3): newtons on the chest
    balance: bool = True  # without the policy the motors only track, which the benchmark compares it with
    retakes: bool = True
    seed: int = 0


@dataclass(frozen=True)
class Event:
    frame: int
    kind: str  # "fell", "limp", "blocked" or "rose"
    collider: str = ""


@dataclass(frozen=True, eq=False)
class Trace:
    segments: Poses
    attachment: Attachment
    modes: Array
    origins: Array  # the source's frame that each frame follows, or -1
    assist: Array  # (frames, 6): newtons and newton metres on the pelvis
    colliders: Array  # (frames, moving colliders, 7)
    events: list[Event] = field(default_factory=list)
    retakes: int = 0


class Failed(Exception):
    """The shot cannot be simulated. The scene knows the frame's number, and so words the message."""

    def __init__(self, kind: str, frame: int, collider: str) -> None:
        self.kind, self.frame, self.collider = kind, frame, collider  # "inside" or "diverged"
