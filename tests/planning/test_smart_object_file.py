import json

import pytest

from footfall.motion.errors import FootfallError
from footfall.planning.reaching import smart_objects


@pytest.mark.parametrize("kind", smart_objects.SHIPPED)
def test_a_shipped_smart_object_is_read_back(tmp_path, kind):
    smart_objects.save(smart_objects.SHIPPED[kind], tmp_path / "first.json")
    smart_objects.save(smart_objects.load(tmp_path / "first.json"), tmp_path / "second.json")
    assert (tmp_path / "first.json").read_text() == (tmp_path / "second.json").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored.pop("socket"), 'it has no "socket"'),
        (lambda stored: stored.update(approach="any"), '"any" for "approach", which must be one of FIXED, EITHER'),
        (lambda stored: stored.update(name=None), 'it has null for "name"'),
        (lambda stored: stored.update(contacts=[]), '"contacts", which must be a list'),
        (lambda stored: stored["contacts"].append(3), "contact 4 must be a JSON object"),
        (lambda stored: stored["contacts"][1].update(part="KNEE"), 'contact 2 has "KNEE" for "part"'),
        (lambda stored: stored["contacts"][2].update(place=[0, 1]), 'contact 3 has .* for "place", .* three numbers'),
        (lambda stored: stored["contacts"][0].update(start=float("nan")), 'contact 1 has NaN for "start"'),
        (lambda stored: stored["contacts"][0].update(end=-1), 'contact 1 has "end" before "start"'),
        (lambda stored: stored["contacts"][0].update(rotation=[0, 0, 0, 0]), '"rotation", which must be a wxyz'),
        (lambda stored: stored["contacts"][0].update(tolerence=0), 'contact 1 has the field "tolerence"'),
    ],
)
def test_a_refusal_names_the_field(tmp_path, change, message):
    smart_objects.save(smart_objects.SHIPPED["SIT"], path := tmp_path / "sit.json")
    change(stored := json.loads(path.read_text()))
    path.write_text(json.dumps(stored))
    with pytest.raises(FootfallError, match=message):
        smart_objects.load(path)
