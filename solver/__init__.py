"""Clean-up shared by every engine. It runs on the rig's own proportions."""
