"""The LiteRT runners."""

import gc
import logging
import os
import re
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import distributions
from typing import ClassVar

from ai_edge_litert import schema_py_generated

from ...graph.case import Case
from ...graph.tensor import Array
from ..base import Unsupported
from ..numpy_source import NumpyBackend
from ..source import Source
from .converted import Converted
from .flatbuffer import Model
from .interpreter import LiteRt, LiteRtBuiltin

_TRAITS = ("nan_in_minmax", "quant_error", "reassociate", "pow_by_squaring")


def _installed_version(package: str) -> str:
    """Its distribution goes by several names, such as tensorflow-cpu."""
    owners = (each for each in distributions() if package in (each.read_text("top_level.txt") or "").split())
    return next((owner.version for owner in owners), "unknown")


class ConversionRefused(Exception):
    """Its first line is the converter's diagnosis. The converter's own opens with a path of the machine."""


class LiteRtBackend(NumpyBackend):
    name = "litert"
    source: ClassVar[type[Source]] = LiteRt
    compiles = True
    allow: ClassVar[Sequence[str]] = (*_TRAITS, "flush_subnormals")

    def __init__(self) -> None:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        logging.disable(logging.WARNING)  # the converter warns on every call
        super().__init__()
        self.scope |= {"Model": Model, "schema": schema_py_generated}
        # The converter's version, without the seconds that an import takes.
        self.libraries = {"tensorflow": _installed_version("tensorflow")}

    def run(self, case: Case) -> Sequence[Array]:
        # TensorFlow takes seconds to load, and shrinking a crash starts a runner for every attempt.
        if "tf" not in self.scope and Converted.converts(case.graph):
            self.scope["tf"] = import_module("tensorflow")
            gc.freeze()  # the collector need not scan it again and again
        try:
            return super().run(case)
        except Exception as error:
            if type(error).__name__ == "ConverterError" and (found := re.search("error: (.*)", str(error))):
                # Unquoted, the op's name stays in the sign that tells one error from another.
                raise ConversionRefused(found[1].replace("'", "") + f"\n{error}") from None
            if "div.cc" in str(error) and "!= zero_point" in str(error):
                raise Unsupported(
                    "LiteRT's quantized DIV checks for a zero divisor, and refuses it"
                ) from None
            raise


class LiteRtBuiltinBackend(LiteRtBackend):
    name = "litert-builtin"
    source = LiteRtBuiltin
    allow = (*_TRAITS, "dequantize_apart")
