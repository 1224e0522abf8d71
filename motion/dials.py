"""Dials: numbers that direct a generated motion, and that may change from frame to frame."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dial:
    unset: float  # its value in a request that does not give it, at which it changes nothing
    default: float  # in the panel
    least: float
    most: float
    label: str
    description: str
    is_angle: bool = False


DIALS = {
    "life": Dial(0, 1, 0, 2, "Life", "0 is calm, with frozen holds. 1 is a performer's motion, and 2 is broad"),
    "style_amount": Dial(1, 1, 0, 2, "Amount", "0 is neutral, 1 is the style as it was captured, and 2 exaggerates it"),
    "style_mix": Dial(0, 0, 0, 1, "Mix", "The share of the second style"),
    "stride": Dial(1, 1, 0.5, 1.5, "Stride", "The length of the steps, against a natural one. The speed stays"),
    "bounce": Dial(1, 1, 0, 3, "Bounce", "How much the hips rise and fall with each step"),
    "arm_swing": Dial(1, 1, 0, 3, "Arm Swing", "How far the arms swing with each step"),
    "lean": Dial(0, 0, -0.5, 0.8, "Lean", "How far the body leans forward while it walks", is_angle=True),
}
