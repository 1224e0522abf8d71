"""Add, pick and remove proxies and smart objects."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..jobs.job import Outcome
from ..motion.errors import FootfallError
from ..properties.settings import HAND_ITEMS, PART_ITEMS, RELATIVE, SMART_ITEMS
from ..scene.lookup import find, named
from .arguments import OPTIONAL
from .base import RigOperator
from .paths import activate


class _Adding(RigOperator):
    def given(self, name: str, otherwise: Any) -> Any:
        return getattr(self, name) if self.properties.is_property_set(name) else otherwise

    def chosen_prop(self, context: bpy.types.Context) -> bpy.types.Object:
        prop = named(self.prop, "the mesh to use") if self.prop else context.scene.footfall.prop
        if prop is None:
            raise FootfallError("There is no prop. Choose the mesh that the character is to use.")
        context.view_layer.update()
        return prop


class FOOTFALL_OT_add_proxy(_Adding):
    """Add an object that says where a part of the body must be on this frame"""

    bl_idname = "footfall.add_proxy"
    bl_label = "Add Proxy"

    part: EnumProperty(name="Part", items=PART_ITEMS)
    frame: IntProperty(name="Frame", options=OPTIONAL)
    location: FloatVectorProperty(name="Location", description="In the world", subtype="TRANSLATION", options=OPTIONAL)
    tolerance: FloatProperty(name="Tolerance", subtype="DISTANCE", min=0, options=OPTIONAL)
    hold: IntProperty(name="Hold", description="For how many more frames it holds", min=0, options=OPTIONAL)
    rotation: FloatVectorProperty(name="Rotation", description="Of the part's bone", subtype="EULER", options=OPTIONAL)
    prop: StringProperty(name="Prop", description="The name of an object to parent it to", options=OPTIONAL)
    curve: StringProperty(name="Curve", description="The name of a curve to follow while it holds", options=OPTIONAL)
    select: BoolProperty(options=OPTIONAL)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        self.select = True
        return self.execute(context)

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        import numpy as np

        from ..scene import proxy_objects

        prop, location = self.prop and self.chosen_prop(context), self.given("location", None)
        frame = self.given("frame", context.scene.frame_current)
        curve = named(self.curve, "a curve") if self.curve else None
        if curve is not None and (curve.type != "CURVE" or self.part == "BODY" or self.hold < 2):
            raise FootfallError(
                "To follow a curve, a proxy needs a curve object, one part, and a hold of 2 frames or more."
            )
        obj = proxy_objects.add(rig, context.scene, self.part, frame, location and np.array(location))
        own = obj.footfall.proxy
        own.tolerance, own.hold, own.use_rotation = (
            self.tolerance,
            self.hold,
            self.properties.is_property_set("rotation"),
        )
        own.curve = curve
        obj.rotation_euler = self.given("rotation", obj.rotation_euler)
        if prop:
            proxy_objects.hang(obj, prop)
        if self.select:
            activate(context, obj)
        return _added(obj, context)


class FOOTFALL_OT_add_smart_object(_Adding):
    """Have the character do something with the prop, or with the partner"""

    bl_idname = "footfall.add_smart_object"
    bl_label = "Add Smart Object"

    kind: EnumProperty(name="Kind", items=SMART_ITEMS)
    prop: StringProperty(name="Prop", description="The name of a mesh", options=OPTIONAL)
    frame: IntProperty(name="Frame", options=OPTIONAL)
    hand: EnumProperty(name="Hand", items=HAND_ITEMS, options={"SKIP_SAVE"})
    partner: StringProperty(name="Partner", description="The name of another character's armature", options=OPTIONAL)

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..planning.reaching import smart_objects as behaviours
        from ..scene import beats

        if self.kind in behaviours.SHIPPED:
            return _attached(self, context, rig, behaviours.SHIPPED[self.kind])
        partner = named(self.partner, "the partner's armature") if self.partner else context.scene.footfall.partner
        prop = None if self.kind == "SHAKE_HANDS" else self.chosen_prop(context)
        frame = self.given("frame", context.scene.frame_current)
        return _added(beats.add_handling(rig, context.scene, self.kind, prop, frame, self.hand, partner), context)


class FOOTFALL_OT_add_gaze(_Adding):
    """Have the character look at an object for some frames"""

    bl_idname = "footfall.add_gaze"
    bl_label = "Add Gaze"

    target: StringProperty(
        name="Target", description="The name of an object, or of another character", options=OPTIONAL
    )
    frame_start: IntProperty(name="Start", options=OPTIONAL)
    frame_end: IntProperty(name="End", options=OPTIONAL)

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..scene import beats

        scene = context.scene
        if (
            target := named(self.target, "the object to look at") if self.target else scene.footfall.gaze_target
        ) is None:
            raise FootfallError("There is nothing to look at. Choose an object.")
        first = self.given("frame_start", scene.frame_current)
        return _added(
            beats.add_gaze(rig, scene, target, first, self.given("frame_end", first + 2 * scene.render.fps)), context
        )


class FOOTFALL_OT_add_action(_Adding):
    """Have the character go to the 3D cursor, play the clip from this frame, and go on"""

    bl_idname = "footfall.add_action"
    bl_label = "Add Clip"

    action: StringProperty(name="Clip", description="The name of an action", options=OPTIONAL)
    frame: IntProperty(name="Frame", options=OPTIONAL)
    location: FloatVectorProperty(name="Location", description="In the world", subtype="TRANSLATION", options=OPTIONAL)
    turn: FloatProperty(name="Turn", description="From the way that it faces", subtype="ANGLE", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        self.location = context.scene.cursor.location
        return self.execute(context)

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        import numpy as np

        from ..scene import beats

        if (action := find(bpy.data.actions, self.action) if self.action else context.scene.footfall.clip) is None:
            raise FootfallError(f'There is no action called "{self.action}". Choose the clip to play.')
        frame, location = self.given("frame", context.scene.frame_current), self.given("location", None)
        place = location and np.array(location)
        return _added(beats.add_action(rig, context.scene, action, frame, place, self.turn), context)


def _added(obj: bpy.types.Object, context: bpy.types.Context) -> Outcome:
    from ..scene import beats

    beats.sync_markers(context.scene)
    return Outcome(f'Added "{obj.name}" on frame {obj.footfall.proxy.frame}')


def _attached(operator: _Adding, context: bpy.types.Context, rig: bpy.types.Object, behaviour: Any) -> Outcome:
    from ..scene import smart_objects

    frame = operator.given("frame", context.scene.frame_current)
    socket = smart_objects.attach(rig, context.scene, operator.chosen_prop(context), behaviour, frame)
    return _added(socket, context)


class FOOTFALL_OT_load_smart_object(_Adding, ImportHelper):
    """Hang a saved set of proxies on the prop"""

    bl_idname = "footfall.load_smart_object"
    bl_label = "Load Smart Object"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="File", subtype="FILE_PATH", options=RELATIVE)
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})
    prop: StringProperty(name="Prop", description="The name of a mesh", options=OPTIONAL)
    frame: IntProperty(name="Frame", options=OPTIONAL)

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..planning.reaching import smart_objects as behaviours

        return _attached(self, context, rig, behaviours.load(Path(bpy.path.abspath(self.filepath))))


class FOOTFALL_OT_save_smart_object(_Adding, ExportHelper):
    """Save the proxies that are parented to the prop, for use on other meshes and rigs"""

    bl_idname = "footfall.save_smart_object"
    bl_label = "Save Smart Object"
    bl_options: set[Any] = set()

    filename_ext = ".json"
    filepath: StringProperty(name="File", subtype="FILE_PATH", options=RELATIVE)
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})
    prop: StringProperty(name="Prop", description="The name of a mesh", options=OPTIONAL)

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..planning.reaching import smart_objects as behaviours
        from ..scene import smart_objects

        path = Path(bpy.path.abspath(self.filepath))
        behaviours.save(smart_objects.describe(rig, context.scene, self.chosen_prop(context), path.stem), path)
        return Outcome(f"Saved {self.filepath}")


class FOOTFALL_OT_edit_proxy(RigOperator):
    bl_idname = "footfall.edit_proxy"
    bl_label = "Edit Proxy"
    bl_options = {"UNDO", "INTERNAL"}

    name: StringProperty(description="The name of a proxy or a socket")
    action: EnumProperty(
        items=[
            ("SELECT", "Select", "Select it, to move it"),
            ("REMOVE", "Remove", "Delete it"),
            ("KEEP", "Keep It Here", "Forget the deleted prop"),
            ("CARRY", "Carry the Prop", "Make the prop follow this hand afterwards. Generate the motion first"),
        ]
    )

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        return properties.bl_rna.properties["action"].enum_items[properties.action].description

    def act(self, context: bpy.types.Context, rig: bpy.types.Object) -> Outcome:
        from ..scene import beats, proxy_objects

        obj = named(self.name, "a proxy")
        if obj != rig and rig not in (obj.footfall.proxy.rig, obj.footfall.proxy.partner):
            raise FootfallError(f'"{obj.name}" is not a proxy of "{rig.name}". Choose one that is.')
        if self.action == "REMOVE":
            activate(context, rig)
            proxy_objects.remove(obj)
            beats.sync_markers(context.scene)
        elif self.action == "CARRY":
            proxy_objects.carry(obj, context.scene)
        elif self.action == "KEEP":
            proxy_objects.keep_here(obj)
        else:
            activate(context, obj)
        return Outcome(f'{self.action.title()}: "{self.name}"')


CLASSES = (
    FOOTFALL_OT_add_proxy,
    FOOTFALL_OT_add_smart_object,
    FOOTFALL_OT_add_gaze,
    FOOTFALL_OT_add_action,
    FOOTFALL_OT_load_smart_object,
    FOOTFALL_OT_save_smart_object,
    FOOTFALL_OT_edit_proxy,
)
