"""An armature and its skin to plain data, and a clip back to its channels."""
