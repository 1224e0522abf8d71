"""The poser, which gives a natural whole pose for any set of targets."""
