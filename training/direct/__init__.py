"""The DIRECT engine's networks and trainer."""
