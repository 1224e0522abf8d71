"""Say the same motion in other channel values: with a root bone that travels, or with the whole body moved."""

from ...motion import quat
from .discover import Controls
from .evaluate import PosedRig
from .rig import Place, Rig, Sampled
from .writer import Channels


def root_bone(rig: Rig, controls: Controls) -> int | None:
    """The topmost bone that carries the body, unless that is the hips' own control."""
    tops = [bone for bone in rig.sources(controls.carrier)[1:] if not rig.inputs(bone) and rig.movable[bone]]
    return tops[-1] if tops else None


def rebased(rig: Rig, base: Sampled, channels: Channels, move: Place, root: tuple[int, Place] | None) -> Channels:
    """Every written bone goes where `move` takes it, while the `root` bone, if any, goes to its own place."""
    was, now = PosedRig(rig, base), PosedRig(rig, base)
    was.rotations, was.locations = channels.rotations, channels.locations
    now.rotations, now.locations = dict(channels.rotations), dict(channels.locations)
    wanted = {bone: move.carry(was.place(bone)) for bone in (*channels.rotations, *channels.locations)}
    wanted |= dict([root] if root else [])
    for bone in sorted(wanted, key=lambda each: len(rig.sources(each))):
        is_root = root is not None and bone == root[0]
        is_off = bone in channels.rotations and quat.angle(now.place(bone).rotation, wanted[bone].rotation).max() > 1e-6
        if is_root or is_off:
            now.set_rotation(bone, now.rotation_for(bone, wanted[bone].rotation))
        if is_root or bone in channels.locations:
            now.set_location(bone, now.location_for(bone, wanted[bone].position - now.place(bone).position))
    return Channels(now.rotations, now.locations)
