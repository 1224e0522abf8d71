"""Footfall in Blender's Object and Pose menus, and so in its search, and the shortcuts."""

from typing import Any

import bpy

GROUPS = (
    ("inbetween", "follow_path", "update", "clear"),
    ("retarget_files", "locomotion_set", "add_root_bone"),
    ("polish", "ragdoll", "fix_feet"),
    ("pin_pose", "soften_key", "suggest_timing", "edit_footprints"),
    ("add_path", "draw_path", "map_rig", "add_demo"),
)
MENUS = ("VIEW3D_MT_object", "VIEW3D_MT_pose")
JUMPS = (("Previous Key Pose", "LEFT_ARROW", False), ("Next Key Pose", "RIGHT_ARROW", True))  # with Alt

_shortcuts: list[tuple[Any, Any]] = []


class FOOTFALL_MT_menu(bpy.types.Menu):
    bl_label = "Footfall"

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        for group in GROUPS:
            for name in group:
                self.layout.operator(f"footfall.{name}")
            self.layout.separator()
        for label, _, is_next in JUMPS:
            self.layout.operator("footfall.jump_to_key_pose", text=label).next = is_next


def _entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.menu(FOOTFALL_MT_menu.__name__)


def register() -> None:
    for name in MENUS:
        getattr(bpy.types, name).append(_entry)
    if config := bpy.context.window_manager.keyconfigs.addon:
        keymap = config.keymaps.new(name="Frames")
        for _, key, is_next in JUMPS:
            item = keymap.keymap_items.new("footfall.jump_to_key_pose", key, "PRESS", alt=True, repeat=True)
            item.properties.next = is_next
            _shortcuts.append((keymap, item))


def unregister() -> None:
    while _shortcuts:
        keymap, item = _shortcuts.pop()
        keymap.keymap_items.remove(item)
    for name in MENUS:
        getattr(bpy.types, name).remove(_entry)
