"""pad raises an error"""

import sys

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch._make_per_tensor_quantized_tensor(torch.full([2], 219, dtype=torch.uint8), 1.0,
    0).as_strided((1, 2, 1, 1, 1), (2, 1, 2, 2, 2), 0)
x.copy_(torch._make_per_tensor_quantized_tensor(torch.tensor([[[[[1]]], [[[2]]]]], dtype=torch.uint8),
    1.0, 0))
x_bytes = x.untyped_storage().tolist()

y = F.pad(x, (0, 1))

actual = y.int_repr().numpy()
expected = np.array([[[[[1, 0]]], [[[2, 0]]]]], np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert x.untyped_storage().tolist() == x_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
