"""With a zero point, quantize_per_tensor saturates a value past 2^31 steps at the wrong end."""

import sys

import numpy as np
import torch

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch.tensor(-2147483600.0, dtype=torch.float32)
x_bytes = x.untyped_storage().tolist()

y = torch.quantize_per_tensor(x, 1.0, -1, torch.qint8)

actual = y.int_repr().numpy()
expected = np.array(-128, np.int8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert x.untyped_storage().tolist() == x_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
