"""How lively a motion is, and how easily a classifier tells it from capture. Joints are those of `measures.JOINTS`."""

import numpy as np

from ...motion.arrays import Array, norm
from ...motion.skeleton import FPS

UPPER = slice(1, 6)  # head, elbows and wrists
BANDS = ((0, 1), (1, 3), (3, 8))  # Hz
WINDOW = FPS  # frames that the classifier sees at once
RIDGE = 0.05


def acceleration(joints: Array) -> float:
    """The mean second difference, over every other frame, of the upper body about the hips. Vigour is its ratio."""
    return float(norm(np.diff((joints[:, UPPER] - joints[:, :1])[::2], 2, axis=0)).mean())


def band_amplitudes(joints: Array) -> Array:
    """(BANDS, joints): the root mean square movement in each band, of the hips and of the others about the hips."""
    signal = np.concatenate([joints[:, :1], joints[:, 1:] - joints[:, :1]], 1)
    signal = signal - np.linspace(signal[0], signal[-1], len(signal))
    odd = np.concatenate([signal, -signal[-2:0:-1]])  # joins up with no kink, which would leak into every band
    power = (np.abs(np.fft.rfft(odd, axis=0) / len(odd)) ** 2).sum(-1) * 2
    hertz = np.fft.rfftfreq(len(odd), 1 / FPS)
    return np.sqrt([power[(hertz > low) & (hertz <= high)].sum(0) for low, high in BANDS])


def windows(joints: Array) -> Array:
    """A row of features for each second: each joint's speed, acceleration and movement in each band, as logarithms."""
    rows = []
    for start in range(0, len(joints) - WINDOW, WINDOW):
        second = joints[start : start + WINDOW + 1]
        rates = [norm(np.diff(second[::2], order, axis=0)).mean(0) for order in (1, 2)]
        rows.append(np.log(np.vstack([*rates, band_amplitudes(second)]).ravel() + 1e-4))
    return np.array(rows)


def accuracy(features: Array, labels: Array, performers: Array) -> float:
    """A logistic classifier's balanced accuracy, with each performer judged by a fit to the others. Chance is 0.5."""
    guesses = np.zeros(len(labels), bool)
    for performer in np.unique(performers):
        seen = performers != performer
        scaled = (features - features[seen].mean(0)) / (features[seen].std(0) + 1e-9)
        scaled = np.column_stack([scaled, np.ones(len(scaled))])
        guesses[~seen] = scaled[~seen] @ _logistic_weights(scaled[seen], labels[seen]) > 0
    return float(guesses[labels].mean() + (~guesses[~labels]).mean()) / 2


def _logistic_weights(features: Array, labels: Array) -> Array:
    """By Newton's method, with a ridge."""
    weights, ridge = np.zeros(features.shape[1]), RIDGE * len(labels) ** 0.5
    for _ in range(12):
        odds = (1 + np.tanh(features @ weights / 2)) / 2
        curvature = features.T * (odds * (1 - odds)) @ features + ridge * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, features.T @ (odds - labels) + ridge * weights)
    return weights
