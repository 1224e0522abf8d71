"""The measures of liveliness, against signals whose answers are known."""

import numpy as np
import pytest

from footfall.benchmarks.capture import naturalness


@pytest.mark.parametrize(("hertz", "band"), [(0.5, 0), (2, 1), (5, 2)])
def test_a_wave_falls_in_its_band_at_its_size(hertz, band):
    joints = np.zeros((181, 10, 3))
    joints[:, 4, 0] = 0.1 * np.sin(2 * np.pi * hertz * np.arange(181) / 30)
    joints += np.arange(181)[:, None, None] * [0, 0.04, 0]
    expected = np.zeros((3, 10))
    expected[band, 4] = 0.1 / 2**0.5
    assert np.allclose(naturalness.band_amplitudes(joints), expected, atol=1e-6)


@pytest.mark.parametrize(("apart", "expected"), [(0, 0.5), (2, 0.84), (8, 1.0)])
def test_the_classifier_is_as_right_as_two_gaussians_allow(apart, expected):
    random, labels = np.random.default_rng(0), np.arange(3000) % 2 == 0
    features = random.normal(size=(3000, 6))
    features[:, 2] += apart * labels
    assert naturalness.accuracy(features, labels, np.arange(3000) // 600) == pytest.approx(expected, abs=0.03)
