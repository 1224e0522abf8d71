"""A critically damped spring: the quickest way to a goal that never overshoots it."""

import numpy as np

from ..arrays import Array
from ..skeleton import FPS


def _rate(half_life: float) -> float:
    return 2 * np.log(2) / (half_life * FPS)


def settle(offset: Array, velocity: Array, half_life: float, frames: Array) -> tuple[Array, Array]:
    """An offset from the goal, and its change a frame, so many `frames` later. The half-life is in seconds."""
    rate = _rate(half_life)
    push, fade = velocity + rate * offset, np.exp(-rate * frames)
    return (offset + push * frames) * fade, (velocity - push * rate * frames) * fade


def follow(goals: Array, half_life: float) -> Array:
    """Where a spring is as it chases `goals`. It aims ahead by as much as it lags, and ends where they do."""
    lag, time = 2 / _rate(half_life), np.arange(len(goals))
    weights = (taps := np.arange(6 * round(lag) + 1)) * np.exp(-2 * taps / lag)
    seen = time[:, None] + round(lag) - taps
    ends = np.clip(seen, 0, len(goals) - 1)
    beyond = np.gradient(goals, axis=0)[ends] * (seen - ends)[..., None]
    chased = np.einsum("k,tk...->t...", weights / weights.sum(), goals[ends] + beyond)
    return chased + np.linspace(goals[0] - chased[0], goals[-1] - chased[-1], len(goals))
