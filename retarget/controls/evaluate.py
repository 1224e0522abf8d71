"""Work out where a rig's bones go when its controls change, for a whole clip at once.

Parenting and the common constraints are followed. Whatever Blender's own result adds to that, on the sampled frames,
is carried along with the bone. So an unknown constraint is harmless unless it reacts to the new motion.
"""

from collections.abc import Callable

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, X, Y, cross, norm
from .rig import Constraint, Place, Rig, Sampled

Lookup = Callable[[int], Place]


class PosedRig:
    def __init__(self, rig: Rig, base: Sampled) -> None:
        """`base` has one frame, or one for each frame of the clip."""
        self.rig, self.base = rig, base
        self.rotations: dict[int, Array] = {}  # channels that have been changed
        self.locations: dict[int, Array] = {}
        self._assumed: dict[int, Place] = {}
        self._places: dict[int, Place] = {}
        self._users: dict[int, set[int]] = {}

    def channels(self, bone: int) -> Place:
        return Place(
            self.rotations.get(bone, self.base.channels.rotations[:, bone]),
            self.locations.get(bone, self.base.channels.positions[:, bone]),
        )

    def place(self, bone: int) -> Place:
        if bone in self._assumed:
            return self._assumed[bone]
        if bone not in self._places:
            self._places[bone] = self.base.place(bone)  # stands in if the rig has a dependency cycle

            def lookup(other: int) -> Place:
                self._users.setdefault(other, set()).add(bone)
                return self.place(other)

            if bone in self.rig.rides:
                self._places[bone] = self._ridden(bone, lookup)
            else:
                found, leftover = self._solve(bone, self.channels(bone), lookup), self._leftover(bone)
                self._places[bone] = found if leftover is None else found.carry(leftover)
        return self._places[bone]

    def set_rotation(self, bone: int, rotation: Array) -> None:
        self.rotations[bone] = rotation
        self._forget(bone)

    def set_location(self, bone: int, location: Array) -> None:
        self.locations[bone] = location
        self._forget(bone)

    def assume(self, bone: int, place: Place) -> None:
        """Take it that Blender will put `bone` here, as its IK solver does."""
        self._forget(bone)
        self._assumed[bone] = place

    def solve_chains_above(self, bone: int) -> None:
        """Solve every two-bone IK chain that `bone` depends on, as nearly as can be done without Blender's solver."""
        rig, sources = self.rig, self.rig.sources(bone)
        solvers = [
            each
            for own in rig.constraints
            for each in own
            if each.kind == "IK" and len(each.chain) == 2 and each.target >= 0
        ]
        solvers = [each for each in solvers if set(each.chain) & set(sources)]
        for solver in sorted(solvers, key=lambda each: len(rig.sources(each.chain[0]))):
            (top, end), rest = solver.chain, rig.bones
            a, b = self.place(top), self.place(end)
            tip = quat.rotate(b.rotation, Y) * norm(rest.tails[end] - rest.heads[end]) * self.base.scales[:, end, None]
            hinge = cross(b.position - a.position, tip) + 1e-9 * quat.rotate(a.rotation, X)
            first, second = ik.two_bone(
                b.position - a.position, tip, hinge, self.place(solver.target).position - a.position
            )
            self.assume(top, Place(*_alike(quat.mul(first, a.rotation), a.position)))
            self.assume(
                end,
                Place(*_alike(quat.mul(second, b.rotation), a.position + quat.rotate(first, b.position - a.position))),
            )

    def rotation_for(self, bone: int, rotation: Array) -> Array:
        """The channel that gives `bone` this rotation."""
        if not self.rig.constraints[bone] or bone in self.rig.rides:
            return quat.mul(quat.inv(self._frame(bone, self.place)[0].rotation), rotation)
        return quat.mul(self.channels(bone).rotation, quat.mul(quat.inv(self.place(bone).rotation), rotation))

    def location_for(self, bone: int, shift: Array) -> Array:
        """The channel that moves `bone` by `shift`."""
        frame, axes, scale = self._frame(bone, self.place)
        if self.rig.constraints[bone] and bone not in self.rig.rides:
            unconstrained = quat.mul(frame.rotation, self.channels(bone).rotation)
            axes = quat.mul(quat.mul(self.place(bone).rotation, quat.inv(unconstrained)), axes)
        return self.channels(bone).position + quat.rotate(quat.inv(axes), shift) / scale

    def _forget(self, bone: int) -> None:
        self._places.pop(bone, None)
        for user in self._users.pop(bone, ()):
            self._forget(user)

    def _is_steered(self, bone: int) -> bool:
        """What the animator's own look-at does is left to it, as what IK does is."""
        own = self.rig.constraints[bone]
        return bool(own) and all(each.kind != "IK" and each.holds != "TURN" for each in own)

    def _leftover(self, bone: int) -> Place | None:
        """What Blender's constraints do to the bone in the base pose, beyond what is modelled here. Mostly nothing."""
        if bone not in (known := self.base.leftovers):
            known[bone] = None
            if self._is_steered(bone):
                channels = Place(self.base.channels.rotations[:, bone], self.base.channels.positions[:, bone])
                left = self._solve(bone, channels, self.base.place).inverse().carry(self.base.place(bone))
                length = float(norm(self.rig.bones.tails[bone] - self.rig.bones.heads[bone]))
                if np.abs(left.rotation[..., 1:]).max() > 1e-6 or np.abs(left.position).max() > 1e-5 * length:
                    known[bone] = left
        return known[bone]

    def _frame(self, bone: int, lookup: Lookup) -> tuple[Place, Array, Array | float]:
        """Where the bone is with empty channels, and the axes and scale that its location is measured in."""
        if bone in self.rig.rides:
            return self._ridden_frame(bone, lookup)
        rig, parent = self.rig, self.rig.bones.parents[bone]
        rest = Place(rig.rest_in_parent.rotation[bone], rig.rest_in_parent.position[bone])
        if parent < 0:
            return rest, rest.rotation if rig.local_location[bone] else quat.IDENTITY, 1.0
        above, scale = lookup(parent), self.base.scales[:, parent, None]
        frame = above.carry(rest, scale)
        axes = frame.rotation if rig.local_location[bone] else above.rotation
        return frame if rig.inherits_rotation[bone] else Place(rig.bones.rotations[bone], frame.position), axes, scale

    def _ridden(self, bone: int, lookup: Lookup) -> Place:
        if not self.rig.rides[bone].is_rigid:
            return self._from_channels(bone, self.channels(bone), lookup)
        rest = self.rig.bones

        def at_rest(each: int) -> Place:
            return Place(
                rest.rotations[each], rest.heads[each] * self.base.scales[:, self.rig.rides[bone].moves_with, None]
            )

        return self._carried(bone, at_rest(bone), at_rest, lookup)

    def _ridden_frame(self, bone: int, lookup: Lookup) -> tuple[Place, Array, Array]:
        """The control's frame in the base pose, taken along by what it rides on."""
        base = self.base
        scale = base.scales[:, bone, None] / np.abs(base.channel_scales[:, bone].prod(-1, keepdims=True)) ** (1 / 3)
        rotation = quat.mul(base.place(bone).rotation, quat.inv(base.channels.rotations[:, bone]))
        in_frame = quat.IDENTITY if self.rig.local_location[bone] else quat.inv(self.rig.rest_in_parent.rotation[bone])
        shift = quat.rotate(quat.mul(rotation, in_frame), base.channels.positions[:, bone]) * scale
        position = base.place(bone).position - shift * (not self.rig.connected[bone])
        frame = self._carried(bone, Place(rotation, position), base.place, lookup)
        return frame, quat.mul(frame.rotation, in_frame), scale

    def _carried(self, bone: int, place: Place, before: Lookup, now: Lookup) -> Place:
        """`place`, after the bones that this one rides on have gone from where they were `before`."""
        rotation, position = (
            place if each < 0 else now(each).carry(before(each).inverse().carry(place))
            for each in self.rig.rides[bone][:2]
        )
        return Place(*_alike(rotation.rotation, position.position))

    def _from_channels(self, bone: int, channels: Place, lookup: Lookup) -> Place:
        frame, axes, scale = self._frame(bone, lookup)
        position = frame.position
        if not self.rig.connected[bone] and channels.position.any():
            position = position + quat.rotate(axes, channels.position) * scale
        return Place(*_alike(quat.mul(frame.rotation, channels.rotation), position))

    def _to_channels(self, bone: int, place: Place, lookup: Lookup) -> Place:
        frame, axes, scale = self._frame(bone, lookup)
        location = quat.rotate(quat.inv(axes), place.position - frame.position) / scale
        return Place(quat.mul(quat.inv(frame.rotation), place.rotation), location)

    def _solve(self, bone: int, channels: Place, lookup: Lookup) -> Place:
        constraints = [each for each in self.rig.constraints[bone] if each.kind not in ("IK", "OTHER")]
        first = max((i for i, each in enumerate(constraints) if each.replaces), default=-1)
        place = self._from_channels(bone, channels, lookup) if first < 0 else self._target(constraints[first], lookup)
        for constraint in constraints[first + 1 :]:
            wanted, share = self._constrained(bone, constraint, place, lookup), constraint.influence
            if share < 0.999:
                position = place.position + (wanted.position - place.position) * share
                wanted = Place(quat.slerp(place.rotation, wanted.rotation, share), position)
            place = Place(*_alike(*wanted))
        return place

    def _target(self, constraint: Constraint, lookup: Lookup) -> Place:
        place, bone = lookup(constraint.target), constraint.target
        if not constraint.head_tail:
            return place
        length = norm(self.rig.bones.tails[bone] - self.rig.bones.heads[bone]) * self.base.scales[:, bone, None]
        return Place(place.rotation, place.position + quat.rotate(place.rotation, Y) * length * constraint.head_tail)

    def _constrained(self, bone: int, constraint: Constraint, place: Place, lookup: Lookup) -> Place:
        target = self._target(constraint, lookup)
        if constraint.inverse is not None:
            return target.carry(constraint.inverse.carry(place), self.base.scales[:, constraint.target, None])
        if constraint.kind == "TRACK":
            swing = quat.between(quat.rotate(place.rotation, Y), target.position - place.position)
            return Place(quat.mul(swing, place.rotation), place.position)
        if constraint.local:
            own, theirs = self._to_channels(bone, place, lookup), self._to_channels(constraint.target, target, lookup)
            if not all(constraint.axes):
                theirs = Place(
                    quat.from_euler(quat.to_euler(theirs.rotation, "XYZ") * constraint.axes, "XYZ"), theirs.position
                )
            mixed = {"REPLACE": theirs, "BEFORE": theirs.carry(own), "AFTER": own.carry(theirs)}[constraint.local]
            target = self._from_channels(bone, mixed, lookup)
        return Place(
            place.rotation if constraint.kind == "LOCATION" else target.rotation,
            place.position if constraint.kind == "ROTATION" else target.position,
        )


def _alike(rotation: Array, position: Array) -> tuple[Array, Array]:
    """Both with the same number of frames."""
    if rotation.shape[:-1] == position.shape[:-1]:
        return rotation, position
    frames = np.broadcast_shapes(rotation.shape[:-1], position.shape[:-1])
    return np.broadcast_to(rotation, (*frames, 4)), np.broadcast_to(position, (*frames, 3))
