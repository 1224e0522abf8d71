"""Footfall: generated motion for character rigs, baked to ordinary keyframes."""


def register() -> None:
    """Add Footfall's settings, operators and panels to Blender."""
    from . import operators, panels
    from .scene import ragdoll_settings, settings

    settings.register()
    ragdoll_settings.register()
    operators.register()
    panels.register()


def unregister() -> None:
    from . import operators, panels
    from .scene import ragdoll_settings, settings

    panels.unregister()
    operators.unregister()
    ragdoll_settings.unregister()
    settings.unregister()
