"""One file for each kind of constraint that the solver meets."""
