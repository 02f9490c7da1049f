"""Quantized pooling writes channels last into a contiguous result when an extent of 1 makes the input's memory format ambiguous."""

import sys

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
torch.backends.quantized.engine = "qnnpack"
print("torch", torch.__version__)

x = torch._make_per_tensor_quantized_tensor(torch.full([4], 109, dtype=torch.int8), 1.0,
    0).as_strided((1, 1, 2, 2), (4, 1, 2, 1), 0)
x.copy_(torch._make_per_tensor_quantized_tensor(torch.tensor([[[[1, 2], [3, 4]]]], dtype=torch.int8), 1.0, 0))
x_bytes = x.untyped_storage().tolist()

y = F.avg_pool2d(x.permute(0, 3, 1, 2), kernel_size=(1, 1), stride=(2, 1)).permute(0, 2, 3, 1)

actual = y.int_repr().numpy()
expected = np.array([[[[1, 2], [3, 4]]]], np.int8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert x.untyped_storage().tolist() == x_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
