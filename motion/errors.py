"""The exceptions that reach the animator."""


class FootfallError(Exception):
    """Something cannot be done. The message names the cause and the remedy."""


class Cancelled(Exception):
    """The animator stopped the work."""
