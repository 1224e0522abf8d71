"""Put a job's result into the file, whole or not at all."""
