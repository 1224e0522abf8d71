"""The layers import downwards only, and enabling the add-on is light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
ORDER = [
    "cli",
    "benchmarks",
    "training",
    "panels",
    "operators",
    "samples",
    "jobs",
    "scene",
    "character",
    "keyframes",
    "properties",
    "pipeline",
    "robots",
    "ragdoll",
    "inference",
    "planning",
    "solver",
    "retarget",
    "motion",
]


def imports(layer):
    for path in [ROOT / "pipeline.py"] if layer == "pipeline" else (ROOT / layer).rglob("*.py"):
        package = path.relative_to(ROOT).parent.parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                yield from ([*base, *(node.module or alias.name).split(".")][0] for alias in node.names)


@pytest.mark.parametrize("layer", ORDER)
def test_a_layer_imports_only_what_is_below_it(layer):
    place = ORDER.index(layer)
    forbidden = set(ORDER[:place]) | {"footfall"}
    forbidden |= {"torch", "onnx"} if layer != "training" else set(ORDER[place + 1 : ORDER.index("pipeline")])
    forbidden |= {"bpy", "mathutils"} if layer == "training" or place >= ORDER.index("pipeline") else set()
    assert not forbidden & set(imports(layer))


def test_importing_needs_no_bpy_and_enabling_loads_no_model():
    script = (
        "import os, sys, footfall; assert 'bpy' not in sys.modules;"
        "footfall.register(); footfall.unregister(); footfall.register();"
        "os._exit(sum(name in sys.modules for name in ('onnxruntime', 'torch', 'footfall.training')))"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", timeout=120).returncode == 0
