"""Model packs, and the ONNX runtime that loads them."""

import os

# onnxruntime sends telemetry unless this is set when it is first imported. Every way to it leads through this package:
# the add-on, the command, and training, in which torch may import it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
