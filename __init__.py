"""Footfall: generated motion for character rigs, baked to ordinary keyframes."""


def register() -> None:
    """Add Footfall's settings, operators and panels to Blender."""
    from . import operators, panels
    from .properties import polish, ragdoll, settings

    settings.register()
    ragdoll.register()
    polish.register()
    operators.register()
    panels.register()


def unregister() -> None:
    from . import operators, panels
    from .properties import polish, ragdoll, settings

    panels.unregister()
    operators.unregister()
    polish.unregister()
    ragdoll.unregister()
    settings.unregister()
