"""What a term gives the solver, and what the solver reports back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..motion.arrays import Array
from ..motion.request import Request
from .kinematics import Corrected, Reference

# The groups of unknowns, in the order in which they are solved. A group gives way to those before it.
TRUNK, REACH, LEGS, TAIL, ARMS = "trunk", "reach", "legs", "tail", ("left arm", "right arm")
GROUPS = (TRUNK, REACH, LEGS, TAIL, *ARMS)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Rows of the least-squares problem. Each belongs to one frame, and should be zero, or at least zero."""

    frames: Array  # (rows,)
    values: Array  # (rows,), in metres or radians
    tolerance: float  # the value that costs as much as a correction of the usual size
    jacobian: Callable[[Array], Array]  # given some columns, the (rows, columns) derivatives of the values
    columns: Array  # the unknowns that are set free where a row is unmet. With none, the rows only restrain others
    one_sided: bool = True
    problem: str = ""  # for the animator, if a row stays unmet: "inside the body"
    joints: Array | None = None  # (rows,): the part that each row is about


@dataclass(frozen=True)
class Miss:
    """Something that the motion does not meet. `Miss("The left hand", "inside the body", 12, 0.04)`."""

    subject: str
    problem: str
    frame: int
    distance: float  # standard metres
    remedy: str = ""


class Term(ABC):
    """One kind of constraint."""

    @abstractmethod
    def __init__(self, reference: Reference, request: Request) -> None: ...

    @abstractmethod
    def residuals(self, pose: Corrected, group: str) -> Iterator[Residuals]:
        """The term's rows that this group of unknowns answers for. One-sided rows far over zero may be left out."""

    def misses(self) -> Iterator[Miss]:
        """What the key poses break, and the term therefore has to allow."""
        return iter(())
