import shutil

import numpy as np
import pytest

from footfall.cli.main import main
from footfall.inference.runtime import packs
from footfall.ragdoll.policy import OBSERVATIONS

torch = pytest.importorskip("torch", reason="needs the train extra")

from footfall.training.pack import export
from footfall.training.ragdoll import train

SHIPPED = packs.SHIPPED / "ragdoll"


@pytest.fixture
def arguments(walk_file, tmp_path):
    (folder := tmp_path / "clips").mkdir()
    shutil.copy(walk_file, folder)
    return ["train", "ragdoll", str(folder), "--out", str(tmp_path / "pack"), "--minutes", "0.02"]


def test_weights_read_back_by_name_give_what_the_shipped_policy_gives():
    weights = export.read_weights(SHIPPED, "ragdoll")
    net = train.build(weights, small=False)
    net.load_state_dict({name: weights[name] for name in net.state_dict()})
    seen = net.balance.mean + torch.randn(5, OBSERVATIONS) * net.balance.spread
    (actions,) = packs.network(SHIPPED, "ragdoll", "policy.onnx")({"seen": seen.numpy()})
    np.testing.assert_allclose(actions, net.balance.act(seen).detach(), atol=1e-4)


def test_training_goes_on_from_the_shipped_pack_and_resumes(arguments, tmp_path, capsys):
    assert main(arguments) == 0
    before, after = (export.read_weights(each, "ragdoll") for each in (SHIPPED, tmp_path / "pack"))
    assert 0 < (after["balance.actor.0.weight"] - before["balance.actor.0.weight"]).abs().max() < 0.05
    assert torch.equal(after["getup.layers.0.weight"], before["getup.layers.0.weight"])  # the clips hold no get-up
    assert "Went on from" in (tmp_path / "pack/card.md").read_text()
    assert main(arguments) == 0
    assert "Resuming at step" in capsys.readouterr().out


def test_a_fresh_pack_needs_a_get_up(arguments, capsys):
    assert main([*arguments, "--scratch"]) == 1
    assert '"getup"' in capsys.readouterr().err
