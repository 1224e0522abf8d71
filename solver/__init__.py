"""One whole-clip solve, on the rig's own proportions and volume, with a file for each kind of term."""
