"""Travel over the ground: its timing, its steering, and a gait as seen from it."""
