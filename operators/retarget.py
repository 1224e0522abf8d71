"""Retarget from an armature or from files."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, StringProperty

from ..jobs.job import Job
from ..keyframes.recipe import Recipe
from ..motion.errors import FootfallError
from ..properties.settings import RELATIVE, OutputProperties
from .arguments import OPTIONAL, PATH, delivery
from .base import JobOperator


class FOOTFALL_OT_retarget(JobOperator, OutputProperties):
    """Put the motion of another armature, or of a file, on this rig as a new action"""

    bl_idname = "footfall.retarget"
    bl_label = "Retarget"

    source: StringProperty(name="Source", description="The name of an animated armature", options=OPTIONAL)
    filepath: StringProperty(name="File", subtype="FILE_PATH", options=PATH)
    directory: StringProperty(subtype="DIR_PATH", options=PATH)
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=OPTIONAL)
    takes: StringProperty(
        name="Takes", description="A pattern, such as Walk*, for the takes or actions", options=OPTIONAL
    )
    origin: EnumProperty(
        name="Origin",
        items=[
            ("AUTO", "Automatic", "Source for authored clips, and Start for capture"),
            ("SOURCE", "Source", "Keep the clip's place about its origin, and its height"),
            ("START", "Start", "Start where the rig stands, on the floor"),
        ],
        options=OPTIONAL,
    )

    def job(self, context: bpy.types.Context, rig: bpy.types.Object) -> Job:
        from ..jobs import retarget

        folder = (
            Path(bpy.path.abspath(self.directory)) if self.directory else Path(bpy.path.abspath(self.filepath)).parent
        )
        origins: list[Any] = [folder / each.name for each in self.files if each.name]
        if self.filepath and not origins:
            origins = [Path(bpy.path.abspath(self.filepath))]
        if origins and self.source:
            raise FootfallError("Both a source armature and a file were given. Give one of them.")
        return retarget.retarget(
            rig,
            context.scene,
            origins or [self._armature(context)],
            Recipe(delivery=delivery(self, context), avoid=self.setting(context, "avoid")),
            self.takes,
            self.origin,
        )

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
    filter_glob: StringProperty(default="*.bvh;*.fbx;*.glb;*.gltf;*.vrm", options={"HIDDEN"})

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
