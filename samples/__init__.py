"""The mannequin, the demo scene and contact sheets."""
