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


class NoWay(FootfallError):
    """An obstacle leaves no way between two frames, or only one that takes `needed` frames."""

    def __init__(self, first: float, last: float, obstacle: str, needed: float | None = None, beat: str = "") -> None:
        self.first, self.last, self.obstacle, self.needed = first, last, obstacle, needed
        walk = f"The walk from frame {first:.0f} to " + f'"{beat}" on ' * bool(beat) + f"frame {last:.0f}"
        super().__init__(
            f'{walk} has no way past "{obstacle}". Make room, take that out of the set, or turn off Avoid Collisions.'
            if needed is None
            else f'{walk} has too little time to go round "{obstacle}". Give it {needed:.0f} frames.'
        )
