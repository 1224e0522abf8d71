"""Bake again only where the animator has changed something."""
