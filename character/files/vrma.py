"""A VRM animation is a glTF file of plain nodes, with a table of which is which. Blender needs a skin to make bones."""

import json
import struct
from pathlib import Path
from typing import Any

from ...motion.errors import FootfallError

EXTENSION = "VRMC_vrm_animation"
HEADER = struct.Struct("<4s3I4s")  # "glTF", its version, the file's length, and the first chunk's length and type
LIMBS = {
    **{"Shoulder": "clavicle", "UpperArm": "upper_arm", "LowerArm": "forearm", "Hand": "hand"},
    **{"UpperLeg": "thigh", "LowerLeg": "shin", "Foot": "foot", "Toes": "toe"},
}
# Footfall's role for each of VRM's. The last of the spine's bones that a file has is its chest.
ROLES = {"hips": "hips", "spine": "chest", "chest": "chest", "upperChest": "chest", "head": "head"} | {
    side + part: f"{role}.{side[0].upper()}" for part, role in LIMBS.items() for side in ("left", "right")
}


def as_gltf(path: Path, copy: Path) -> dict[str, str]:
    """Write a copy with a skin, which is a .glb for a binary file. Gives the name of the bone in each role."""
    data = path.read_bytes()
    try:
        is_binary = data.startswith(b"glTF")
        end = HEADER.size + HEADER.unpack_from(data)[3] if is_binary else len(data)
        document = json.loads(data[HEADER.size * is_binary : end])
        roles = _add_skin(document)
    except (ValueError, LookupError, TypeError, AttributeError, struct.error) as error:
        raise FootfallError(
            f"{path.name} is not a VRM animation with a table of human bones. Export it again."
        ) from error
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    header = HEADER.pack(b"glTF", 2, HEADER.size + len(text) + len(data) - end, len(text), b"JSON")
    copy.write_bytes(header + text + data[end:])
    return roles


def _add_skin(document: dict[str, Any]) -> dict[str, str]:
    nodes, table = document["nodes"], document["extensions"][EXTENSION]["humanoid"]["humanBones"]
    human = {each["node"]: name for name, each in table.items()}
    joints = list(dict.fromkeys([table["hips"]["node"], *human]))
    for joint in joints:
        joints += [
            each for each in nodes[joint].get("children", ()) if each not in joints and "mesh" not in nodes[each]
        ]
    names = [each.get("name", "") for each in nodes]
    for joint in joints:
        if not 0 < len(names[joint].encode()) < 64 or names.count(names[joint]) > 1:  # Blender would change it
            nodes[joint]["name"] = f"{human.get(joint, 'node')} {joint}"
    document["skins"] = [*document.get("skins", ()), {"joints": joints}]
    document["extensionsRequired"] = [each for each in document.get("extensionsRequired", ()) if each != EXTENSION]
    return {role: nodes[table[name]["node"]]["name"] for name, role in ROLES.items() if name in table}
