"""With oneDNN, a dilated conv2d with a bias, in channels_last, dies of a segmentation fault when its windows lie wholly in padding."""

import os
import sys

if os.fork():  # the fault kills its process, so a child runs the rest
    status = os.waitstatus_to_exitcode(os.wait()[1])
    sys.exit(f"WRONG: killed by signal {-status}" if status < 0 else status)

import numpy as np
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
print("torch", torch.__version__)

x = torch.tensor([[[[1.0, 2.0]]]], dtype=torch.float32)
w = torch.tensor([[[[3.0]]], [[[4.0]]], [[[5.0]]], [[[6.0]]]], dtype=torch.float32)
bias = torch.tensor([7.0, 8.0, 9.0, 10.0], dtype=torch.float32)
x_bytes = x.untyped_storage().tolist()
w_bytes = w.untyped_storage().tolist()
bias_bytes = bias.untyped_storage().tolist()

y = F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), bias, stride=(1, 2), padding=(0, 1),
    dilation=(1, 2), groups=2).permute(0, 2, 3, 1)

actual = y.numpy()
expected = np.array([[[[7.0, 8.0, 9.0, 10.0], [7.0, 8.0, 9.0, 10.0]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == expected.dtype and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[6.9999957, 7.999995, 8.999994, 9.999993],
    [6.9999957, 7.999995, 8.999994, 9.999993]]]], np.float32)
high = np.array([[[[7.0000043, 8.000005, 9.000006, 10.000007],
    [7.0000043, 8.000005, 9.000006, 10.000007]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

assert x.untyped_storage().tolist() == x_bytes and w.untyped_storage().tolist() == w_bytes and bias.untyped_storage().tolist() == bias_bytes, "an input was changed"
print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
