"""Max pooling of a oneDNN tensor ignores NaN, which that of a dense tensor propagates."""

import sys
from math import nan

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

a = torch.tensor([[[[nan]]]], dtype=torch.float32)
a_bytes = a.untyped_storage().tolist()

y = F.max_pool2d(a.to_mkldnn(), kernel_size=(1, 1), stride=(1, 1)).to_dense()

actual = y.numpy()
expected = np.array([[[[nan]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected, equal_nan=True)

assert a.untyped_storage().tolist() == a_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
