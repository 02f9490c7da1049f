"""Quantized avg_pool2d with a 1x1 window raises: QNNPACK refuses it, and nothing falls back."""

import sys

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
torch.backends.quantized.engine = "qnnpack"
print("torch", torch.__version__)

x = torch._make_per_tensor_quantized_tensor(torch.tensor([[[[1]]]], dtype=torch.uint8), 1.0, 0)
x_bytes = x.untyped_storage().tolist()

y = F.avg_pool2d(x, kernel_size=(1, 1), stride=(1, 1))

actual = y.int_repr().numpy()
expected = np.array([[[[1]]]], np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert x.untyped_storage().tolist() == x_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
