"""F.pad raises on a quantized tensor in channels_last_3d, though it takes the same values stored contiguously."""

import sys

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

a = torch._make_per_tensor_quantized_tensor(torch.full([2], 219, dtype=torch.uint8), 1.0,
    0).as_strided((1, 2, 1, 1, 1), (2, 1, 2, 2, 2), 0)
a.copy_(torch._make_per_tensor_quantized_tensor(torch.tensor([[[[[1]]], [[[2]]]]], dtype=torch.uint8),
    1.0, 0))
a_bytes = a.untyped_storage().tolist()

y = F.pad(a, (0, 1))

actual = y.int_repr().numpy()
expected = np.array([[[[[1, 0]]], [[[2, 0]]]]], np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert a.untyped_storage().tolist() == a_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
