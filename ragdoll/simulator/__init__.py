"""The body and its colliders in MuJoCo."""
