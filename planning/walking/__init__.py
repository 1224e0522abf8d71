"""Routes, their timing, and the steps along them."""
