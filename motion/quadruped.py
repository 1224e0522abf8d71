"""The skeleton that the model of animals is trained on. It stands as a large dog does."""

import numpy as np

from . import quat
from .arrays import X, interpolate, norm, smooth
from .body import BALL, Body, quadruped, symmetric
from .path import Path, heading_of, turned

_TRUNK = [
    ("hips", "", (0, 0, 0)),
    ("spine", "hips", (0, -0.2, -0.01)),
    ("spine1", "spine", (0, -0.21, -0.02)),
    ("chest", "spine1", (0, -0.21, 0)),
    ("neck", "chest", (0, -0.21, 0.07)),
    ("head", "neck", (0, -0.18, 0.17)),
    ("tail", "hips", (0, 0.09, -0.03)),
    ("tail1", "tail", (0, 0.13, -0.06)),
    ("tail2", "tail1", (0, 0.13, -0.08)),
]
_LEFT_SIDE = [
    ("thigh", "hips", (0.12, 0, 0)),
    ("shin", "thigh", (0, -0.06, -0.375)),
    ("hock", "shin", (0, 0.2, -0.24)),
    ("foot", "hock", (0, -0.045, -0.15)),
    ("clavicle", "chest", (0.07, -0.1, 0.14)),
    ("upper_arm", "clavicle", (0.05, -0.06, -0.155)),
    ("forearm", "upper_arm", (0, 0.11, -0.29)),
    ("wrist", "forearm", (0, -0.06, -0.33)),
    ("hand", "wrist", (0, -0.02, -0.1)),
]
PAW_HEIGHT = 0.06
HIP_HEIGHT = 0.825
BACK = 0.78  # from the hips to the shoulders


def _animal() -> Body:
    soles = np.array([[0, 0, -PAW_HEIGHT], [0, -BALL, -PAW_HEIGHT]])
    return quadruped(symmetric(_TRUNK, _LEFT_SIDE), [soles] * 4, [X, X, -X, -X])


ANIMAL = _animal()


def led(path: Path, back: float = BACK) -> Path:
    """The path, turned so that the shoulders keep to it as well as the hips."""
    steps = np.gradient(path.points, axis=0)
    along = np.cumsum(norm(steps) + 1e-9)
    beyond = np.maximum(along + back - along[-1], 0)[:, None] * turned(np.array([0.0, -1.0]), path.headings[-1])
    chord = interpolate(along, path.points, along + back) + beyond - path.points
    onward = np.cos(heading_of(steps) - path.headings) > 0.9
    moving = np.flatnonzero(onward & (norm(steps) > 1e-3))
    if not len(moving):
        return path
    turn = quat.wrap(heading_of(chord) - path.headings).clip(-0.9, 0.9) * (
        np.cos(heading_of(chord) - path.headings) > 0
    )
    turn = np.where(norm(steps) > 1e-3, turn * onward, np.interp(np.arange(len(path)), moving, turn[moving]))
    return Path(path.points, path.headings + smooth(turn, 4.0), path.heights)
