"""Styles: a looping example of a gait, played along the path, gives key poses for an engine to join."""
