"""PyTorch: eager, compiled, on oneDNN tensors, and on the QNNPACK engine."""
