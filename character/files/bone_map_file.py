"""Bone maps as files, to reuse on other rigs of the same build."""

import json
import math
from pathlib import Path
from typing import Any

import bpy

from ...motion.errors import FootfallError
from ...retarget.mapping.humanoid import ANIMAL_ROLES, ROLES
from .. import bone_map

FORMAT = "footfall-bone-map"
VERSION = 1
MAX_BYTES = 1_000_000


def save(obj: bpy.types.Object, path: Path) -> None:
    found, stored = bone_map.analyse(obj).mapping, obj.footfall
    preset = {
        "format": FORMAT,
        "version": VERSION,
        "legs": 4 if found.is_animal else 2,
        "roles": found.roles,
        "arm_spacing": stored.arm_spacing,
        "hip_height": stored.hip_height,
    }
    try:
        path.write_text(json.dumps(preset, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    except OSError as error:
        raise FootfallError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def _number(preset: dict[str, Any], name: str, default: float | None = None) -> float:
    value = preset[name] if default is None else preset.get(name, default)
    if not (isinstance(value, int | float) and math.isfinite(value)):
        raise ValueError(f'"{name}" must be a finite number, and is {json.dumps(value)[:60]}')
    return float(value)


def load(obj: bpy.types.Object, path: Path) -> None:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 10**6} MB")
        preset = json.loads(path.read_bytes())
        if preset["format"] != FORMAT:
            raise ValueError("it is another kind of file")
        if _number(preset, "version") > VERSION:
            raise FootfallError(f"{path.name} is from a newer Footfall (format {preset['version']}). Update Footfall.")
        roles = {role: str(bone or "") for role, bone in preset["roles"].items()}
        is_animal = preset.get("legs", 2) == 4
        offsets = _number(preset, "arm_spacing", 0), _number(preset, "hip_height", 0)
        if unknown := sorted(set(roles) - set(ANIMAL_ROLES if is_animal else ROLES)):
            raise ValueError(f"{unknown[0]} is not a role")
    except OSError as error:
        raise FootfallError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except KeyError as error:
        raise FootfallError(
            f"{path.name} is not a Footfall bone map: it has no {error}. Save the preset again."
        ) from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise FootfallError(f"{path.name} is not a Footfall bone map ({error}). Save the preset again.") from error
    names = set(obj.data.bones.keys())
    if absent := [bone for bone in roles.values() if bone and bone not in names]:
        raise FootfallError(
            f"{path.name} names the bone {json.dumps(absent[0][:80], ensure_ascii=not absent[0].isprintable())}, "
            f'which "{obj.name}" lacks. Use a preset made for this rig.'
        )
    bone_map.store(obj, bone_map.analyse(obj, roles=roles, is_animal=is_animal), picked=True)
    obj.footfall.arm_spacing, obj.footfall.hip_height = offsets
