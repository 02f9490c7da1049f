"""conv2d gives wrong values"""

import sys
from math import inf

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch.tensor([[[[1.0, inf]]]], dtype=torch.bfloat16)
w = torch.tensor([[[[3.0]]]], dtype=torch.bfloat16)
x_bytes = x.untyped_storage().tolist()
w_bytes = w.untyped_storage().tolist()

y_padded = F.pad(x, (0, 1))
y = F.conv2d(y_padded, w, stride=(1, 2))

actual = y.float().numpy()
expected = np.array([[[[3.0, 0.0]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert y.dtype == torch.bfloat16 and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[2.984375, 0.0]]]], np.float32)
high = np.array([[[[3.015625, 0.0]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

assert x.untyped_storage().tolist() == x_bytes and w.untyped_storage().tolist() == w_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
