"""Random walks with turns, starts and stops have no step that stands out."""

import numpy as np
import pytest

from footfall import pipeline
from footfall.motion.arrays import norm
from footfall.motion.body import HUMAN
from footfall.motion.request import Request
from footfall.motion.travel.random_paths import wander
from footfall.retarget.transfer import MODEL_FIGURE


@pytest.mark.parametrize("seed", range(6))
def test_no_stop_is_a_lunge_and_no_knee_snaps_as_it_lands(seed):
    path = wander(np.random.default_rng([9, seed]), 450, (0.7, 1.7))
    made = pipeline.generate(
        MODEL_FIGURE, Request.along(path, seed=seed, engine="DIRECT", dials={"life": np.ones(450)})
    )
    assert made.clip.root[path.speeds < 1, 2].min() > 0.81
    jolts = norm(np.diff(made.clip.poses.positions, 2, axis=0))
    landings = [each for each in made.footprints if 5 < each.start < 440]
    assert (
        max(jolts[each.start - 3 : each.start + 2, HUMAN.legs[each.foot].joints[1]].max() for each in landings) < 0.06
    )
