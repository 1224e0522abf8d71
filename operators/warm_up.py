"""Load the default models while the animator looks at the sidebar, so that the first click need not wait for them."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache


@cache
def start() -> None:
    """Once. Whatever goes wrong is dropped here, as the click meets it again and reports it."""
    pool = ThreadPoolExecutor(1)
    pool.submit(_generate_a_hold)
    pool.shutdown(wait=False)


def _generate_a_hold() -> None:
    import numpy as np

    from .. import pipeline
    from ..motion import stances
    from ..motion.request import Keys, Request
    from ..retarget.transfer import MODEL_FIGURE

    keys = Keys.whole_poses(np.array([0, 30]), stances.pose([stances.stand()] * 2))
    pipeline.generate(MODEL_FIGURE, Request.between(keys))
