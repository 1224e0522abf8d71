"""Model packs that cannot be used, and devices that cannot be had."""

import hashlib
import json
import shutil
from pathlib import Path

import bpy
import numpy as np
import onnx
import pytest
from damage import damaged_bytes, damaged_json
from google.protobuf.message import DecodeError
from helpers import data_blocks
from onnx import helper

from footfall.benchmarks import courses
from footfall.cli.main import main
from footfall.inference.matching import features
from footfall.inference.runtime import devices, packs
from footfall.inference.runtime.external_data import has_external_data
from footfall.motion.errors import FootfallError
from footfall.training.pack.export import read_weights


@pytest.fixture
def pack(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "stored" / "pack_v1", tmp_path / "pack")


def change(pack, **fields):
    (pack / "pack.json").write_text(json.dumps(json.loads((pack / "pack.json").read_text()) | fields))


def put(pack, file, data):
    """With the right digest, as if the pack had been written so."""
    (pack / file).write_bytes(data)
    change(pack, files=packs.manifest(pack)["files"] | {file: hashlib.sha256(data).hexdigest()})


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda pack: change(pack, version=2, files=None), r"from a newer Footfall \(format 2\)"),
        (lambda pack: change(pack, engine="pfnn"), "is for pfnn, not learned_matching"),
        (lambda pack: change(pack, files={"../stepper.onnx": ""}), "pack.json is damaged"),
        (lambda pack: (pack / "pack.json").write_text('{\n"version": 1,\n}'), "pack.json is damaged on line"),
        (lambda pack: (pack / "pack.json").unlink(), "pack.json is missing"),
        (lambda pack: (pack / "stepper.onnx").unlink(), "stepper.onnx is missing"),
        (lambda pack: (pack / "stepper.onnx").write_bytes(b"cut"), "stepper.onnx is damaged"),
        (lambda pack: put(pack, "stepper.onnx", b"import os"), "stepper.onnx is not a model"),
        (lambda pack: put(pack, "stepper.onnx", (pack / "projector.onnx").read_bytes()), "this version's inputs"),
    ],
)
def test_a_pack_that_cannot_be_used_is_refused_with_the_reason(rig, pack, damage, reason):
    curve = courses.add_curve(courses.straight(2))
    damage(pack)
    before = data_blocks()
    with pytest.raises(RuntimeError, match=reason):
        bpy.ops.footfall.follow_path(curve=curve.name, frame_end=60, engine="LEARNED_MATCHING", library=str(pack))
    assert data_blocks() == before


def test_a_damaged_pack_is_not_listed(scene, pack):
    (pack / "compressor.onnx").write_bytes(b"")
    with pytest.raises(RuntimeError, match="compressor.onnx is damaged"):
        bpy.ops.footfall.add_pack(directory=str(pack))


def project(pack):
    network = packs.Network(pack, "learned_matching", "projector.onnx", False, "CPU")
    return network({"query": np.zeros(features.WIDTH)})[0]


def test_any_damage_to_a_pack_is_harmless_or_refused(pack):
    sound, refused = project(pack), 0
    manifest, network = ((pack / name).read_bytes() for name in ("pack.json", "projector.onnx"))
    trials = [("pack.json", data) for data in (*damaged_bytes(manifest, 200), *damaged_json(manifest))]
    for file, data in trials + [("projector.onnx", data) for data in damaged_bytes(network, 40)]:
        (pack / "pack.json").write_bytes(manifest)
        (pack / file).write_bytes(data)
        try:
            packs.check(pack)
            np.testing.assert_array_equal(project(pack), sound)
        except FootfallError as error:
            refused += str(pack) in str(error)
    assert refused > 200


def routes_to_tensors(message=onnx.ModelProto.DESCRIPTOR, route=()):
    """Every chain of fields from a model to a tensor, by onnx's own schema, with no field used twice."""
    if message is onnx.TensorProto.DESCRIPTOR:
        yield route
    for field in message.fields:
        if field.message_type and field not in route:
            yield from routes_to_tensors(field.message_type, (*route, field))


def test_external_data_is_found_wherever_a_model_can_hold_a_tensor():
    routes = list(routes_to_tensors())
    assert {"sparse_initializer", "g", "graphs", "functions"} <= {field.name for route in routes for field in route}
    for route in routes:
        tensor = model = onnx.ModelProto()
        for field in route:
            member = getattr(tensor, field.name)
            tensor = member.add() if hasattr(member, "add") else member
        tensor.raw_data, tensor.data_location = b"\x6a\x00\x70\x01", onnx.TensorProto.DEFAULT  # looks like the fields
        assert not has_external_data(model.SerializeToString())
        tensor.data_location = onnx.TensorProto.EXTERNAL
        assert has_external_data(model.SerializeToString()), [field.name for field in route]


def test_a_damaged_graph_is_read_as_protobuf_reads_it_or_refused():
    tensor = onnx.TensorProto(name="weights", data_location=onnx.TensorProto.EXTERNAL)
    model = helper.make_model(helper.make_graph([helper.make_node("Constant", [], ["y"], value=tensor)], "", [], []))
    for data in damaged_bytes(model.SerializeToString(), 500):
        try:
            passed = not has_external_data(data)
            parsed = onnx.load_from_string(data)
        except (ValueError, DecodeError):
            continue
        assert not (passed and "EXTERNAL" in str(parsed))


def test_a_pack_with_external_data_is_refused_for_use_and_for_training(scene, pack, monkeypatch):
    monkeypatch.chdir(pack)
    onnx.save(onnx.load("projector.onnx"), "split.onnx", save_as_external_data=True, location="weights.bin")
    put(pack, "projector.onnx", (pack / "split.onnx").read_bytes())
    for use in (project, lambda pack: read_weights(pack, "learned_matching")):
        with pytest.raises(FootfallError, match="projector.onnx has external data"):
            use(pack)
    with pytest.raises(RuntimeError, match="projector.onnx has external data"):
        bpy.ops.footfall.add_pack(directory=str(pack))


def test_cuda_is_refused_with_the_reason_and_the_provider_in_use_is_named(walk_file, tmp_path, capsys):
    if devices.CUDA in devices.runtime().get_available_providers():
        pytest.skip("onnxruntime-gpu is installed")
    command = ["inbetween", str(walk_file), str(tmp_path / "out.bvh")]
    assert main([*command, "--device", "cuda"]) == 1
    assert "this onnxruntime is the CPU build" in capsys.readouterr().err and not list(tmp_path.iterdir())
    assert main(command) == 0
    assert "on CPUExecutionProvider" in capsys.readouterr().out
