"""max_pool_indices gives wrong values"""

import sys

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch.tensor([[[[2451.0], [2968.0]], [[842.0], [1333.0]]]],
    dtype=torch.float32).clone(memory_format=torch.channels_last)
x_bytes = x.untyped_storage().tolist()

@torch.compile(fullgraph=True, dynamic=False)
def model(x):
    y = F.max_pool2d(x.permute(0, 3, 1, 2), kernel_size=(2, 2), stride=(1, 3),
        return_indices=True)[1].permute(0, 2, 3, 1).int()
    return y

y = model(x)

actual = y.numpy()
expected = np.array([[[[1]]]], np.int32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert x.untyped_storage().tolist() == x_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
