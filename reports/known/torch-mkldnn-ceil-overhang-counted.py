"""Average pooling of a oneDNN tensor counts what a ceil_mode window overhangs."""

import sys

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch.tensor([[[[1.0]]]], dtype=torch.float32)
x_bytes = x.untyped_storage().tolist()

y_padded = F.pad(x, (2, 1))
y = F.avg_pool2d(y_padded.to_mkldnn(), kernel_size=(1, 3), stride=(1, 2), ceil_mode=True).to_dense()

actual = y.numpy()
expected = np.array([[[[0.3333333, 0.5]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[0.33333308, 0.49999964]]]], np.float32)
high = np.array([[[[0.33333358, 0.50000036]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

assert x.untyped_storage().tolist() == x_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
