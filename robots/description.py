"""A robot as its file describes it: a tree of rigid links with every angle at zero, in metres and radians."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..motion import quat
from ..motion.arrays import Array
from ..motion.errors import FootfallError

MOST_LINKS = 2_000
LARGEST_FILE = 20_000_000  # bytes
USUAL_SPEED = 20.0  # radians a second, for a hinge whose file gives no limit
GREY = (0.6, 0.6, 0.6, 1.0)


class Coupling(NamedTuple):
    """An angle that is always `ratio` times that of the joint in `column`, plus `offset`."""

    column: int
    ratio: float
    offset: float


@dataclass(frozen=True)
class Joint:
    """The angles here are measured from the zero pose."""

    name: str
    column: int  # its place among the file's joints that move
    low: float = -np.inf
    high: float = np.inf
    speed: float = USUAL_SPEED
    zero: float = 0.0  # what the file calls the angle of the zero pose
    follows: Coupling | None = None


@dataclass(frozen=True, eq=False)
class Surface:
    points: Array  # (n, 3)
    triangles: Array  # (m, 3)
    colour: tuple[float, ...] = GREY

    def moved(self, turn: Array, shift: Array) -> "Surface":
        return replace(self, points=self.points @ quat.to_matrix(turn).T + shift)

    def scaled(self, scale: Array) -> "Surface":
        """A mirrored surface still faces outwards."""
        return replace(self, points=self.points * scale, triangles=self.triangles[:, :: -1 if scale.prod() < 0 else 1])


@dataclass(eq=False)
class Link:
    """All that one joint moves as a piece. Links that are fixed to it, or that slide on it, are part of it."""

    name: str
    parent: int  # -1 for the root
    pivot: Array
    axis: Array  # zero for the root
    joint: Joint | None
    visuals: list[Surface] = field(default_factory=list)
    colliders: list[Surface] = field(default_factory=list)
    masses: list[tuple[float, Array]] = field(default_factory=list)  # kilograms, and where they are centred
    lacks: list[str] = field(default_factory=list)  # the mesh files that it should show, and that cannot be read
    slides_on: str = ""  # a sliding joint between it and its parent

    @property
    def points(self) -> Array:
        return np.concatenate([np.zeros((0, 3)), *(each.points for each in (*self.visuals, *self.colliders))])


@dataclass(frozen=True, eq=False)
class Robot:
    name: str
    links: list[Link]  # parents first; the root's pivot is the origin of its frame
    sliders: list[Joint]  # they are held still
    root_rotation: Array  # of the root link's frame

    def lineage(self, link: int) -> list[int]:
        """From the root down to `link`."""
        line = []
        while link >= 0:
            line.append(link)
            link = self.links[link].parent
        return line[::-1]

    def children(self, link: int) -> list[int]:
        return [child for child, each in enumerate(self.links) if each.parent == link]

    def moved(self, turn: Array, shift: Array) -> "Robot":
        """Turned about the origin, then shifted."""
        links = [
            replace(
                each,
                pivot=quat.rotate(turn, each.pivot) + shift,
                axis=quat.rotate(turn, each.axis),
                visuals=[one.moved(turn, shift) for one in each.visuals],
                colliders=[one.moved(turn, shift) for one in each.colliders],
                masses=[(mass, quat.rotate(turn, centre) + shift) for mass, centre in each.masses],
            )
            for each in self.links
        ]
        return replace(self, links=links, root_rotation=quat.mul(turn, self.root_rotation))


def is_finger(name: str) -> bool:
    return bool(re.search("finger|thumb|index|pinky|grip|claw|knuckle", name, re.IGNORECASE))


def closed_loop(cause: str) -> FootfallError:
    return FootfallError(f"It has a closed loop: {cause}. Use a file of the robot whose joints make a tree.")


def find_mesh(name: str, folders: list[Path]) -> Path | None:
    """The file that a description names. A ROS package is taken to be a folder above the description, or beside one."""
    scheme, _, rest = name.replace("\\", "/").rpartition("://")
    parts = Path(rest).parts
    if scheme in ("package", "model"):
        tried = [
            above.joinpath(*parts[skipped:])
            for skipped in range(max(len(parts) - 1, 2))
            for above in (folders[0], *folders[0].parents[:4])
        ]
    else:
        tried = [folder / rest for folder in (*folders, folders[0].parent)]
    return next((path for path in tried if os.path.isfile(path)), None)
