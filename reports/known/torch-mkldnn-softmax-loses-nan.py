"""softmax gives wrong values"""

import sys
from math import inf, nan

import numpy as np
import torch

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch.tensor([1.0, inf], dtype=torch.float32)
x_bytes = x.untyped_storage().tolist()

y = torch.softmax(x.to_mkldnn(), dim=0).to_dense()

actual = y.numpy()
expected = np.array([nan, nan], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected, equal_nan=True)

assert x.untyped_storage().tolist() == x_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
