"""Trainers of the models that follow a path."""
