"""Where to stand, and how, to meet proxies and to handle things."""
