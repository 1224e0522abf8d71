"""The Retarget job, and its takes."""
