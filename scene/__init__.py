"""Blender data to plain data, and back."""
