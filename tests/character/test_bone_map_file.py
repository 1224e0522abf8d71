import json
from pathlib import Path

import pytest

from footfall.character.files import bone_map_file
from footfall.motion.errors import FootfallError

STORED = Path(__file__).parents[1] / "stored/bone_map_v1.json"


@pytest.mark.parametrize(("name", "value"), [("version", "1"), ("arm_spacing", None), ("hip_height", "n/a")])
def test_a_refusal_names_the_field_that_is_no_number(rig, tmp_path, name, value):
    (path := tmp_path / "map.json").write_text(json.dumps(json.loads(STORED.read_text()) | {name: value}))
    with pytest.raises(FootfallError, match=f'"{name}" must be a finite number, and is {json.dumps(value)}'):
        bone_map_file.load(rig, path)
