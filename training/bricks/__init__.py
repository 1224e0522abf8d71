"""The BRICKS engine's networks and trainer."""
