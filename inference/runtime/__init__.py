"""Model packs, and the ONNX runtime that loads them."""
