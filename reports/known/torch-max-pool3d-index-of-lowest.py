"""In channels_last_3d, max_pool3d gives an index outside a window that holds only -inf or the least integer: its starting index omits the depth."""

import sys
from math import inf

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

a = torch.tensor([[[[[1.0]], [[-inf]]]]], dtype=torch.float32).clone(memory_format=torch.channels_last_3d)
a_bytes = a.untyped_storage().tolist()

y = F.max_pool3d(a, kernel_size=(1, 1, 1), stride=(1, 1, 1), return_indices=True)[1].int()

actual = y.numpy()
expected = np.array([[[[[0]], [[1]]]]], np.int32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert a.untyped_storage().tolist() == a_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
