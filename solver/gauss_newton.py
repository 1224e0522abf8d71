"""Find the smooth correction that best meets every term, solving only the groups and spans with something unmet."""

from dataclasses import dataclass, field

import numpy as np

from ..motion.arrays import Array, widen
from ..motion.body import part_name
from .kinematics import Corrected, Reference
from .numerics import least_squares, spline
from .residuals import GROUPS, REACH, TRUNK, Miss, Residuals, Term
from .terms import smoothness

MOST_STEPS = 12
UNMET = 0.5  # tolerances
LONGEST_STEP = 0.4  # radians, or twice as many metres, that a control point moves at once
SMALL_STEP = 0.05  # the same; the error of the linearisation is then about a millimetre
STALLED = 0.85  # a group whose cost stays within this ratio for three steps has come as near as it can
REPORTED = 7  # tolerances


@dataclass
class _Group:
    """What has been set free of one group's unknowns. It only grows, so that the steps settle."""

    points: Array  # flags for the control points
    columns: Array = field(default_factory=lambda: np.zeros(0, int))
    costs: list[float] = field(default_factory=list)  # of its rows, before each step
    left: list[tuple[Residuals, Array]] = field(default_factory=list)  # its rows, and their values after the last step


class Problem:
    def __init__(self, reference: Reference, terms: list[Term], gains: Array, prior: Array) -> None:
        """`gains` is the share of each correction that each frame takes, and `prior` the cost of the correction."""
        self.reference, self.terms, self.gains, self.prior = reference, terms, gains, prior
        self.points = np.zeros(prior.shape[1:])
        self.groups = {name: _Group(np.zeros(len(self.points), bool)) for name in GROUPS}
        unknowns = reference.unknowns
        self.reaches = np.ceil((1.5 * smoothness.usual(unknowns)[1] + 9) / spline.SPACING).astype(int)
        self.radians = np.ones(unknowns.count)
        self.radians[np.concatenate([unknowns.root, *unknowns.ankles])] = 2.0
        self.radians[unknowns.heels] = 0.3  # a foot is a short lever

    def pose(self) -> Corrected:
        return Corrected(self.reference, spline.evaluate(self.points, len(self.gains)) * self.gains)

    def solve(self) -> Corrected:
        pose, waiting = self.pose(), set(GROUPS)
        for _ in range(MOST_STEPS):
            moved = False
            for place, name in enumerate(GROUPS):
                if name in waiting:
                    size = self._step(name, pose)
                    moved |= size > 0
                    waiting -= {name} if size < SMALL_STEP else set()
                    # The other groups give way to the trunk, so they need to see where it has gone.
                    if name == TRUNK and size > 0:
                        pose, waiting = self.pose(), waiting | set(GROUPS[place + 1 :])
            pose = self.pose() if moved else pose
            if not waiting:
                break
        return pose

    def _step(self, name: str, pose: Corrected) -> float:
        """Take one Gauss-Newton step on a group, and give its size."""
        group = self.groups[name]
        rows = [each for term in self.terms for each in term.residuals(pose, name) if len(each.frames)]
        for each in (each for each in rows if len(each.columns)):
            unmet = (-each.values if each.one_sided else np.abs(each.values)) > UNMET * each.tolerance
            if (unmet := unmet & self.gains[np.ix_(each.frames, each.columns)].any(1)).any():
                group.columns = np.union1d(group.columns, each.columns)
                reach = int(self.reaches[each.columns].max())
                group.points |= widen(spline.points_under(each.frames[unmet], len(self.points)), reach)
        # Where the trunk is being solved, it looks after the legs' reach too.
        free = group.points & ~(self.groups[TRUNK].points & ~widen(~self.groups[TRUNK].points, 2) & (name == REACH))
        group.left = [(each, each.values) for each in rows]
        if (
            not rows
            or not (free[:-2] | free[1:-1] | free[2:])[
                np.concatenate([each.frames for each in rows]) // spline.SPACING
            ].any()
        ):
            return 0.0
        unmet_by = (np.minimum(each.values, 0) if each.one_sided else each.values for each in rows)
        group.costs.append(sum(float(own @ own) / each.tolerance**2 for own, each in zip(unmet_by, rows)))
        if len(group.costs) > 3 and min(group.costs[-3:]) > STALLED * max(group.costs[-3:]):
            return 0.0
        columns, frames = group.columns, np.concatenate([each.frames for each in rows])
        slopes = [each.jacobian(columns) * self.gains[np.ix_(each.frames, columns)] for each in rows]
        change = least_squares.step(
            frames,
            np.concatenate([each.values / each.tolerance for each in rows]),
            np.concatenate([own / each.tolerance for own, each in zip(slopes, rows)]),
            np.concatenate([np.full(len(each.frames), each.one_sided) for each in rows]),
            self.prior[:, :, columns],
            self.points[:, columns],
            free,
        )
        sizes = np.abs(change * self.radians[columns]).max(1)
        change *= (LONGEST_STEP / np.maximum(widen(sizes, 3), LONGEST_STEP))[:, None]
        self.points[:, columns] += change
        moves = spline.evaluate(change, len(self.gains))
        group.left = [(each, each.values + (own * moves[each.frames]).sum(1)) for each, own in zip(rows, slopes)]
        return float(sizes.max())

    def misses(self) -> list[Miss]:
        """The worst of the rows that are still unmet, for each kind of problem."""
        worst: dict[str, Miss] = {}
        for rows, values in (each for group in self.groups.values() for each in group.left):
            row = int(values.argmin())
            if rows.joints is not None and -values[row] > max(
                REPORTED * rows.tolerance, worst[rows.problem].distance if rows.problem in worst else 0
            ):
                part = part_name(self.reference.body, int(rows.joints[row]))
                worst[rows.problem] = Miss(
                    f"The {part}",
                    rows.problem,
                    int(rows.frames[row]),
                    -float(values[row]),
                    "Key a pose there, or shrink a part in the Body panel",
                )
        return list(worst.values())
