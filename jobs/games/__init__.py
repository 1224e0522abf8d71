"""The jobs that make and export a game's clips."""
