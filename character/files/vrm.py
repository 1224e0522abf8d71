"""A VRM avatar's own table of which bone is which, as the VRM add-on keeps it on the armature."""

import bpy

PARTS = {
    **{"shoulder": "clavicle", "upper_arm": "upper_arm", "lower_arm": "forearm", "hand": "hand"},
    **{"upper_leg": "thigh", "lower_leg": "shin", "foot": "foot", "toes": "toe"},
}
ROLES = {"hips": "hips", "head": "head"} | {
    f"{side}_{name}": role for side in ("left", "right") for name, role in PARTS.items()
}


def humanoid_table(obj: bpy.types.Object) -> dict[str, str]:
    """Each listed bone's role, without its side. Empty for other rigs, and without that add-on."""
    if (extension := getattr(obj.data, "vrm_addon_extension", None)) is None:
        return {}
    # VRM 0 has a list of names in camel case, and VRM 1 has a property for each.
    first = {each.bone.lower(): each for each in extension.vrm0.humanoid.human_bones}
    entries = [(first.get(name.replace("_", "")), role) for name, role in ROLES.items()]
    entries += [(getattr(extension.vrm1.humanoid.human_bones, name), role) for name, role in ROLES.items()]
    return {entry.node.bone_name: role for entry, role in entries if entry and entry.node.bone_name}
