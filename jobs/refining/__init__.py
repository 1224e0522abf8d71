"""The jobs that work on keys or motion that a rig already has."""
