"""Mass, flight and balance."""
