"""For runtimes that take a whole model, and exchange plain NumPy arrays."""

from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import numpy as np

from ..graph.tensor import Array, Quant, TensorType
from .lowering import Value
from .source import Source, number
from .source_backend import SourceBackend


class NumpySource(Source):
    def input_statements(self, name: str) -> list[str]:
        values = self.data(self.case.values[name], f"{self.names[name]}_values")
        return [f'{self.names[name]} = np.array({values}, "{self.graph.types[name].dtype}")']

    def as_numpy(self, name: str) -> str:
        return self.names[name]

    def has_dtype(self, name: str) -> str:
        return f'actual.dtype == "{self.graph.types[name].dtype}"'

    def listed(self, names: Iterable[str]) -> str:
        return f"[{', '.join(self.names[name] for name in names)}]"

    @property
    def computed(self) -> list[str]:
        """The outputs that are not inputs, once each."""
        return [name for name in dict.fromkeys(self.graph.outputs) if name not in self.graph.inputs]


class NumpyBackend(SourceBackend):
    def to_framework(self, array: Array, kind: TensorType) -> Any:
        return array

    def to_numpy(self, tensor: Any) -> Array:
        return np.asarray(tensor)


def quant_argument(quant: Quant | None) -> str:
    return f", ({number(quant.scale)}, {quant.zero_point})" if quant else ""


def type_arguments(kind: TensorType | Value) -> str:
    """A type as the model-building helpers take it."""
    return f'"{kind.dtype}", {list(kind.shape)}{quant_argument(kind.quant)}'


def carried(package: str, file: str) -> list[str]:
    """The lines of a helper module after its one-line docstring, for a reproducer to carry."""
    lines = files(package).joinpath(file).read_text(encoding="utf-8").splitlines()[2:]
    return [*(line for line in lines if line != "import numpy as np"), "", ""]
