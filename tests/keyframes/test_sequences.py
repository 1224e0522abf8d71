"""The promises hold through random sequences of operators and edits.

FOOTFALL_SEQUENCES sets how many to run, and FOOTFALL_FIRST_SEQUENCE the first seed. A failure lists its steps.
"""

import os

import numpy as np
import pytest
from sequences import Sequence, make_template

from footfall.motion import bvh

FIRST, COUNT = int(os.environ.get("FOOTFALL_FIRST_SEQUENCE", 0)), int(os.environ.get("FOOTFALL_SEQUENCES", 80))

ONCE_FAILED = [] if "FOOTFALL_SEQUENCES" in os.environ else [308, 317, 394, 416, 551, 689, 700, 953]


@pytest.fixture(scope="module")
def files(_registered, walk_file, tmp_path_factory):
    folder, walk = tmp_path_factory.mktemp("sequences"), bvh.read(walk_file)
    make_template(folder / "template.blend")
    bvh.write(bvh.Bvh(walk.clip[np.arange(21)], 30.0, walk.tips), folder / "clip.bvh")
    return folder / "template.blend", folder / "clip.bvh"


@pytest.mark.parametrize("seed", [*range(FIRST, FIRST + COUNT), *ONCE_FAILED])
def test_the_promises_hold(files, seed):
    sequence = Sequence(seed, *files)
    try:
        sequence.run()
    except Exception as error:
        raise AssertionError("\n".join([*sequence.log, str(error)[-1500:]])) from error
