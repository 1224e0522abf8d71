"""Random paths with turns, starts and stops, on which the balance policy is trained and measured."""

import numpy as np

from ..arrays import smooth
from ..path import Path, turned
from ..skeleton import FPS


def wander(
    random: np.random.Generator, frames: int, speeds: tuple[float, float], turning: float = 1.0, sidling: bool = False
) -> Path:
    """It starts at rest, and stops at least once. With `sidling`, some paths are walked backwards or sideways."""
    pace, turn = np.zeros(frames), np.zeros(frames)
    frame = int(random.integers(15, 40))
    while frame < frames:
        span = slice(frame, frame := frame + int(random.integers(45, 120)))
        pace[span] = random.uniform(*speeds)
        turn[span] = random.uniform(-1.3, 1.3) * turning * (random.random() < 0.65) / max(pace[span.start] / 1.5, 1)
    for stop in random.integers(frames // 4, frames * 7 // 8, random.integers(1, 3)):
        waiting = slice(stop, stop + int(random.integers(40, 80)))
        pace[waiting] = 0
        turn[waiting] *= random.random() < 0.3
    facing = random.choice([np.pi, np.pi / 2, -np.pi / 2]) if sidling and random.random() < 0.12 else 0.0
    pace = smooth(pace * (0.5 if facing else 1.0), 6.0 + 1.5 * speeds[1])
    course = np.cumsum(smooth(turn, 6.0)) / FPS
    points = np.cumsum(turned(np.array([0.0, -1.0]), course) * pace[:, None], 0) / FPS
    return Path(points, course + facing, np.zeros(frames))
