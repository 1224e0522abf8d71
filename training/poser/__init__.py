"""The poser's network and trainer."""
