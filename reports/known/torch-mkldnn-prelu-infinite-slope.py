"""prelu gives wrong values"""

import sys
from math import inf

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch.tensor([[inf]], dtype=torch.float32)
x_bytes = x.untyped_storage().tolist()

y = F.prelu(x.to_mkldnn(), x.reshape(1).to_mkldnn()).to_dense()

actual = y.numpy()
expected = np.array([[inf]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert x.untyped_storage().tolist() == x_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
