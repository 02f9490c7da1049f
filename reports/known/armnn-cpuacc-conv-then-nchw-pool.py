"""conv2d → avg pool gives wrong values"""

import sys

import numpy as np

from pathlib import Path
from typing import Any

import pyarmnn as ann

creation = ann.CreationOptions()
for folder in Path(ann.__file__).parents[3].glob("*/armnn[0-9]*"):  # where Debian keeps the backends
    creation.m_DynamicBackendsPath = str(folder)
runtime = ann.IRuntime(creation)
available = [str(backend) for backend in runtime.GetDeviceSpec().GetSupportedBackends()]
assert available, "Arm NN has no backend"
BACKEND = "CpuAcc" if "CpuAcc" in available else "CpuRef"
DATA_TYPES = {
    "float32": ann.DataType_Float32,
    "float16": ann.DataType_Float16,
    "int32": ann.DataType_Signed32,
    "bool": ann.DataType_Boolean,
    "uint8": ann.DataType_QAsymmU8,
    "int8": ann.DataType_QAsymmS8,
}


def info(dtype: str, shape: Any, quant: Any = ()) -> Any:
    return ann.TensorInfo(ann.TensorShape(tuple(shape) or (1,)), DATA_TYPES[dtype], *quant)


def const(array: Any, quant: Any = ()) -> Any:
    return ann.ConstTensor(info(array.dtype.name, array.shape, quant), np.array(array, order="C", ndmin=1))


def describe(kind: Any, **fields: Any) -> Any:
    descriptor = kind()
    for name, value in fields.items():
        setattr(descriptor, f"m_{name}", value)
    return descriptor


class Network:
    """A value is the output slot of a layer. A quant is (scale, zero point)."""

    def __init__(self) -> None:
        self.net = ann.INetwork()
        self.feeds: list[Any] = []

    def layer(self, layer: Any, inputs: list[Any], *result_type: Any) -> Any:
        for slot, value in enumerate(inputs):
            value.Connect(layer.GetInputSlot(slot))
        layer.GetOutputSlot(0).SetTensorInfo(info(*result_type))
        return layer.GetOutputSlot(0)

    def input(self, array: Any, quant: Any = ()) -> Any:
        self.feeds.append(const(array, quant))
        return self.layer(
            self.net.AddInputLayer(len(self.feeds) - 1), [], array.dtype.name, array.shape, quant
        )

    def constant(self, array: Any, quant: Any = ()) -> Any:
        return self.layer(
            self.net.AddConstantLayer(const(array, quant)), [], array.dtype.name, array.shape, quant
        )

    def run(self, *outputs: Any) -> list[Any]:
        """Each output is a value, its dtype and its shape."""
        arrays, tensors = [], []
        for number, (value, dtype, shape) in enumerate(outputs):
            value.Connect(self.net.AddOutputLayer(number).GetInputSlot(0))
            arrays.append(np.full(shape, 77, "uint8" if dtype == "bool" else dtype))  # 77 if left unwritten
            # The public wrapper of this class has no bool.
            tensors.append(ann._generated.pyarmnn.Tensor(info(dtype, shape), arrays[-1].reshape(-1).data))
        backends = [ann.BackendId(BACKEND)]
        optimized, _ = ann.Optimize(self.net, backends, runtime.GetDeviceSpec(), ann.OptimizerOptions())
        network, _ = runtime.LoadNetwork(optimized)
        try:
            runtime.EnqueueWorkload(network, list(enumerate(self.feeds)), list(enumerate(tensors)))
        finally:
            runtime.UnloadNetwork(network)
        # To Arm NN, any byte but 0 is true.
        return [array.astype(dtype) for array, (_, dtype, _) in zip(arrays, outputs, strict=True)]


print("armnn", ann.GetVersion() + "+" + BACKEND)

x = np.array([[[[1.0]], [[2.0]]]], "float32")
w = np.array([[[[3.0]]]], "float32")

m = Network()
x_layer = m.input(x)
t = m.layer(m.net.AddConvolution2dLayer(describe(ann.Convolution2dDescriptor, StrideY=1, StrideX=1,
    PadTop=0, PadBottom=0, PadLeft=0, PadRight=0, DataLayout=ann.DataLayout_NHWC, DilationY=1, DilationX=1,
    BiasEnabled=False), const(w)), [x_layer], "float32", [1, 2, 1, 1])
y = m.layer(m.net.AddPooling2dLayer(describe(ann.Pooling2dDescriptor,
    PoolType=ann.PoolingAlgorithm_Average, PoolHeight=2, PoolWidth=1, StrideY=1, StrideX=1, PadTop=0,
    PadBottom=1, PadLeft=0, PadRight=0, DataLayout=ann.DataLayout_NCHW,
    OutputShapeRounding=ann.OutputShapeRounding_Floor, PaddingMethod=ann.PaddingMethod_IgnoreValue)), [t],
    "float32", [1, 2, 1, 1])
[y] = m.run((y, "float32", [1, 2, 1, 1]))

actual = y
expected = np.array([[[[1.5]], [[3.0]]]], np.float32)
print("expected:", expected, "actual:", actual, sep="\n")
assert actual.dtype == "float32" and actual.shape == expected.shape, "wrong dtype or shape"
# Every right answer, however it is rounded, lies between these.
low = np.array([[[[1.4999983]], [[2.9999967]]]], np.float32)
high = np.array([[[[1.5000017]], [[3.0000033]]]], np.float32)
ok = np.all((low <= actual) & (actual <= high))

print("right" if ok else "WRONG")
sys.exit(0 if ok else 1)
