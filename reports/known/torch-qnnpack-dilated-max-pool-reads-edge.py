"""In QNNPACK's dilated max pooling, a tap in the padding reads the edge element, which is not in the window."""

import sys

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
torch.backends.quantized.engine = "qnnpack"
print("torch", torch.__version__)

a = torch._make_per_tensor_quantized_tensor(torch.tensor([[[[9, 1, 1]]]], dtype=torch.uint8), 1.0, 0)
a_bytes = a.untyped_storage().tolist()

y = F.max_pool2d(a, kernel_size=(1, 2), stride=(1, 1), padding=(0, 1), dilation=(1, 2))

actual = y.int_repr().numpy()
expected = np.array([[[[1, 9, 1]]]], np.uint8)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
ok = np.array_equal(actual, expected)

assert a.untyped_storage().tolist() == a_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
