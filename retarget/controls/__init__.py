"""Find a rig's controls, evaluate them, and solve them for a clip."""
