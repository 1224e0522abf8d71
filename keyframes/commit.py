"""Write a view's changes and its record to the file, and keep whatever of the animator's would otherwise be lost."""

from contextlib import suppress

import bpy

from . import edits, fcurves, nla, pins, records, stamps, unbake
from .action import ActionView
from .fcurves import Address
from .records import Record


def write_keys(view: ActionView, record: Record, label: str, name: str = "") -> list[str]:
    """Write the curves, into a new action called `name` if there is none. Gives warnings. Save the record next."""
    warnings = []
    for backup in record.backups:
        backup.write(view)
        backup.action.name = f"{view.action.name[:50]} edited"
        warnings.append(
            f'{label} replaced generated keys that you had edited. They are kept in the action "{backup.action.name}"'
        )
    for originals in dict.fromkeys([*(each.originals for each in record.covers), *record.stranded]):
        originals.write(view)
    warnings += [
        f"Some of your keys under a bake were not put back, as those frames have since been keyed or deleted. They are "
        f'kept in the action "{each.action.name}"'
        for each in record.stranded
    ]
    record.made_action |= view.own(name)
    written = list(view.revised)
    for address in written:
        stamps.seal(keys := fcurves.joined(view.revised[address]))
        view.revise(address, keys)
    view.flush()
    rest(view, record, written)
    pins.arm(view)
    record.note_curves(view)
    record.backups, record.stranded = [], []
    return warnings


def commit(view: ActionView, record: Record, label: str) -> list[str]:
    warnings = write_keys(view, record, label)
    records.save(view.action, view.handle, record)
    return warnings


def commit_undoing(view: ActionView, record: Record, label: str) -> list[str]:
    """As `commit`, after an undo. An action that a bake made goes once it is empty, and the one before returns."""
    if not record.bakes:
        unbake.sweep(view, record)
    warnings = commit(view, record, label)
    if record.made_action and not view.curves and len(view.action.slots) == 1 and not view.strip:
        view.obj.animation_data.action = previous = record.previous_action
        if previous and record.previous_slot in previous.slots:
            view.obj.animation_data.action_slot = previous.slots[record.previous_slot]
        if view.action.users == view.action.use_fake_user:
            bpy.data.actions.remove(view.action)
    return warnings


def rest(view: ActionView, record: Record, addresses: list[Address]) -> None:
    """Give each of these channels that is left with no curve the value that it had before it had one."""
    for path, index in addresses:
        if (path, index) not in view.curves and (path, index) in record.notes:
            with suppress(ValueError):  # the bone has been deleted
                view.obj.path_resolve(path)[index] = record.notes[path, index].resting


def remove_strips(obj: bpy.types.Object, strips: list[bpy.types.NlaStrip]) -> list[str]:
    """Remove strips of Footfall's. The action of one that the animator has edited is kept, with a warning."""
    warnings = []
    for strip in strips:
        view = ActionView.of(obj, strip.action, strip.action_slot)
        if strip.action.is_editable and (len(strip.action.slots) > 1 or _is_touched(view)):
            strip.action.use_fake_user = True
            warnings.append(f'The strip had edits of yours, so its action is kept as "{strip.action.name}"')
    nla.remove(obj, strips)
    return warnings


def _is_touched(view: ActionView) -> bool:
    edits.review(view)
    return any(curve.modifiers for curve in view.curves.values()) or any(
        (~stamps.is_stamped(keys) | stamps.is_reworked(keys)).any() for keys in map(view.read, view.addresses)
    )
