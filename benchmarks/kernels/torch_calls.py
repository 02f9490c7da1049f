"""Every way that PyTorch offers to do a workload, from and to dense tensors in the workload's layout."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from graphparity.graph import ops
from graphparity.graph.tensor import Array

from .workloads import QUANT, Workload

Calls = Iterator[Callable[[], Any]]


def calls(workload: Workload, arrays: list[Array], threads: int) -> Calls:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    node, tensors = workload.node, [torch.from_numpy(array) for array in arrays]
    match node:
        case ops.Pool() | ops.Conv2d():
            if node.channels_last:  # logically NCHW, stored channels last
                tensors = [t.permute(0, 3, 1, 2) if t.dim() == 4 else t for t in tensors]
            for call in (_pools if isinstance(node, ops.Pool) else _convolutions)(node, *tensors):
                yield partial(_stored_as, node, call)
        case ops.Arithmetic() if node.out_quant:
            yield partial(torch.ops.quantized.add, *map(_quantized, tensors), QUANT.scale, QUANT.zero_point)
        case ops.Arithmetic():
            yield partial(getattr(torch, node.op), *tensors)
            if node.op == "maximum":
                yield partial(torch.clamp_min, tensors[0], tensors[1].item())
        case ops.Transpose():
            yield tensors[0].permute(node.perm).contiguous
            if node.perm == (0, 2, 3, 1):
                yield lambda: tensors[0].contiguous(memory_format=torch.channels_last).permute(node.perm)
        case ops.WeightsReshape():
            weights, *bias = tensors
            matrix = weights.view(node.groups, len(weights) // node.groups, -1).transpose(1, 2).squeeze(0)
            if bias:
                row = bias[0].view(node.groups, 1, -1).squeeze(0)
                yield partial(torch.cat, [matrix, row], -2)
                yield lambda: torch.cat([matrix.contiguous(), row], -2)
            else:
                yield matrix.contiguous


def _stored_as(node: ops.Sliding, call: Callable[[], Any]) -> Any:
    return (call().permute(0, 2, 3, 1) if node.channels_last else call()).contiguous()


def _quantized(codes: Any) -> Any:
    return torch._make_per_tensor_quantized_tensor(codes, QUANT.scale, QUANT.zero_point)


def _pools(node: ops.Pool, x: Any) -> Calls:
    before, after = node.padding[0]
    window = {
        "kernel_size": node.size,
        "stride": node.stride,
        "padding": before,
        "ceil_mode": before != after,
    }
    average = partial(functional.avg_pool2d, **window, count_include_pad=False)
    pool = {
        "max": partial(functional.max_pool2d, **window),
        "avg": average,
        "l2": lambda x: average(x.square()).sqrt_(),
    }[node.kind]
    if node.out_quant:
        if node.kind == "max":
            yield partial(pool, x)
        x = _quantized(x)
    yield partial(pool, x)
    if not node.channels_last:
        yield lambda: pool(x.contiguous(memory_format=torch.channels_last))
    if x.dtype == torch.float32 and node.kind != "l2":
        yield lambda: pool(x.to_mkldnn()).to_dense()
    if node.size == x.shape[2:] and node.kind == "avg":
        yield partial(functional.adaptive_avg_pool2d, x, 1)
        yield partial(torch.mean, x, (2, 3), keepdim=True)


def _convolutions(node: ops.Conv2d, *operands: Any) -> Calls:
    yield partial(functional.conv2d, *operands, node.stride, node.padding[0][0], groups=node.groups)


def to_numpy(result: Any) -> Any:
    return (result.int_repr() if result.is_quantized else result).numpy()
