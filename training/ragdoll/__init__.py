"""Trainers of the ragdoll's policy and get-ups."""
