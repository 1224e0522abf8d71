"""Bones whose channels are worked out after the body's, from its motion."""
