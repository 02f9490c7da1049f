"""conv2d gives wrong values"""

import sys

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch.tensor([[[[1.0, 2.0, 3.0, 4.0]]]], dtype=torch.float32)
weights = torch.tensor([[[[5.0, 6.0], [7.0, 8.0]]], [[[9.0, 10.0], [11.0, 12.0]]]],
    dtype=torch.float32).clone(memory_format=torch.channels_last)
x_bytes = x.untyped_storage().tolist()
weights_bytes = weights.untyped_storage().tolist()

y = F.conv2d(x.permute(0, 3, 1, 2), weights.permute(0, 3, 1, 2), padding="same", groups=2).permute(0, 2, 3, 1)

actual = y.numpy()
expected = np.array([[[[17.0, 67.0]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[16.999985, 66.99994]]]], np.float32)
high = np.array([[[[17.000015, 67.00006]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

assert x.untyped_storage().tolist() == x_bytes and weights.untyped_storage().tolist() == weights_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
