"""The MANN engine: experts that a gate blends, frame by frame, for people and for animals."""
