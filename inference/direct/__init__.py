"""The DIRECT engine: a step planner, and one network that fills in the body."""
