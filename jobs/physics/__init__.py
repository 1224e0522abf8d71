"""The Ragdoll and Polish jobs."""
