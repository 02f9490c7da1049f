"""Ops that are registered only while a test runs."""

import sys
from contextlib import contextmanager
from importlib import import_module
from unittest.mock import patch

from graphparity.graph.ops import OPS


@contextmanager
def scratch_registry():
    """With softmax, matmul and concat. Whatever is registered meanwhile is forgotten afterwards."""
    with patch.dict(OPS):
        for name in {"matmul", "softmax", "concat"} - OPS.keys():
            sys.modules.pop(f"graphparity.graph.ops.{name}", None)
            import_module(f"graphparity.graph.ops.{name}")
        yield
