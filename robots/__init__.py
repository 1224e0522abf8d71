"""Robots: their files, their anatomy, and the hinge angles that follow a figure's motion."""
