"""The training loop, its optimiser and its work folder."""
