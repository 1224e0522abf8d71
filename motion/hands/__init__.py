"""Fingers at rest, and on props."""
