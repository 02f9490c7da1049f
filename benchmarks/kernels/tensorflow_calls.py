"""Every way that TensorFlow offers to do a workload, through its raw ops, which cost the least to call."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import tensorflow as tf
from tensorflow import raw_ops

from graphparity.graph import ops
from graphparity.graph.ops.sliding import join_shape, split_shape
from graphparity.graph.tensor import Array

from .workloads import Workload

Calls = Iterator[Callable[[], Any]]
Layer = Callable[[Any, ops.Layout], Any]
_ARITHMETIC = {"add": raw_ops.AddV2, "sub": raw_ops.Sub, "mul": raw_ops.Mul, "maximum": raw_ops.Maximum}


def calls(workload: Workload, arrays: list[Array], threads: int) -> Calls:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    node, (x, *others) = workload.node, map(tf.constant, arrays)
    match node:
        case ops.Pool():
            for layer in _pools(node, x):
                yield from _in_either_layout(layer, x, node.layout)
        case ops.Conv2d():
            for layer in _convolutions(node, *others):
                yield from _in_either_layout(layer, x, node.layout)
        case ops.Arithmetic() if not node.out_quant:  # its quantized add gives 32-bit results
            yield partial(_ARITHMETIC[node.op], x=x, y=others[0])
        case ops.Transpose():
            yield partial(raw_ops.Transpose, x=x, perm=tf.constant(node.perm))
        case ops.WeightsReshape():
            filters = tf.reshape(x, (node.groups, len(x) // node.groups, -1))
            transpose = partial(raw_ops.Transpose, x=filters, perm=tf.constant((0, 2, 1)))
            if others:
                row, axis = tf.reshape(others[0], (node.groups, 1, -1)), tf.constant(1)
                yield lambda: raw_ops.ConcatV2(values=[transpose(), row], axis=axis)
            else:
                yield transpose


def _in_either_layout(layer: Layer, x: Any, layout: ops.Layout) -> Calls:
    yield partial(layer, x, layout)
    if layout == "NCHW":  # which few of its CPU kernels take
        there, back = tf.constant((0, 2, 3, 1)), tf.constant((0, 3, 1, 2))
        yield lambda: raw_ops.Transpose(x=layer(raw_ops.Transpose(x=x, perm=there), "NHWC"), perm=back)


def _sliding(node: ops.Sliding, layout: ops.Layout) -> dict[str, Any]:
    padding = "SAME" if any(node.padding[0]) else "VALID"
    return {"strides": join_shape(layout, 1, 1, node.stride), "padding": padding}


def _pools(node: ops.Pool, x: Any) -> Iterator[Layer]:
    layouts: tuple[ops.Layout, ...] = ("NCHW", "NHWC")
    window = {
        layout: _sliding(node, layout) | {"ksize": join_shape(layout, 1, 1, node.size)} for layout in layouts
    }

    def average(x: Any, layout: ops.Layout) -> Any:
        return raw_ops.AvgPool(value=x, data_format=layout, **window[layout])

    yield {
        "max": lambda x, layout: raw_ops.MaxPool(input=x, data_format=layout, **window[layout]),
        "avg": average,
        "l2": lambda x, layout: raw_ops.Sqrt(x=average(raw_ops.Square(x=x), layout)),
    }[node.kind]
    if node.out_quant:
        pool = raw_ops.QuantizedMaxPool if node.kind == "max" else raw_ops.QuantizedAvgPool
        limits = {"min_input": tf.constant(0.0), "max_input": tf.constant(1.0)}
        yield lambda x, layout: pool(
            input=raw_ops.Bitcast(input=x, type=tf.quint8), **limits, **window[layout]
        )[0]
    elif node.size == split_shape(node.layout, tuple(x.shape))[2] and node.kind == "avg":
        axes = {"NCHW": tf.constant((2, 3)), "NHWC": tf.constant((1, 2))}
        yield lambda x, layout: raw_ops.Mean(input=x, axis=axes[layout], keep_dims=True)


def _convolutions(node: ops.Conv2d, weights: Any, bias: Any) -> Iterator[Layer]:
    weights = tf.transpose(weights, (1, 2, 3, 0) if node.channels_last else (2, 3, 1, 0))
    convolve = raw_ops.Conv2D
    if node.groups > 1:
        weights, convolve = tf.transpose(weights, (0, 1, 3, 2)), raw_ops.DepthwiseConv2dNative
    yield lambda x, layout: raw_ops.BiasAdd(
        value=convolve(input=x, filter=weights, data_format=layout, **_sliding(node, layout)),
        bias=bias,
        data_format=layout,
    )


def to_numpy(result: Any) -> Any:
    return (tf.bitcast(result, tf.uint8) if result.dtype == tf.quint8 else result).numpy()
