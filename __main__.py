"""`python -m footfall`. This file also runs by its path, as the Train button runs it, with nothing installed."""

import importlib
import importlib.util
import sys
from pathlib import Path

PACKAGES = "torch numpy onnx onnxruntime matplotlib charset-normalizer"

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036  (by its path, any Python may run it)
        sys.exit(f"footfall: {sys.executable} is older than Python 3.11. Choose a newer one.")
    if not importlib.util.find_spec("numpy"):
        sys.exit(f"footfall: {sys.executable} has no numpy. Run: pip install {PACKAGES}")
    if not __package__:
        spec = importlib.util.spec_from_file_location("footfall", Path(__file__).with_name("__init__.py"))
        assert spec is not None and spec.loader is not None
        sys.modules["footfall"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["footfall"])
    importlib.import_module("footfall.cli.main").run()
