"""ONNX Runtime on the CPU, at its default optimization level."""
