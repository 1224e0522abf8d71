"""Work on key poses: go from one to the next, pin a generated one, or make a key pose a guide, or exact again."""

import bpy
import numpy as np

from ...character import bone_map
from ...keyframes import bake, commit, edits, fcurves, nla, records, soft, stamps, unbake
from ...keyframes.action import ActionView
from ...keyframes.fcurves import SAME_FRAME, Address
from ...keyframes.records import Record
from ...motion.arrays import Array
from ...motion.errors import FootfallError
from ..baking.transaction import source_view
from ..job import Outcome


def own_frames(obj: bpy.types.Object) -> Array:
    """The frames of the animator's keys, in order."""
    view = source_view(obj)
    tables = [view.outline(address) for address in view.addresses]
    return np.unique(np.concatenate([[], *(keys["co"][~stamps.is_stamped(keys), 0] for keys in tables)]))


def jump(obj: bpy.types.Object, scene: bpy.types.Scene, is_next: bool) -> Outcome:
    view = source_view(obj)
    guides = [each.frame for each in records.load(view.action, view.handle).soft] if view.action else []
    away = (np.append(own_frames(obj), guides) - scene.frame_float) * (1 if is_next else -1)
    if not (away > SAME_FRAME).any():
        return Outcome(f"There is no key pose {'after' if is_next else 'before'} this frame")
    frame = round(scene.frame_float + away[away > SAME_FRAME].min() * (1 if is_next else -1), 3)
    scene.frame_set(int(frame // 1), subframe=frame % 1)
    return Outcome(f"Key pose on frame {frame:g}")


def soften(obj: bpy.types.Object, frame: float, is_soft: bool) -> Outcome:
    """Make the key pose on a frame a guide, or exact. A hidden guide comes back into the curves, to be edited."""
    bake.refuse_if_uneditable(obj)
    record = edits.review(view := source_view(obj))
    low, high = frame - 2 * SAME_FRAME, frame + 2 * SAME_FRAME
    covers = [each for each in record.covers if each.start < high and each.end > low and not each.only_generated]
    if over := next((each for each in record.bakes if _hides_keys(each, frame) and covers), None):
        raise FootfallError(f"Your keys on frame {frame:g} are under {over}. Press Clear first.")
    with record.backing_up(view):
        for cover, address in [(each, address) for each in covers for address in each.curves]:
            view.revise(address, unbake.bring_back(record, cover, address, view.read(address), low, high))
    unbake.uncover(record, covers, low, high)
    if not soft.mark(view, record, frame, is_soft):
        raise FootfallError(f'"{obj.name}" has no key of yours on frame {frame:g}. Go to a key pose first.')
    warnings = commit.commit(view, record, "Soft Key")
    return Outcome(f"The key on frame {frame:g} is {'a guide' if is_soft else 'exact'}", warnings)


def _hides_keys(entry: bake.Bake, frame: float) -> bool:
    return (entry.layer > 0 or entry.has_root_motion) and entry.overlaps(frame, frame)


def pin(obj: bpy.types.Object, scene: bpy.types.Scene, frame: float) -> Outcome:
    """Key the generated pose on a frame as the animator's. On the present frame, that is the pose as it is shown."""
    bake.refuse_if_uneditable(obj)
    view = source_view(obj)
    record, values, is_shown = edits.review(view), dict[Address, float](), abs(frame - scene.frame_float) < SAME_FRAME
    strips = [ActionView(obj, each) for each in nla.own_strips(obj)]
    for playing, own in [(view, record), *((each, edits.review(each, handles=False)) for each in strips)]:
        values |= _generated_values(playing, own, frame)
    fingers = _following_fingers(obj)
    values = {address: value for address, value in values.items() if address[0] not in fingers}
    if not values:
        raise FootfallError(f'"{obj.name}" has no generated motion on frame {frame:g}. Go to a frame that has.')
    if view.action is None:
        raise FootfallError(
            f'"{obj.name}" has no action of yours under the strip to pin the pose in. Use Output: Keys.'
        )
    for address, value in values.items():
        keys = view.read(address).copy()
        if not (here := np.abs(keys["co"][:, 0] - frame) < SAME_FRAME).any():
            key = fcurves.fresh(1)
            key["co"], key[list(stamps.FIELDS)] = (frame, 0), stamps.BLENDER_DEFAULTS
            here = (keys := fcurves.in_order(keys, key))["co"][:, 0] == np.float32(frame)
        stamps.adopt(keys, here)
        value = obj.path_resolve(address[0])[address[1]] if is_shown else value
        for name in fcurves.POINTS[::-1]:
            keys[name][here, 1] += np.float32(value) - keys["co"][here, 1]
        view.revise(address, keys)
    return Outcome(f"Pinned the pose on frame {frame:g}", commit.commit(view, record, "Pin Pose"))


def _following_fingers(obj: bpy.types.Object) -> set[str]:
    """The paths of fingers that a generator moves. A key would stop them from following the arm."""
    if any(each.kind == "retarget" for each in records.shown(obj)):
        return set()
    mapped = bone_map.analyse(obj)
    hands = (obj.pose.bones[mapped.bones.names[mapped.figure.bones[each]]] for each in mapped.figure.fingers)
    return {bone.path_from_id(fcurves.rotation_property(bone)) for bone in hands}


def _generated_values(view: ActionView, record: Record, frame: float) -> dict[Address, float]:
    """The value of each channel that a bake keys round a frame."""
    bakes = [each for each in record.bakes if each.overlaps(frame, frame)]
    if travelling := next((each for each in bakes if each.travel), None):
        raise FootfallError(
            f"{travelling} has root motion, so its poses lack their travel. Set Root Motion to Hips, generate again, "
            "and then pin the pose."
        )
    paths = {path for path, _ in record.notes if bakes}
    return {
        address: curve.evaluate((frame - view.offset) / view.scale)
        for address, curve in view.curves.items()
        if address[0] in paths and _exists(view.obj, address[0])
    }


def _exists(obj: bpy.types.Object, path: str) -> bool:
    try:
        obj.path_resolve(path)
    except ValueError:  # the bone has been deleted
        return False
    return True
