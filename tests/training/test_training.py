import os
import shutil
import subprocess
import sys
import time
import venv
from dataclasses import replace

import bpy
import numpy as np
import pytest
from helpers import WALK, key

from footfall.benchmarks import courses, paths
from footfall.cli.main import main
from footfall.inference.runtime import packs
from footfall.inference.windowed.inputs import INPUTS
from footfall.motion import quat
from footfall.motion.errors import FootfallError
from footfall.operators import training_process
from footfall.training.data import corpus, manifests

torch = pytest.importorskip("torch", reason="needs the train extra")

from footfall.training.direct import train
from footfall.training.loop import fit, muon
from footfall.training.pack import export
from footfall.training.windowed.batches import Batches
from footfall.training.windowed.features import make_guide


@pytest.fixture
def clips(walk_file, tmp_path):
    (folder := tmp_path / "clips").mkdir()
    shutil.copy(walk_file, folder)
    (folder / "broken.bvh").write_text("HIERARCHY\nROOT")
    return folder


@pytest.fixture(scope="module")
def shipped():
    weights = export.read_weights(packs.SHIPPED / "direct", "direct")
    net = train.build(weights, small=False)
    net.load_state_dict({name: weights[name] for name in net.state_dict()})
    return net.eval()


def test_a_stored_corpus_comes_back_within_its_rounding(clips, tmp_path):
    said = []
    (sample,) = corpus.prepare(manifests.entries(clips), said.append)
    assert "broken.bvh, line 2" in said[0]
    corpus.save([sample], tmp_path / "corpus.xz")
    (again,) = corpus.load(tmp_path / "corpus.xz")
    assert quat.angle(again.clip.rotations, sample.clip.rotations).max() < corpus.ANGLE_STEP
    np.testing.assert_allclose(again.clip.root, sample.clip.root, atol=corpus.PLACE_STEP)
    np.testing.assert_array_equal(again.clip.contacts, sample.clip.contacts)


def test_weights_read_back_by_name_give_what_the_shipped_graph_gives(shipped, clips):
    torch.manual_seed(0)
    inputs = Batches(corpus.prepare(manifests.entries(clips)), shipped.kinematics, "cpu").draw(6).inputs
    with torch.no_grad():
        axes, root, _ = shipped.fill(make_guide(shipped.kinematics, inputs), inputs)
    body = packs.network(packs.SHIPPED / "direct", "direct", "body.onnx")
    for row, valid in enumerate(inputs["valid"].bool()):
        their_axes, their_root, _ = body({name: inputs[name][row : row + 1].numpy() for name in INPUTS})
        np.testing.assert_allclose(their_axes[0, valid], axes[row, valid], atol=1e-3)
        np.testing.assert_allclose(their_root[0, valid], root[row, valid], atol=1e-3)


def test_hidden_frames_do_not_leak_into_the_network(shipped, clips):
    torch.manual_seed(1)
    inputs = Batches(corpus.prepare(manifests.entries(clips)), shipped.kinematics, "cpu").draw(8).inputs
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


def test_training_goes_on_from_the_shipped_pack_in_stages(clips, walk_file, tmp_path):
    for stage in ("prepare", "fit", "export"):
        assert main(command("direct", clips, tmp_path / "pack", "--steps", 1, "--only", stage)) == 0
    assert "Went on from" in (tmp_path / "pack/card.md").read_text()
    assert main(["inbetween", str(walk_file), str(tmp_path / "out.bvh"), "--library", str(tmp_path / "pack")]) == 0


def test_life_goes_on_from_the_shipped_pack_and_its_card_gives_the_processor_time(clips, tmp_path):
    assert main(command("life", clips, pack := tmp_path / "pack", "--steps", 2)) == 0
    assert "minutes of processor time" in (pack / "card.md").read_text().partition("Went on from")[0]
    before, after = (export.read_weights(each, "life") for each in (packs.SHIPPED / "life", pack))
    changes = [float((after[name] - before[name]).abs().max()) for name in before if before[name].dtype == torch.half]
    assert 0 < max(changes) < 0.01


def test_the_manual_gives_the_call_on_each_shipped_card():
    manual = (packs.SHIPPED.parent / "docs/models.md").read_text()
    calls = [card.read_text().split("`")[1] for card in packs.SHIPPED.glob("*/card.md")]
    assert calls and [call for call in calls if f"{call}\n" not in manual] == []


def test_no_performer_is_on_both_sides_of_the_split(shared):
    entries = manifests.entries(shared / "data")
    performers = {
        split: {entry.performer for entry in entries if entry.split == split}
        for split in ("train", "validation", "test")
    }
    assert sum(map(len, performers.values())) == len(set().union(*performers.values()))
    assert performers["test"] == set(manifests.SPLIT["test"])
    assert not [entry for entry in entries if entry.folder.name == "cmu" and entry.file == "02_01.bvh"]


def command(engine, clips, pack, *more):
    return ["train", engine, str(clips), "--out", str(pack), *map(str, more)]


def weights(pack):
    """At full precision, as one vector."""
    saved = torch.load(pack.with_suffix(".work") / fit.CHECKPOINT, weights_only=True)["weights"]
    return torch.cat([each.flatten().float() for each in saved.values()])


@pytest.mark.parametrize("engine", ["learned_matching", "pfnn", "mann"])
def test_a_fine_tuned_pack_is_scored_on_held_out_clips_and_walks(rig, clips, tmp_path, capsys, engine):
    for name in "bcd":
        shutil.copy(clips / "walk.bvh", clips / f"{name}.bvh")
    assert main(command(engine, clips, pack := tmp_path / "pack", "--steps", 4)) == 0
    said = capsys.readouterr().out
    assert "Skipped broken.bvh" in said and "4 clips, 0.2 minutes, 1 held out" in said and "| Before |" in said
    assert (pack / "loss.png").read_bytes().startswith(b"\x89PNG")
    assert packs.manifest(pack)["files"] != packs.manifest(packs.SHIPPED / engine)["files"]
    run = paths.follow(rig, paths.Course("line", courses.straight(4), 1.1), "AUTO", library=str(pack))
    assert run.path_error < 8 and run.measures.slide <= 4 and run.measures.lift > 7


def test_fbx_and_gltf_clips_in_subfolders_are_one_set_with_the_rest(rig, clips, tmp_path):
    key(rig, WALK)
    bpy.ops.footfall.inbetween()
    bpy.context.scene.frame_end = 91
    (clips / "day 2").mkdir()
    bpy.ops.export_scene.fbx(filepath=str(clips / "day 2/wälk.FBX"))
    bpy.ops.export_scene.gltf(filepath=str(clips / "day 2/walk.glb"))
    assert main(command("pfnn", clips, tmp_path / "pack", "--only", "prepare")) == 0
    samples = corpus.load(tmp_path / "pack.work/corpus.xz")
    assert sorted(each.name for each in samples) == ["clips/day 2/walk.glb", "clips/day 2/wälk.FBX", "clips/walk.bvh"]
    for each in samples:
        assert np.linalg.norm(each.clip.root[-1] - each.clip.root[0]) == pytest.approx(3, abs=0.15)


def test_muon_at_single_precision_takes_the_steps_of_torchs_own():
    torch.manual_seed(0)
    ours, theirs = ([torch.nn.Parameter(torch.ones(shape)) for shape in ((8, 24), (24, 8))] for _ in range(2))
    optimisers = muon.Muon(ours, 0.1), torch.optim.Muon(theirs, 0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for one, other in zip(ours, theirs):
            one.grad = other.grad = torch.randn_like(one)
        for optimiser in optimisers:
            optimiser.step()
    assert (ours[0] - 1).abs().max() > 0.1
    torch.testing.assert_close(ours, theirs, atol=0.005, rtol=0)


def test_the_end_of_a_lone_take_is_held_out(clips):
    (sample,) = corpus.prepare(manifests.entries(clips))
    long = replace(sample, clip=sample.clip[np.arange(300) % 91])
    assert [(each.split, len(each.clip)) for each in corpus.with_held_out([long])] == [
        ("train", 250),
        ("validation", 50),
    ]


@pytest.mark.parametrize(
    "manifest",
    [
        b"file,tags\nwalk.bvh,walk turn\n",
        'Shoot of 3 May\r\n\r\nFile ;Tags\r\n walk.bvh;"Walk, turn"\r\n;\r\n'.encode("utf-8-sig"),
        "tags\tfile\nwalk turn\twalk.bvh".encode("utf-16"),
    ],
)
def test_a_manifest_as_spreadsheets_save_it_reads_the_same(clips, manifest):
    (clips / "manifest.csv").write_bytes(manifest)
    assert [(each.file, each.tags) for each in manifests.entries(clips)] == [("walk.bvh", ("walk", "turn"))]


def test_a_manifest_is_found_in_any_letter_case(clips):
    (clips / "Manifest.CSV").write_text("file,tags\nwalk.bvh,turn\n")
    assert [each.tags for each in manifests.entries(clips)] == [("turn",)]


def test_a_damaged_archive_is_named(clips):
    (clips / "manifest.csv").write_text("file\nwalk.bvh\n")
    (clips / "takes.tar.xz").write_bytes(b"cut off")
    with pytest.raises(FootfallError, match="takes.tar.xz is damaged"):
        corpus.prepare(manifests.entries(clips))


def test_other_clips_or_another_start_begin_again_and_a_moved_folder_does_not(clips, tmp_path, capsys):
    def said(folder, *more):
        assert main(command("mann", folder, tmp_path / "pack", "--steps", 1, *more)) == 0
        return capsys.readouterr().out

    said(clips)
    assert "Resuming" in said(moved := shutil.copytree(clips, tmp_path / "moved", copy_function=shutil.copy))
    assert "model to go on from has changed" in (text := said(moved, "--scratch")) and "Preparing" not in text
    (moved / "broken.bvh").write_text("HIERARCHY\nTOOR")
    assert "clips have changed" in (text := said(moved, "--scratch")) and "Resuming" not in text


def test_training_never_writes_over_other_files(clips, tmp_path, capsys):
    before = sorted(tmp_path.rglob("*"))
    assert main(command("mann", clips, clips)) == 1
    assert "is not a model pack" in capsys.readouterr().err
    assert main(command("mann", clips, tmp_path / "pack", "--work", tmp_path)) == 1
    assert "is inside the work folder" in capsys.readouterr().err
    assert sorted(tmp_path.rglob("*")) == before


def test_a_killed_run_ends_with_the_weights_of_one_that_was_not(clips, tmp_path, capsys):
    whole, killed = (command("pfnn", clips, tmp_path / name, "--steps", 36) for name in ("whole", "killed"))
    with subprocess.Popen([sys.executable, "-m", "footfall", *killed], stdout=subprocess.PIPE, text=True) as process:
        reports = (line for line in process.stdout if ", step " in line)
        next(reports), next(reports)  # by the second, the first is saved
        process.kill()
    assert not (tmp_path / "killed").exists()
    assert main(killed) == 0 and "Resuming at step" in capsys.readouterr().out
    assert main(whole) == 0
    torch.testing.assert_close(weights(tmp_path / "killed"), weights(tmp_path / "whole"), atol=1e-5, rtol=0)


def test_two_processes_reach_the_weights_of_one(clips, tmp_path):
    one, two = (command("pfnn", clips, tmp_path / name, "--steps", 6, "--batches", 2) for name in ("one", "two"))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    subprocess.run([*torchrun, "--nproc-per-node", "2", "-m", "footfall", *two], check=True, timeout=300)
    assert main(one) == 0
    assert main(command("pfnn", clips, tmp_path / "half", "--steps", 6)) == 0
    one, two, half = (weights(tmp_path / name) for name in ("one", "two", "half"))
    assert (one - two).abs().max() < 1e-5 < 1e-3 < (one - half).abs().max()
    packs.check(tmp_path / "two")


def test_the_train_button_returns_at_once_shows_progress_and_cancels(scene, clips, tmp_path):
    pack = tmp_path / "my pack; $(x)"
    assert bpy.ops.footfall.train(trainer="PFNN", clips=str(clips), pack=str(pack), python=sys.executable)
    (run,) = training_process.latest
    try:
        assert run.running and not bpy.ops.footfall.train.poll()
        while run.running and run.status() != ("Preparing: 100%", 1.0):
            time.sleep(0.05)
        assert run.running, run.log.read_text()
    finally:
        bpy.ops.footfall.cancel_training()
    assert run.status()[0].startswith("Cancelled") and bpy.ops.footfall.train.poll() and not pack.exists()


def test_the_train_button_says_what_its_python_lacks(scene, clips, tmp_path):
    with pytest.raises(RuntimeError, match="No Python is chosen"):
        bpy.ops.footfall.train(clips=str(clips), pack=str(tmp_path / "pack"))
    venv.create(tmp_path / "bare")
    python = tmp_path / "bare" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    bpy.ops.footfall.train(clips=str(clips), pack=str(tmp_path / "pack"), python=str(python))
    training_process.latest[0].process.wait(60)
    assert "pip install torch" in training_process.latest[0].status()[0]
