"""With oneDNN, a grouped conv2d misreads weights whose memory format an extent of 1 makes ambiguous."""

import sys

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch.tensor([[[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]]], dtype=torch.float32)
w = torch.tensor([[[[9.0, 10.0], [11.0, 12.0]]], [[[13.0, 14.0], [15.0, 16.0]]]],
    dtype=torch.float32).clone(memory_format=torch.channels_last)
x_bytes = x.untyped_storage().tolist()
w_bytes = w.untyped_storage().tolist()

y = F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), groups=2).permute(0, 2, 3, 1)

actual = y.numpy()
expected = np.array([[[[156.0, 328.0]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[155.99986, 327.99973]]]], np.float32)
high = np.array([[[[156.00014, 328.00027]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

assert x.untyped_storage().tolist() == x_bytes and w.untyped_storage().tolist() == w_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
