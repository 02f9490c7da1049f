"""Whose fault an exception is, shown on a small framework made of NumPy."""

import msgspec
import numpy as np
import pytest
from frameworks.conformance import plain_cases

from graphparity.backends.numpy_source import NumpyBackend, NumpySource
from graphparity.backends.protocol import ADAPTER_ERROR, request_line
from graphparity.backends.serve import answer

pytestmark = pytest.mark.filterwarnings("default")  # a runner silences warnings, and this undoes that


def add(a, b):
    return a + b


def wrapped_add(*operands, **options):
    return add(*operands, **options)


def buggy_add(a, b):
    return a + None


def reply(write, convert=np.asarray, request=None):
    class Words(NumpySource):
        version, imports, reserved = "1", (), frozenset()

        has_lowering = staticmethod(lambda op, dtype: True)

        def statements(self):
            return [write()]

    class Adapter(NumpyBackend):
        source, to_numpy = Words, staticmethod(convert)

    backend = Adapter()
    backend.scope |= {"add": add, "wrapped_add": wrapped_add, "buggy_add": buggy_add}
    return answer(backend, request or request_line(plain_cases("add", "float32")[0]))


@pytest.mark.parametrize(
    "line",
    [
        "y = add(a, b, c=1)",
        "y = wrapped_add(a, b, c=1)",
        "y = np.plus(a, b)",
        "y = add(a, z)",
        "y = (",
        "z = a",
    ],
)
def test_a_wrong_call_is_ours(line):
    assert reply(lambda: line)["unsupported"].startswith(ADAPTER_ERROR)


def test_so_are_writing_the_source_converting_and_reading_the_case():
    assert reply(lambda: 1 / 0)["unsupported"].startswith(f"{ADAPTER_ERROR}: ZeroDivisionError")
    assert reply(lambda: "y = a + b", convert=float)["unsupported"].startswith(ADAPTER_ERROR)
    assert reply(str, request=msgspec.json.encode({"format": 9}))["unsupported"].startswith(ADAPTER_ERROR)


@pytest.mark.parametrize(
    ("line", "kind"), [("y = buggy_add(a, b)", "TypeError"), ("y = np.add(a, b.T)", "ValueError")]
)
def test_what_the_framework_raises_at_work_is_a_finding(line, kind):
    assert reply(lambda: line)["error"].startswith(kind)
