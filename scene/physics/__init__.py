"""What a simulation reads from the scene."""
