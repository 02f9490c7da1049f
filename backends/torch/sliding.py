"""Pooling and convolution in PyTorch, whose kernels take channels first and pad both sides alike."""

import math
from abc import abstractmethod
from typing import ClassVar

from ...graph import ops
from ...graph.ops import WindowAxis
from ...graph.ops.geometry import channels_first, divisors, reach
from ...graph.tensor import FLOATS, QUANTIZED, Quant, Tensor
from ..lowering import Value, lowers
from ..tensor_library import TensorLibrary


def _pads_natively(node: ops.Pooling, axes: list[WindowAxis]) -> bool:
    if len(axes) == 3 and getattr(node, "kind", "max") != "max" and any(a.extent < a.size for a in axes):
        return False  # avg_pool3d wants the window to fit without its padding
    return all(axis.before == axis.after <= axis.size // 2 for axis in axes)


def _divides_natively(node: ops.Pool, axes: list[WindowAxis]) -> bool:
    return not node.exclude_padding or _pads_natively(node, axes)


class TorchSliding(TensorLibrary):
    uneven_same: ClassVar[bool] = True  # whether a convolution's "same" may pad one side more

    @abstractmethod
    def codes(self, x: Value) -> Value:
        """A quantized value as plain integers."""

    @abstractmethod
    def from_codes(self, codes: str, quant: Quant | None) -> str: ...

    def kernel(self, function: str, tensors: list[Value], options: dict[str, object]) -> str:
        """A call of a compute kernel, which a mode may send elsewhere."""
        arguments = [
            *map(str, tensors),
            *(f"{name}={self.argument(value)}" for name, value in options.items()),
        ]
        return f"{function}({', '.join(arguments)})"

    def pools_in_1d(self, x: Value) -> bool:
        return x.dtype in FLOATS or x.quant is not None

    def widened(self, x: Value, axes: list[WindowAxis]) -> Value:
        """A kernel for plain 8-bit integers may count cells in that type, and then refuses a larger plane."""
        if x.dtype in QUANTIZED and math.prod(axis.padded for axis in axes) > 127:
            return Value(self.cast(x, "int32"), "int32", x.shape)
        return x

    def _padded(
        self, node: ops.Pooling, axes: list[WindowAxis], x: Value, fill: float
    ) -> tuple[Value, list[WindowAxis]]:
        """A channels-first value with any padding that the kernel cannot add, and the axes left to it."""
        if _pads_natively(node, axes):
            return x, axes
        # Padding that no window reaches is left out, or rounding up could start a window in it.
        padding = [(axis.before, min(axis.after, reach(axis))) for axis in axes]
        padded = self.pad(self.codes(x), ((0, 0), (0, 0), *padding), fill)
        x = x.become(self.let("padded", self.from_codes(padded.code, x.quant)), padded.shape)
        return x, [a._replace(extent=n, before=0, after=0) for a, n in zip(axes, x.shape[2:], strict=True)]

    def _slide(self, kind: str, x: Value, axes: list[WindowAxis], **more: object) -> Value:
        shape = (*x.shape[:2], *[axis.windows for axis in axes])
        if len(axes) == 1 and ("divisor_override" in more or not self.pools_in_1d(x)):
            image = x.become(f"{x}.unsqueeze(2)", (*x.shape[:2], 1, x.shape[2]))
            return x.become(f"{self._slide(kind, image, [WindowAxis(1), *axes], **more)}.squeeze(2)", shape)
        _, size, stride, padding, _, dilation, ceil = zip(*axes, strict=True)
        options: dict[str, object] = {"kernel_size": size, "stride": stride}
        if any(padding):
            options["padding"] = padding
        if max(dilation) > 1:
            options["dilation"] = dilation
        if any(ceil):
            options["ceil_mode"] = True
        call = self.kernel(f"F.{kind}_pool{len(axes)}d", [x], options | more)
        if "return_indices" in more:
            self.reaches("max_pool_indices", x)
            return x.become(f"{call}[1]", shape)
        self.reaches("pool", x, kind)
        return x.become(call, shape)

    def max_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        layout = channels_first(node.layout)
        x, axes = self._padded(node, axes, self.relabel(x, node.layout, layout), x.lowest)
        return self.relabel(self._slide("max", x, axes), layout, node.layout)

    def max_pool_of_codes(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        pooled = TorchSliding.max_pool(self, node, axes, self.widened(x, axes))
        return pooled if pooled.dtype == x.dtype else x.become(self.cast(pooled, x.dtype), pooled.shape)

    def can_average(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> bool:
        return _divides_natively(node, axes) and (len(axes) < 3 or x.dtype not in FLOATS)

    def avg_pool(self, node: ops.Pool, axes: list[WindowAxis], x: Value) -> Value:
        layout = channels_first(node.layout)
        x, left = self._padded(node, axes, self.relabel(x, node.layout, layout), x.zero)
        if len(axes) == 2 and all(a.size == a.extent == a.padded for a in axes) and self.prefers_same:
            self.reaches("pool", x, "avg")
            mean = x.become(
                self.kernel("F.adaptive_avg_pool2d", [x], {"output_size": 1}), (*x.shape[:2], 1, 1)
            )
        elif _divides_natively(node, axes):
            mean = self._slide("avg", x, left, **{"count_include_pad": False} if node.exclude_padding else {})
        else:
            sums = self.named("sums", self._slide("avg", x, left, divisor_override=1))
            counts = self.let("counts", self.constant(Tensor(divisors(node, axes))))
            mean = sums.become(f"torch.div({sums}, {counts})")
        return self.relabel(mean, layout, node.layout)

    @lowers("max_pool_indices")
    def indices(self, node: ops.MaxPoolIndices, x: Value) -> str:
        axes = self.window_axes(node)
        layout = channels_first(node.layout)
        image = self.relabel(self.widened(self.codes(x), axes), node.layout, layout)
        channels, plane = image.shape[1], math.prod(image.shape[2:])
        padded, left = self._padded(node, axes, image, image.lowest)
        found = self._slide("max", padded, left, return_indices=True)
        if padded is not image:
            # Padding can only win a tie with every real cell of the window, and then any of those is right.
            shape = (1, 1, *image.shape[2:])
            cells, _ = self._padded(
                node, axes, Value(f"torch.arange({plane}).reshape{shape}", "int32", shape), -1
            )
            cell = self.let("cell", f"torch.take({cells}, {found})")
            found = found.become(f"torch.where({cell} < 0, {self._slide('max', cells, left)}, {cell})")
        if channels > 1:  # the kernel counts within a plane
            channel = f"torch.arange({channels}).reshape{(channels, *[1] * len(axes))}"
            found = self.named("in_plane", found)
            flat = (
                f"{found} * {channels} + {channel}"
                if node.channels_last
                else f"{channel} * {plane} + {found}"
            )
            found = found.become(f"({flat})")
        return f"{self.relabel(found, layout, node.layout)}.int()"

    @lowers("conv2d")
    def conv2d(self, node: ops.Conv2d, x: Value, weights: Value, bias: Value | None = None) -> Value:
        axes = self.window_axes(node)
        x, weights = (self.relabel(operand, node.layout, "NCHW") for operand in (x, weights))
        symmetric = all(before == after for before, after in node.padding)
        same = node.stride == (1, 1) and all((a.before, a.after) == a.same_padding for a in axes)
        options: dict[str, object] = {} if node.stride == (1, 1) else {"stride": node.stride}
        if same and (self.prefers_same if symmetric else self.uneven_same):
            options["padding"] = "same"
        elif not symmetric:
            x = self.named("padded", self.pad(x, ((0, 0), (0, 0), *node.padding), 0))
        elif any(axis.before for axis in axes):
            options["padding"] = tuple([axis.before for axis in axes])
        if node.dilation != (1, 1):
            options["dilation"] = node.dilation
        if node.groups > 1:
            options["groups"] = node.groups
        self.reaches("conv2d", x)
        call = self.kernel("F.conv2d", [x, weights] if bias is None else [x, weights, bias], options)
        shape = (x.shape[0], weights.shape[0], *[axis.windows for axis in axes])
        return self.relabel(x.become(call, shape), "NCHW", node.layout)
