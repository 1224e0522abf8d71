"""Flight and balance: the shift and turn of the whole body, on each frame, that give a motion weight."""
