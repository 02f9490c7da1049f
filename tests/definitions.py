"""Ops that are registered only while a test runs."""

from unittest.mock import patch

from graphparity.graph.ops import OPS


def scratch_registry():
    """Whatever is registered inside it is forgotten afterwards."""
    return patch.dict(OPS)
