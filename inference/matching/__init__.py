"""Motion matching over a library of clips, and its learned form."""
