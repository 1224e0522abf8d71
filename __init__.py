"""Footfall: generated motion for character rigs, baked to ordinary keyframes."""


def register() -> None:
    """Add Footfall's settings, operators and panels to Blender."""
    from . import operators, panels
    from .scene import settings

    settings.register()
    operators.register()
    panels.register()


def unregister() -> None:
    from . import operators, panels
    from .scene import settings

    panels.unregister()
    operators.unregister()
    settings.unregister()
