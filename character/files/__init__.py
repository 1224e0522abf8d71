"""Characters, takes and bone maps in other files."""
