"""What Follow Path reads from the scene."""
