"""The exceptions that reach the animator."""


class FootfallError(Exception):
    """Something cannot be done. The message names the cause and the remedy."""


class Cancelled(Exception):
    """The animator stopped the work."""


class TooFast(FootfallError):
    """Two key poses are too far apart for their time. It is raised in model frames, and reworded in the scene's."""

    def __init__(self, first: float, last: float, metres: float, needed: float) -> None:
        super().__init__(
            f"The key poses on frames {first:.0f} and {last:.0f} are {metres:.0f} m apart, scaled to a person, and "
            f"no one can run that in the time. Give them {needed:.0f} frames or more, or move them nearer."
        )
        self.first, self.last, self.metres, self.needed = first, last, metres, needed
