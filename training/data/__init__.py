"""Read, clean, split and augment the motion that models learn from."""
