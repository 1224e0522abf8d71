"""For games: make a locomotion set, export it, and give a rig a root bone."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ..jobs.job import Job, Outcome
from ..keyframes.recipe import OutputSettings, Recipe
from ..motion.dials import DIALS
from ..motion.request import OWN_STYLE
from ..properties.settings import ROOT_ITEMS, STYLE_ITEMS, DialProperties
from ..scene.lookup import reference
from .arguments import OPTIONAL, PATH
from .base import JobOperator, RigOperator


class FOOTFALL_OT_locomotion_set(JobOperator, DialProperties):
    """Make an idle, walks and runs in eight directions, starts, stops and turns, as new actions that blend and join"""

    bl_idname = "footfall.locomotion_set"
    bl_label = "Locomotion Set"

    walk_speed: FloatProperty(name="Walk", description="In metres a second", options=OPTIONAL)
    run_speed: FloatProperty(name="Run", description="In metres a second", options=OPTIONAL)
    style: EnumProperty(name="Style", items=STYLE_ITEMS, options=OPTIONAL)
    style_action: StringProperty(name="Action", description="The name of one to take the style from", options=OPTIONAL)
    root_motion: EnumProperty(name="Root Motion", items=ROOT_ITEMS, options=OPTIONAL)
    prefix: StringProperty(name="Prefix", options=OPTIONAL)
    seed: IntProperty(name="Seed", min=0, options=OPTIONAL)
    key_tolerance: FloatProperty(name="Tolerance (m)", min=0, max=1, options=OPTIONAL)
    avoid: BoolProperty(name="Avoid Collisions", options=OPTIONAL)

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..jobs.games import locomotion_set

        settings, given = context.scene.footfall, self.properties.is_property_set
        root_motion = self.root_motion if given("root_motion") else settings.set_root_motion
        recipe = Recipe(
            delivery=OutputSettings(key_tolerance=self.setting(context, "key_tolerance"), root_motion=root_motion),
            style_action=self.style_action or reference(settings.style_action),
            dials={name: round(self.setting(context, name), 5) for name in DIALS},
            **{name: self.setting(context, name) for name in ("style", "second_style", "seed", "avoid")},
        )
        recipe = replace(recipe, style=OWN_STYLE) if self.style_action and not given("style") else recipe
        speeds = {
            gait: self.setting(context, name) if given(name) or not settings.usual_speeds else None
            for gait, name in (("Walk", "walk_speed"), ("Run", "run_speed"))
        }
        return locomotion_set.locomotion_set(rig, context.scene, recipe, speeds, self.setting(context, "prefix"))


class FOOTFALL_OT_export_set(RigOperator):
    """Write the character and its locomotion set as glTF or FBX"""

    bl_idname = "footfall.export_set"
    bl_label = "Export Set"
    bl_options = {"REGISTER"}

    filepath: StringProperty(name="File", description="A .glb, .gltf or .fbx", subtype="FILE_PATH", options=PATH)
    takes: StringProperty(
        name="Actions",
        description="A pattern, such as *, for other actions of this rig to write in place of the set",
        options={"SKIP_SAVE"},
    )
    suffix: StringProperty(default=".glb", description="For a file that is named without one", options=OPTIONAL)
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default="*.glb;*.gltf;*.fbx", options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        self.filepath = self.filepath or f"{Path(bpy.data.filepath).stem or 'Locomotion'}{self.suffix}"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """The file browser warns of an existing file only by the name that it shows."""
        if lacks_suffix := bool(Path(self.filepath).name and not Path(self.filepath).suffix):
            self.filepath += self.suffix
        return lacks_suffix

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..jobs.games import export_set

        return export_set.export(rig, context.scene, Path(bpy.path.abspath(self.filepath)), self.takes)


class FOOTFALL_OT_add_root_bone(RigOperator):
    """Add a bone on the floor that carries the whole rig, for root motion. Its animation stays as it is"""

    bl_idname = "footfall.add_root_bone"
    bl_label = "Add Root Bone"

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..jobs.games import root_bone

        return root_bone.add(rig, context)


CLASSES = (FOOTFALL_OT_locomotion_set, FOOTFALL_OT_export_set, FOOTFALL_OT_add_root_bone)
