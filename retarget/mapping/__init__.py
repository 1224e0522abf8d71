"""Find which bone of a rig plays which role, and measure its proportions."""
