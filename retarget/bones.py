"""A rig's bones as plain data, before anything is known about what they are."""

import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm


@dataclass(frozen=True, eq=False)
class Skin:
    """What the meshes say about the bones."""

    weights: Array  # (bones,): the share of the skin that each carries
    centres: Array  # (bones, 3): the middle of that skin
    low: Array  # (3,): corners of the box round all of it
    high: Array


@dataclass(frozen=True, eq=False)
class Bones:
    """One pose of a tree of bones, in any space and unit. Parents come first; a root's parent is -1."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    heads: Array  # (bones, 3)
    tails: Array  # (bones, 3); importers often make these up
    rotations: Array  # (bones, 4)
    skin: Skin | None = None
    declared: dict[str, str] = field(default_factory=dict)  # bone name to role, from a table in the rig's own file

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {bone: [] for bone in range(-1, len(self))}
        for bone, parent in enumerate(self.parents):
            children[parent].append(bone)
        return children

    @cached_property
    def _reach(self) -> Array:
        # Each further bone counts for something, so that a real limb beats one far-flung pole target.
        reach = np.zeros(len(self))
        for bone in reversed(range(len(self))):
            for child in self.children[bone]:
                reach[bone] = max(reach[bone], self.distance(bone, child) + 1.2 * reach[child])
        return reach

    def distance(self, a: int, b: int) -> float:
        return float(norm(self.heads[a] - self.heads[b]))

    def lineage(self, bone: int) -> list[int]:
        """From the root down to `bone`."""
        line = []
        while bone >= 0:
            line.append(bone)
            bone = self.parents[bone]
        return line[::-1]

    def between(self, ancestor: int, bone: int) -> list[int]:
        """The bones on the way down to `bone`, which is included. Those that `ancestor` shares are not."""
        shared = set(self.lineage(ancestor))
        return [link for link in self.lineage(bone) if link not in shared]

    def common_ancestor(self, a: int, b: int) -> int:
        return max(set(self.lineage(a)) & set(self.lineage(b)), default=-1)

    def subtree(self, bone: int) -> list[int]:
        found = [bone]
        for member in found:
            found.extend(self.children[member])
        return found

    def branches(self, bone: int) -> list[int]:
        """Its children, the one that reaches furthest first."""
        return sorted(self.children[bone], key=lambda child: -self.distance(bone, child) - 1.2 * self._reach[child])

    def main_chain(self, bone: int) -> list[int]:
        """From `bone` down its longest branch."""
        chain = [bone]
        while self.children[chain[-1]]:
            chain.append(self.branches(chain[-1])[0])
        return chain

    def is_marker(self, bone: int) -> bool:
        """Whether it only shows where its parent ends, as the `_end` leaves of an FBX file do."""
        return self.skin is not None and not self.children[bone] and not self.skin.weights[bone]

    def skin_share(self, bones: list[int]) -> float:
        return 0.0 if self.skin is None else float(self.skin.weights[bones].sum())

    def turned(self, turn: Array) -> "Bones":
        skin = self.skin
        if skin is not None:
            corners = quat.rotate(turn, np.array(list(itertools.product(*zip(skin.low, skin.high)))))
            skin = Skin(skin.weights, quat.rotate(turn, skin.centres), corners.min(0), corners.max(0))
        heads, tails = quat.rotate(turn, self.heads), quat.rotate(turn, self.tails)
        return replace(self, heads=heads, tails=tails, rotations=quat.mul(turn, self.rotations), skin=skin)

    def posed(self, rotations: Array, heads: Array) -> "Bones":
        tails = heads + quat.rotate(quat.mul(rotations, quat.inv(self.rotations)), self.tails - self.heads)
        return replace(self, heads=heads, tails=tails, rotations=rotations, skin=None)
