"""quantized.add takes a tensor of rank 0 for an empty one, and raises."""

import sys

import numpy as np
import torch

torch.set_num_threads(1)
torch.backends.quantized.engine = "qnnpack"
print("torch", torch.__version__)

x = torch._make_per_tensor_quantized_tensor(torch.tensor(1, dtype=torch.uint8), 1.0, 0)
x_bytes = x.untyped_storage().tolist()

y = torch.ops.quantized.add(x, x, 1.0, 0)

actual = y.int_repr().numpy()
expected = np.array(2, np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert x.untyped_storage().tolist() == x_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
