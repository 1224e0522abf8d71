"""`python -m footfall`. This file also runs by its path, as the Train button runs it, with nothing installed."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    if not __package__:
        spec = importlib.util.spec_from_file_location("footfall", Path(__file__).with_name("__init__.py"))
        assert spec is not None
        sys.modules["footfall"] = importlib.util.module_from_spec(spec)
    importlib.import_module("footfall.cli.main").run()
