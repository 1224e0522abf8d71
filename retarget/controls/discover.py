"""Find which bones to key. On a control rig, each candidate is turned in thought, to see which joints follow it."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...motion import quat
from ...motion.arrays import norm, unit
from ...motion.body import Limb
from ...motion.errors import FootfallError
from ..figure import Figure
from .evaluate import PosedRig
from .rig import Constraint, Rig, Sampled

NUDGE = 0.2  # radians


@dataclass(frozen=True)
class IkLimb:
    control: int  # moves the target; -1, as the target is, if that is an Empty
    target: int
    chain: tuple[int, ...]
    carries_end: bool  # the hand or foot turns with the control
    pole: int  # the pole target, or -1
    pole_control: int
    end: int  # the joint that the control places: the last, or the hock of a leg whose IK stops there
    heel: int = -1  # the control that turns the third bone of a leg about its paw
    is_keyable: bool = True  # whether the chain's own bones may be turned, to bend the limb or to swivel it


@dataclass(frozen=True, eq=False)
class Controls:
    carrier: int  # moves the whole body
    turns: dict[int, int]  # joint to the bone that turns it
    placed: frozenset[int]  # joints that their limb does not carry, such as a foot that hangs from the root
    ik: dict[int, IkLimb]  # by the limb's first joint
    carrier_turns_with: int  # the joint that sets the carrier's rotation, or -1
    held: frozenset[int] = frozenset()  # joints that the animator's own constraints hold to other objects
    is_exact: bool = True  # whether Blender puts the feet just where the writer expects
    riders: dict[int, int] = field(default_factory=dict)  # skinned bones that hang from nothing, and their joints
    others: tuple["Controls", ...] = ()  # those that take over where a switch is thrown

    def of_first(self, count: int) -> "Controls":
        """For a figure with only so many joints."""
        return replace(self, turns={joint: bone for joint, bone in self.turns.items() if joint < count})

    def of_joint(self, figure: Figure) -> list[set[int]]:
        """The bones whose keys fix each joint."""
        found: list[set[int]] = [set() for _ in figure.bones]
        for joint, bone in self.turns.items():
            found[joint].add(bone)
        for bone, joint in self.riders.items():
            found[joint].add(bone)
        if self.carrier_turns_with >= 0:
            found[0].add(self.carrier)
        for limb in (*figure.body.legs, *figure.body.arms):
            if each := self.ik.get(limb.joints[0]):
                for joint in limb.joints:
                    found[joint] |= {
                        each.control,
                        each.chain[0] if each.pole < 0 and each.is_keyable else each.pole_control,
                        each.heel,
                    } - {-1}
                    found[joint] |= {each.chain[0]} if each.control < 0 else set()
        for other in self.others:
            found = [own | theirs for own, theirs in zip(found, other.of_joint(figure))]
        return found


class _Probe:
    """How far each joint turns when a candidate does, as a share of the candidate's turn."""

    def __init__(self, rig: Rig, figure: Figure, base: Sampled) -> None:
        self.rig, self.figure, self.base = rig, figure, base
        self.sources = [rig.sources(bone) if bone >= 0 else [] for bone in figure.bones]
        self.ends = {limb.end for limb in (*figure.body.legs, *figure.body.arms)}
        self._posing: PosedRig | None = None
        self._rows: dict[int, int] = {}

    def is_control(self, bone: int) -> bool:
        return not self.is_steered(bone) and bool(self.rig.shaped[bone] or not self.rig.shaped.any())

    def is_steered(self, bone: int) -> bool:
        return any(
            each.kind in ("TRANSFORMS", "ROTATION", "TRACK")
            and each.influence > 0.5
            and not self._only_adds(bone, each)
            for each in self.rig.constraints[bone]
        )

    def _only_adds(self, bone: int, constraint: Constraint) -> bool:
        """As on a tail whose controls each curl on from the one before."""
        return bool(self.rig.shaped[bone]) and constraint.kind == "ROTATION" and constraint.local in ("BEFORE", "AFTER")

    def own_control(self, joint: int) -> int | None:
        """The joint's bone itself, unless it only rides on a control or on mechanism, or is the tip of what does."""
        rig, bones, bone = self.rig, self.rig.bones, int(self.figure.bones[joint])
        parent, is_tip = bones.parents[bone], not bones.children[bone] and not rig.constraints[bone]
        if self.is_steered(bone):
            return None
        if parent < 0 or rig.shaped[bone]:
            return bone
        if parent in self.figure.bones:
            return (
                None
                if is_tip and any(each.replaces for each in rig.constraints[parent]) and joint not in self.ends
                else bone
            )
        apart = min(
            norm(end - bones.heads[bone])
            for end in (bones.heads[parent], bones.tails[parent])[: 1 + int(rig.shaped[parent])]
        )
        is_driven = self.is_steered(parent) or (
            rig.shaped[parent] and not rig.deforms[parent] and not rig.visible[bone]
        )
        return None if is_driven and apart < 1e-5 * self.figure.scale else bone

    def candidates(self, joint: int) -> list[int]:
        """Those nearest the root first."""
        found = [bone for bone in self.sources[joint] if self.is_control(bone) and self.rig.free_axes[bone].any()]
        return sorted(found, key=lambda bone: len(self.rig.sources(bone)))

    def response(self, bone: int, joint: int) -> float:
        if bone not in self.sources[joint]:
            return 0.0
        if self._posing is None:
            every = sorted({each for sources in self.sources for each in sources if self.is_control(each)})
            self._posing, self._rows = PosedRig(self.rig, self.base), {each: row for row, each in enumerate(every, 1)}
            for each, row in self._rows.items():
                turns = quat.identity(len(every) + 1)
                turns[row] = quat.from_axis_angle(unit(np.array([1.0, 0.0, 0.5])), NUDGE)
                self._posing.set_rotation(each, quat.mul(self.base.channels.rotations[0, each], turns))
        rotations = self._posing.place(self.figure.bones[joint]).rotation
        return float(quat.angle(rotations[self._rows[bone]], rotations[0])) / NUDGE if bone in self._rows else 0.0

    def turning(self, joint: int, sparing: int) -> int | None:
        """The outermost control that turns `joint` fully, and leaves `sparing` alone."""
        fits = [bone for bone in self.candidates(joint) if self.response(bone, joint) > 0.85]
        if joint not in (0, self.figure.spine[-1][0]):  # only the spine's controls pivot away from their joints
            heads = self.rig.bones.heads
            fits = [
                bone for bone in fits if norm(heads[bone] - heads[self.figure.bones[joint]]) < 0.03 * self.figure.scale
            ]
        return next((bone for bone in fits if self.response(bone, sparing) < 0.15), None)


def find(rig: Rig, figure: Figure, base: Sampled) -> Controls:
    """`figure.bones` are numbered as in `rig`. `base` is one frame."""
    probe, skeleton = _Probe(rig, figure, base), figure.skeleton
    limbs = (*figure.body.legs, *figure.body.arms)
    ik = _ik_limbs(probe, limbs)
    solved = {
        joint
        for limb in limbs
        if (each := ik.get(limb.joints[0]))
        for joint in limb.joints[: limb.joints.index(each.end) + each.carries_end]
    }
    chest = figure.spine[-1][0]
    # Where the spine has no control for each bone, one bends all of it, and the finer ones stay the animator's.
    inner = [joint for joint, _ in figure.spine[1:-1]]
    bends_as_one = any(probe.own_control(joint) is None and _copies_a_control(probe, joint) is None for joint in inner)
    turns = _along_back(probe) if bends_as_one and figure.body.is_animal else {}
    by_bone = bool(turns)
    for joint, bone in enumerate(figure.bones.tolist()):
        if bone < 0 or joint in solved or joint in turns or (bends_as_one and joint in inner):
            continue
        sparing = chest if joint == 0 else 0 if joint == chest and bends_as_one else skeleton.parents[joint]
        for way in (probe.own_control, partial(probe.turning, sparing=sparing), partial(_copies_a_control, probe)):
            if (control := way(joint)) is not None:
                turns |= {} if control in turns.values() else {joint: control}
                break
    for limb in limbs:
        # IK of one bone points a foot, and leaves its roll to the foot itself.
        if (bone := int(figure.bones[limb.end])) >= 0 and [each.chain for each in rig.constraints[bone]] == [(bone,)]:
            turns |= {limb.end: bone} if rig.visible[bone] else {}
        for joint in limb.joints[:2]:
            if joint not in turns and joint not in solved:
                raise FootfallError(_defeated(rig, figure.bones[joint]))

    carrier = _carrier(probe, chest)
    follows = (
        -1
        if carrier in turns.values() or turns.get(0) == figure.bones[0]
        else figure.spine[len(figure.spine) // 2 if by_bone else 0 in turns and len(figure.spine) > 1][0]
    )
    placed = set()
    for limb in limbs:
        holder = ik[limb.joints[0]].control if limb.joints[0] in ik else turns[limb.joints[1]]
        if limb.end in turns and not rig.connected[turns[limb.end]]:
            carried_by = {
                holder,
                *figure.bones[list(limb.joints[1:-1])],
                *(ik[limb.joints[0]].chain if limb.joints[0] in ik else ()),
            }
            placed |= set() if carried_by & set(rig.sources(turns[limb.end])) else {limb.end}
    body = {carrier, *figure.bones.tolist()}
    for joint, bone in turns.items():
        if joint and bone == figure.bones[joint] and not rig.constraints[bone] and not body & {*rig.sources(bone)[1:]}:
            placed.add(joint)
    return Controls(carrier, turns, frozenset(placed), ik, follows, held_joints(rig, figure))


def held_joints(rig: Rig, figure: Figure) -> frozenset[int]:
    """Limbs whose IK aims at another object, and hands that the animator has constrained to one."""
    held: set[int] = set()

    def holding(bones: list[int]) -> list[Constraint]:
        return [
            each for bone in rig.wiring(figure.bones[bones]) for each in rig.constraints[bone] if each.holds == "PLACE"
        ]

    carrying = {each.outside for each in holding([0])}  # such as a vehicle, which all of the body goes with
    for limb in (*figure.body.legs, *figure.body.arms):
        for joints in (limb.joints, limb.joints[-1:]):
            own = [each for each in holding([joints[1 if len(joints) > 1 else 0]]) if each.outside not in carrying]
            if any(each.kind == "IK" or limb in figure.body.arms for each in own):
                held |= set(joints)
    return frozenset(held)


def _along_back(probe: _Probe) -> dict[int, int]:
    """An animal's back flexes too much for two controls. Each bone takes its own, if every one has."""
    found = {}
    for joint, _ in probe.figure.spine:
        fits = [bone for bone in probe.candidates(joint) if probe.response(bone, joint) > 0.85]
        if fits:
            found[joint] = fits[-1]
    return found if len(set(found.values())) == len(probe.figure.spine) else {}


def _copies_a_control(probe: _Probe, joint: int) -> int | None:
    """The control that a joint's bone simply copies, if there is one."""
    constraints = probe.rig.constraints[probe.figure.bones[joint]]
    if constraints and constraints[-1].kind in ("TRANSFORMS", "ROTATION") and constraints[-1].influence > 0.999:
        target = constraints[-1].target
        if not probe.rig.constraints[target]:
            return target
    return None


def _defeated(rig: Rig, bone: int) -> str:
    held = next(
        (each for each in rig.sources(bone) if any(0.01 < c.influence < 0.99 for c in rig.constraints[each])), bone
    )
    names = " and ".join(f'"{each.name}"' for each in rig.constraints[held])
    return (
        f'No control turns the bone "{rig.bones.names[bone]}": it is held by {names} on "{rig.bones.names[held]}". '
        "Set the limb fully to IK or FK, or turn the constraint off."
    )


def _carrier(probe: _Probe, chest: int) -> int:
    rig, hips = probe.rig, int(probe.figure.bones[0])
    if not any(each.kind in ("TRANSFORMS", "LOCATION") for each in rig.constraints[hips]):
        line = rig.bones.lineage(hips)[::-1]
        return next(
            (bone for bone in line if rig.movable[bone]), next(bone for bone in line if not rig.connected[bone])
        )
    for bone in reversed(probe.candidates(0)):
        if rig.movable[bone] and min(probe.response(bone, 0), probe.response(bone, chest)) > 0.95:
            return bone
    if (copied := _copies_a_control(probe, 0)) is not None:
        return copied
    raise FootfallError(_defeated(rig, hips))


def _ik_limbs(probe: _Probe, limbs: tuple[Limb, ...]) -> dict[int, IkLimb]:
    rig, figure = probe.rig, probe.figure
    solvers = [each for constraints in rig.constraints for each in constraints if each.kind == "IK"]
    found: dict[Limb, Constraint] = {}
    for limb in limbs:
        root, middle = (rig.bones.heads[figure.bones[joint]] for joint in limb.joints[:2])
        above, near = probe.sources[limb.joints[1]], 0.1 * norm(middle - root)
        at_knee = [
            (above.index(bone), each)
            for each in solvers
            for bone in each.chain
            if bone in above and norm(rig.bones.heads[bone] - middle) < near
        ]
        if not at_knee:
            continue
        # A rig may solve helper chains as well. The leg's own is the one that the knee follows most directly.
        found[limb] = solver = min(at_knee, key=lambda pair: pair[0])[1]
        _check_solver(rig, solver, bool(norm(rig.bones.heads[solver.chain[0]] - root) < near))
        for bone in above:
            if any(each.target in solver.chain and each.influence < 0.99 for each in rig.constraints[bone]):
                raise FootfallError(
                    f'The bone "{rig.bones.names[bone]}" only partly follows its IK chain. Set the limb fully to '
                    "IK or FK."
                )

    def control_of(bone: int, limb: Limb) -> int:
        # The outermost control that moves nothing else: the foot, rather than the heel and toe pivots inside it.
        shared = {*probe.sources[0], *probe.sources[figure.skeleton.parents[limb.joints[0]]]}
        shared |= {
            each
            for other, solver in found.items()
            if other is not limb
            for each in rig.sources(solver.target)
            if solver.target >= 0
        }
        if bone != found[limb].target:
            shared |= {*(rig.sources(found[limb].target) if found[limb].target >= 0 else ()), *found[limb].chain}
        own = [each for each in rig.sources(bone) if each not in shared and rig.movable[each]]
        controls = [each for each in own if probe.is_control(each)] or [
            each for each in own if not rig.constraints[each]
        ]
        if not controls:
            raise FootfallError(
                f'The IK target "{rig.bones.names[bone]}" has no control that can move. Unlock its location.'
            )
        # Constraints on the way down may also look at other controls; the true one is a parent or a copied bone.
        return min(controls, key=lambda each: (each not in _carriers(rig, bone), len(rig.sources(each))))

    result = {}
    for limb, solver in found.items():
        pole_control = control_of(solver.pole, limb) if solver.pole >= 0 else -1
        if solver.target < 0:
            end = limb.joints[min(len(solver.chain), len(limb.joints) - 1)]
            is_turned = figure.bones[end] >= 0 and any(each.holds for each in rig.constraints[figure.bones[end]])
            result[limb.joints[0]] = IkLimb(-1, -1, solver.chain, bool(is_turned), solver.pole, pole_control, end)
            continue
        end = min(limb.joints[2:], key=lambda joint: rig.bones.distance(int(figure.bones[joint]), solver.target))
        heel = _heel(probe, limb, solver) if end != limb.end else -1
        if heel >= 0:
            others = {
                *rig.bones.lineage(solver.chain[0]),
                *probe.sources[0],
                *probe.sources[figure.skeleton.parents[limb.joints[0]]],
            }
            own = [
                each
                for each in probe.sources[limb.end]
                if each not in others and rig.movable[each] and probe.is_control(each)
            ]
            control, end = min(own, key=lambda each: len(rig.sources(each))), limb.end
        else:
            control = control_of(solver.target, limb)
        carries_end = figure.bones[end] >= 0 and control in probe.sources[end]
        result[limb.joints[0]] = IkLimb(
            control, solver.target, solver.chain, bool(carries_end), solver.pole, pole_control, end, heel
        )
    return result


def _heel(probe: _Probe, limb: Limb, solver: Constraint) -> int:
    """A control at the paw that carries the IK target at the hock, and not the paw."""
    rig, paw = probe.rig, int(probe.figure.bones[limb.end])
    near = [each for each in rig.sources(solver.target) if rig.bones.distance(each, paw) < 0.01 * probe.figure.scale]
    return next((each for each in near if probe.is_control(each) and rig.shaped[each] and not rig.movable[each]), -1)


def _carriers(rig: Rig, bone: int) -> list[int]:
    line: list[int] = []
    while bone >= 0 and bone not in line:
        line.append(bone)
        copied = [
            each.target for each in rig.constraints[bone] if each.kind in ("TRANSFORMS", "LOCATION") and not each.local
        ]
        bone = copied[-1] if copied else rig.bones.parents[bone]
    return line


def _check_solver(rig: Rig, solver: Constraint, starts_at_root: bool) -> None:
    where = f'The IK constraint "{solver.name}" on the bone "{rig.bones.names[solver.chain[-1]]}"'
    if solver.outside and solver.target >= 0:
        raise FootfallError(
            f'{where} has a bone for a target and "{solver.outside}" for a pole. Make both bones, or both Empties.'
        )
    if not starts_at_root:
        raise FootfallError(f"{where} does not start at the hip or shoulder. Set its Chain Length so that it does.")
    if solver.influence < 0.99:
        raise FootfallError(f"{where} is only partly on. Set the limb fully to IK or FK.")
