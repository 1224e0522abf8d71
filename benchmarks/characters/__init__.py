"""The same motion on other people's characters, animals and robots."""
