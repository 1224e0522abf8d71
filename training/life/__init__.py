"""The life model's network, training examples and trainer."""
