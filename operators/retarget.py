"""Retarget from an armature or from files."""

import math
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, StringProperty

from ..jobs.job import Job
from ..keyframes.recipe import Recipe
from ..motion.errors import FootfallError
from ..properties.settings import ORIGIN_ITEMS, RELATIVE, OutputProperties
from .arguments import OPTIONAL, PATH, RangeArguments, delivery
from .base import JobOperator


class FOOTFALL_OT_retarget(JobOperator, RangeArguments, OutputProperties):
    """Put the motion of another armature, or of a file, on this rig as a new action"""

    bl_idname = "footfall.retarget"
    bl_label = "Retarget"

    source: StringProperty(name="Source", description="The name of an animated armature", options=OPTIONAL)
    filepath: StringProperty(name="File", subtype="FILE_PATH", options=PATH)
    directory: StringProperty(subtype="DIR_PATH", options=PATH)
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=OPTIONAL)
    takes: StringProperty(name="Takes", description="A pattern, such as Walk*", options=OPTIONAL)
    origin: EnumProperty(name="Origin", items=ORIGIN_ITEMS, options=OPTIONAL)
    mirror: BoolProperty(name="Mirror", options=OPTIONAL)
    name: StringProperty(name="Name", description="Of the new action, if there is only one", options=OPTIONAL)

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..jobs.retargeting import retarget

        folder = (
            Path(bpy.path.abspath(self.directory)) if self.directory else Path(bpy.path.abspath(self.filepath)).parent
        )
        origins: list[Any] = [folder / each.name for each in self.files if each.name]
        if self.filepath and not origins:
            origins = [Path(bpy.path.abspath(self.filepath))]
        if origins and self.source:
            raise FootfallError("Both a source armature and a file were given. Give one of them.")
        settings, given = context.scene.footfall, self.properties.is_property_set
        start, end = (settings.trim_start, settings.trim_end) if settings.trim else (-math.inf, math.inf)
        options = retarget.Options(
            self.setting(context, "takes"),
            self.setting(context, "origin"),
            self.setting(context, "mirror"),
            (self.frame_start if given("frame_start") else start, self.frame_end if given("frame_end") else end),
            settings.source_root and not given("root_motion"),
        )
        recipe = Recipe(
            delivery=delivery(self, context), avoid=self.setting(context, "avoid"), name=self.properties.name
        )
        return retarget.retarget(rig, context.scene, origins or [self._armature(context)], recipe, options)

    def _armature(self, context: bpy.types.Context) -> bpy.types.Object:
        source = bpy.data.objects.get(self.source) if self.source else context.scene.footfall.source
        if source is None or source.type != "ARMATURE":
            problem = f'There is no armature called "{self.source}"' if self.source else "There is no source"
            raise FootfallError(f"{problem}. Choose an animated armature, or a BVH, FBX or glTF file.")
        return source


class FOOTFALL_OT_retarget_files(bpy.types.Operator):
    """Choose BVH, FBX or glTF files, and put each on this rig as a new action"""

    bl_idname = "footfall.retarget_files"
    bl_label = "Retarget Files"
    bl_options = {"INTERNAL"}

    directory: StringProperty(subtype="DIR_PATH", options=RELATIVE)
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=OPTIONAL)
    filter_glob: StringProperty(default="*.bvh;*.fbx;*.glb;*.gltf;*.vrm;*.vrma", options={"HIDDEN"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return FOOTFALL_OT_retarget.poll(context)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, _context: bpy.types.Context) -> set[Any]:
        chosen = [{"name": each.name} for each in self.files if each.name]
        try:
            bpy.ops.footfall.retarget("INVOKE_DEFAULT", True, directory=self.directory, files=chosen)
        except RuntimeError as error:
            self.report({"ERROR"}, str(error).removeprefix("Error: "))
        return {"FINISHED"}


CLASSES = (FOOTFALL_OT_retarget, FOOTFALL_OT_retarget_files)
