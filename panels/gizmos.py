"""The gizmos: Auto Pose's handles on the character, and the dots of its trails."""

from typing import Any

import bpy
from mathutils import Matrix

from ..motion.errors import FootfallError
from ..operators.base import active_rig, why_disabled
from ..properties.posing import HANDLE_ITEMS, LOOK
from . import onion_skin

LEFT, RIGHT, MIDDLE, PINNED = (0.25, 0.55, 1.0), (1.0, 0.35, 0.3), (1.0, 0.85, 0.2), (1.0, 1.0, 1.0)
LOOK_AHEAD = 0.5  # standard metres
PICKED_WITHIN = 7  # pixels


def handle_places(rig: bpy.types.Object) -> dict[str, Any]:
    """Where each handle is in the world. There are none on a rig that Auto Pose cannot work on."""
    from ..character import bone_map
    from ..character.space import as_shown
    from ..motion import quat
    from ..motion.targets import PARTS, joint_of

    try:
        figure = bone_map.analyse(rig).figure.without_fingers()
        space, frames = as_shown(rig, figure)
    except FootfallError:
        return {}
    if figure.body.is_animal:
        return {}
    poses, head = space.read(frames).poses, joint_of(figure.body, "HEAD")
    places = {part: poses.positions[0, joint_of(figure.body, part)] for part in PARTS}
    places[LOOK] = places["HEAD"] + LOOK_AHEAD * quat.rotate(poses.rotations[0, head], PARTS["HEAD"][1])
    return {part: space.to_world(place).tolist() for part, place in places.items()}


class _Group(bpy.types.GizmoGroup):
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT", "SHOW_MODAL_ALL"}


class FOOTFALL_GGT_handles(_Group):
    bl_label = "Auto Pose"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.scene.footfall.show_handles and not why_disabled(context)

    def setup(self, _context: bpy.types.Context) -> None:
        self.handles = {}
        for part, *_ in HANDLE_ITEMS:
            gizmo = self.gizmos.new("GIZMO_GT_move_3d")
            gizmo.draw_style, gizmo.draw_options = "RING_2D", {"ALIGN_VIEW", "FILL"}
            gizmo.scale_basis = 0.08 if part.startswith(("ELBOW", "KNEE", LOOK)) else 0.12
            gizmo.color_highlight, gizmo.alpha_highlight = PINNED, 0.9
            drag = gizmo.target_set_operator("footfall.drag_handle")
            drag.part = part
            self.handles[part] = gizmo, drag

    def draw_prepare(self, context: bpy.types.Context) -> None:
        if (rig := active_rig(context)) is None:
            return
        places = handle_places(rig)
        for part, (gizmo, drag) in self.handles.items():
            gizmo.hide = part not in places
            if part in places:
                gizmo.matrix_basis, drag.origin = Matrix.Translation(places[part]), places[part]
                is_pinned = part in rig.footfall.pinned
                gizmo.color = PINNED if is_pinned else {"_L": LEFT, "_R": RIGHT}.get(part[-2:], MIDDLE)
                gizmo.alpha = 0.9 if is_pinned else 0.6


class FOOTFALL_GT_trail_dots(bpy.types.Gizmo):
    """One gizmo for all of the dots. It stands for the one under the mouse."""

    def test_select(self, context: bpy.types.Context, location: tuple[int, int]) -> int:
        reach = PICKED_WITHIN * context.preferences.system.ui_scale
        if (found := onion_skin.dot_near(context, location, reach)) is None:
            return -1
        drag = self.group.drag
        drag.part, drag.frame, drag.origin = found
        return 0

    def draw(self, context: bpy.types.Context) -> None:
        from .drawing import draw_dots

        if self.is_highlight:
            draw_dots([self.group.drag.origin], (*PINNED, 1), 11)


class FOOTFALL_GGT_trails(_Group):
    bl_label = "Trails"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.scene.footfall.show_trails and not why_disabled(context)

    def setup(self, _context: bpy.types.Context) -> None:
        self.drag = self.gizmos.new(FOOTFALL_GT_trail_dots.__name__).target_set_operator("footfall.drag_trail")


CLASSES = (FOOTFALL_GGT_handles, FOOTFALL_GT_trail_dots, FOOTFALL_GGT_trails)
