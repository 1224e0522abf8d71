"""Generated motion beside that of performers whom no model saw."""
