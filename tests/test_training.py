import shutil

import numpy as np
import pytest

from footfall.cli.main import main
from footfall.inference import packs
from footfall.inference.keyed.layout import INPUTS
from footfall.motion import quat
from footfall.training import catalogue, corpus

torch = pytest.importorskip("torch", reason="needs the train extra")

from footfall.training import direct, export  # noqa: E402
from footfall.training.guide import make_guide  # noqa: E402
from footfall.training.key_batches import Batches  # noqa: E402


@pytest.fixture
def clips(walk_file, tmp_path):
    (folder := tmp_path / "clips").mkdir()
    shutil.copy(walk_file, folder)
    (folder / "broken.bvh").write_text("HIERARCHY\nROOT")
    return folder


@pytest.fixture(scope="module")
def shipped():
    weights = export.read_weights(packs.SHIPPED / "direct", "direct")
    net = direct.build(weights, small=False)
    net.load_state_dict({name: weights[name] for name in net.state_dict()})
    return net.eval()


def test_a_stored_corpus_comes_back_within_its_rounding(clips, tmp_path):
    said = []
    (sample,) = corpus.prepare(catalogue.entries(clips), said.append)
    assert "broken.bvh, line 2" in said[0]
    corpus.save([sample], tmp_path / "corpus.xz")
    (again,) = corpus.load(tmp_path / "corpus.xz")
    assert quat.angle(again.clip.rotations, sample.clip.rotations).max() < corpus.ANGLE_STEP
    np.testing.assert_allclose(again.clip.root, sample.clip.root, atol=corpus.PLACE_STEP)
    np.testing.assert_array_equal(again.clip.contacts, sample.clip.contacts)


def test_weights_read_back_by_name_give_what_the_shipped_graph_gives(shipped, clips):
    torch.manual_seed(0)
    inputs = Batches(corpus.prepare(catalogue.entries(clips)), shipped.kinematics, "cpu").draw(6).inputs
    with torch.no_grad():
        axes, root, _ = shipped.fill(make_guide(shipped.kinematics, inputs), inputs)
    body = packs.network(packs.SHIPPED / "direct", "direct", "body.onnx")
    for row, valid in enumerate(inputs["valid"].bool()):
        their_axes, their_root, _ = body({name: inputs[name][row : row + 1].numpy() for name in INPUTS})
        np.testing.assert_allclose(their_axes[0, valid], axes[row, valid], atol=1e-3)
        np.testing.assert_allclose(their_root[0, valid], root[row, valid], atol=1e-3)


def test_hidden_frames_do_not_leak_into_the_network(shipped, clips):
    torch.manual_seed(1)
    inputs = Batches(corpus.prepare(catalogue.entries(clips)), shipped.kinematics, "cpu").draw(8).inputs
    blind = dict(inputs)
    for name, given in (
        ("rotations", inputs["known"][..., :-1, None]),
        ("root", inputs["known"][..., -1:]),
        ("targets", inputs["targets_given"][..., None]),
        ("planted", inputs["planted_given"][..., None]),
        ("path", inputs["path_given"][..., None]),
        ("ground", inputs["ground_given"]),
    ):
        blind[name] = torch.where(given > 0, inputs[name], 0.5)
    with torch.no_grad():
        seen, unseen = (
            shipped.fill(make_guide(shipped.kinematics, x), x)[0][inputs["valid"] > 0] for x in (inputs, blind)
        )
    torch.testing.assert_close(seen, unseen)


def test_training_goes_on_from_the_shipped_pack_resumes_and_makes_a_pack(clips, walk_file, tmp_path, capsys):
    command = ["train", "direct", str(clips), "--out", str(tmp_path / "pack")]
    assert main([*command, "--only", "prepare"]) == 0
    assert main([*command, "--only", "fit", "--minutes", "0.001"]) == 0
    assert main([*command, "--minutes", "0.002"]) == 0
    assert "Resuming at step" in capsys.readouterr().out
    assert "Went on from" in (tmp_path / "pack/card.md").read_text()
    assert main(["inbetween", str(walk_file), str(tmp_path / "out.bvh"), "--library", str(tmp_path / "pack")]) == 0


def test_no_performer_is_on_both_sides_of_the_split(shared):
    entries = catalogue.entries(shared / "data")
    performers = {
        split: {entry.performer for entry in entries if entry.split == split}
        for split in ("train", "validation", "test")
    }
    assert sum(map(len, performers.values())) == len(set().union(*performers.values()))
    assert performers["test"] == set(catalogue.SPLIT["test"])
    assert not [entry for entry in entries if entry.folder.name == "cmu" and entry.file == "02_01.bvh"]
