"""A simulated body that follows a motion, keeps its balance, falls and gets up."""
