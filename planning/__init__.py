"""The discrete choices, made before an engine runs: routes, timing, steps and stances."""
