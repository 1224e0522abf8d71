"""Understanding a rig, and carrying motion between it and the model skeleton."""
