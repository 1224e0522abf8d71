"""The add-on's preferences: model packs, the Python that trains, and the device."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, StringProperty

from ..inference.runtime import devices, packs
from ..motion.errors import FootfallError

ADD_ON = str(__package__).rpartition(".")[0]
RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"}  # a path may start with //


class FootfallPack(bpy.types.PropertyGroup):
    folder: StringProperty(name="Pack", subtype="DIR_PATH", options=RELATIVE)


class FootfallPreferences(bpy.types.AddonPreferences):
    bl_idname = ADD_ON

    packs: CollectionProperty(type=FootfallPack)
    python: StringProperty(
        name="Training Python",
        description="A Python program that has torch installed",
        subtype="FILE_PATH",
        options=RELATIVE,
    )
    device: EnumProperty(
        name="Device",
        items=[("CPU", "CPU", "", 0), ("CUDA", "NVIDIA GPU", "For DIRECT and BRICKS. It needs Footfall's GPU zip", 1)],
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "device")
        problem = device_problem(self.device)
        for line in problem.split(". ") if problem else filter(None, [device_line()]):
            self.layout.label(text=line, icon="ERROR" if problem else "INFO")
        self.layout.prop(self, "python")
        for number, pack in enumerate(self.packs):
            row = self.layout.row(align=True)
            row.prop(pack, "folder")
            row.operator("footfall.forget_pack", text="", icon="X").number = number
            if pack.folder:
                self.layout.label(text=described(pack.folder)[0], translate=False)
        self.layout.operator("footfall.add_pack", icon="ADD")


def current() -> Any:
    """None where Footfall was registered by a script, and not enabled as an add-on."""
    entry = bpy.context.preferences.addons.get(ADD_ON)
    return entry and entry.preferences


def use_device() -> None:
    if preferences := current():
        devices.choose(preferences.device)


def device_problem(device: str) -> str:
    try:
        devices.providers(device)
    except FootfallError as error:
        return str(error)
    return ""


def device_line() -> str:
    """Empty until something has been generated."""
    return f"Running on the {'GPU' if devices.in_use == devices.CUDA else 'CPU'}" if devices.in_use else ""


def described(folder: str) -> tuple[str, bool]:
    """A line about a listed pack, and whether it can be used."""
    path = Path(bpy.path.abspath(folder))
    try:
        return f"{path.name} ({packs.manifest(path)['engine']})", True
    except FootfallError as error:
        return str(error), False


def remember(folder: Path) -> None:
    preferences = current()
    if preferences and folder not in (Path(bpy.path.abspath(each.folder)) for each in preferences.packs):
        preferences.packs.add().folder = str(folder)
        bpy.context.preferences.is_dirty = True


CLASSES = (FootfallPack, FootfallPreferences)
