"""Times the `cpu` kernels against PyTorch, TensorFlow and a plain copy."""
