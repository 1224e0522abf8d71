"""Map a rig, correct its map, and save or load the map as a preset."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..jobs.job import Outcome
from ..motion.errors import FootfallError
from ..properties.settings import RELATIVE
from .base import RigOperator


class FOOTFALL_OT_map_rig(RigOperator):
    """Work out afresh which bone plays which role"""

    bl_idname = "footfall.map_rig"
    bl_label = "Map Rig"

    def act(self, _context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..character import bone_map

        found = bone_map.analyse(rig, afresh=True)
        bone_map.store(rig, found, picked=False)
        legs = "four" if found.mapping.is_animal else "two"
        doubts = ["Some of its bones are in doubt. Check those that are red, and press Accept Map"]
        return Outcome(f'Found the body of "{rig.name}", on {legs} legs', doubts * bool(found.mapping.doubts))


class FOOTFALL_OT_accept_map(RigOperator):
    """Confirm that the bones marked as doubtful are right"""

    bl_idname = "footfall.accept_map"
    bl_label = "Accept Map"

    def act(self, _context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..character import bone_map

        bone_map.store(rig, bone_map.analyse(rig))
        for role in (each for each in rig.footfall.roles if each.doubt):
            role.doubt, role.picked, role.number = False, True, rig.data.bones.find(role.bone)
        return Outcome(f'Accepted the bone map of "{rig.name}"')


class FOOTFALL_OT_map_by_hand(RigOperator):
    """List the roles with no bones, to fill in yourself"""

    bl_idname = "footfall.map_by_hand"
    bl_label = "Map by Hand"

    four_legs: BoolProperty(name="Four Legs", options={"SKIP_SAVE"})

    def act(self, _context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..character import bone_map

        bone_map.store(rig, None, picked=False, is_animal=self.four_legs)
        return Outcome(
            "Pick at least the hips, upper arms, forearms, thighs and shins" + ", hands and feet" * self.four_legs
        )


class FOOTFALL_OT_pick_bone(RigOperator):
    """Give this role to the active bone"""

    bl_idname = "footfall.pick_bone"
    bl_label = "Use Active Bone"

    role: StringProperty(options={"HIDDEN"})

    def act(self, _context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        if self.role not in rig.footfall.roles:
            raise FootfallError(f'"{rig.name}" has no role called "{self.role}". Press Map Rig first.')
        if rig.data.bones.active is None:
            raise FootfallError("No bone is active. Click one in Pose Mode.")
        rig.footfall.roles[self.role].bone = rig.data.bones.active.name
        return Outcome(f'{self.role} is now "{rig.data.bones.active.name}"')


class FOOTFALL_OT_save_mapping(RigOperator, ExportHelper):
    """Save this rig's bone map and offsets as a preset file"""

    bl_idname = "footfall.save_mapping"
    bl_label = "Save Bone Map"
    bl_options: set[Any] = set()

    filename_ext = ".json"
    filepath: StringProperty(name="File", subtype="FILE_PATH", options=RELATIVE)
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def act(self, _context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..character.files import bone_map_file

        bone_map_file.save(rig, Path(bpy.path.abspath(self.filepath)))
        return Outcome(f"Saved {self.filepath}")


class FOOTFALL_OT_load_mapping(RigOperator, ImportHelper):
    """Use the bone map and offsets of a preset file"""

    bl_idname = "footfall.load_mapping"
    bl_label = "Load Bone Map"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="File", subtype="FILE_PATH", options=RELATIVE)
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def act(self, _context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..character.files import bone_map_file

        bone_map_file.load(rig, Path(bpy.path.abspath(self.filepath)))
        return Outcome(f"Loaded {self.filepath}")


class FOOTFALL_OT_fit_body(RigOperator):
    """Fit the character's volume to its skin, show it, and list its parts. Generating fits it by itself"""

    bl_idname = "footfall.fit_body"
    bl_label = "Edit Volume"

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..character import bone_map, skin

        bone_map.store(rig, mapped := bone_map.analyse(rig))
        count, context.scene.footfall.show_body = skin.list_parts(rig, mapped), True
        source = "its skin" if skin.fitted(rig, mapped).shapes else "its proportions, as it has no skin"
        return Outcome(f'"{rig.name}" has {count} parts, from {source}')


CLASSES = (
    FOOTFALL_OT_fit_body,
    FOOTFALL_OT_map_rig,
    FOOTFALL_OT_accept_map,
    FOOTFALL_OT_map_by_hand,
    FOOTFALL_OT_pick_bone,
    FOOTFALL_OT_save_mapping,
    FOOTFALL_OT_load_mapping,
)
