"""Links to the manual, which the zip holds as web pages: in each panel's header, and in Blender's right-click menu."""

from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent.parent / "manual" / "docs"
# The page for each operator or property whose name starts with one of these. The first that fits is taken.
TOPICS = {
    "inbetweening": ("inbetween", "suggest_timing"),
    "paths": ("follow_path", "add_path", "draw_path", "leave_path", "be_here", "drive", "facing", "ground", "engine"),
    "styles": ("key_style", "style", "second_style"),
    "performance": ("life", "stride", "bounce", "arm_swing", "lean"),
    "keys": ("clear", "pin_pose"),
    "refining": ("update", "live", "take", "keep_take", "edit_footprints", "soften_key", "fix_feet"),
    "posing": ("auto_pose", "show_handles", "unpin_handles"),
    "proxies": ("add_proxy", "edit_proxy"),
    "beats": ("add_smart_object", "add_gaze", "add_action", "obstacles"),
    "retargeting": ("retarget", "source", "mirror", "origin"),
    "games": ("locomotion_set", "export_set", "add_root_bone"),
    "physics": ("polish",),
    "ragdoll": ("ragdoll",),
    "robots": ("import_robot", "export_robot"),
    "output": ("output", "parts", "key_tolerance", "step", "root_", "loop"),
    "body": ("avoid", "fit_body"),
    "rigs": ("map_", "accept_map", "pick_bone", "save_mapping", "load_mapping"),
    "training": ("train",),
    "tutorial": ("",),
}


def button(layout: Any, page: str) -> None:
    if (path := FOLDER / f"{page}.html").exists():  # a checkout has only the sources
        layout.operator("wm.url_open", text="", icon="QUESTION", emboss=False).url = path.as_uri()


def links() -> tuple[str, list[tuple[str, str]]]:
    """As `bpy.utils.register_manual_map` wants them."""
    return f"{FOLDER.as_uri()}/", [
        (f"{owner}.{name}*", f"{page}.html")
        for page, names in TOPICS.items()
        for name in names
        for owner in ("bpy.ops.footfall", "bpy.types.footfall*")
    ]
