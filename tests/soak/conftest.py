import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from soak_process import SoakProcess

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True, scope="module")
def importable_backends(cached_bytecode):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join(str(ROOT / name) for name in ("tests", "benchmarks")))
        yield


@pytest.fixture
def start(tmp_path):
    """Starts `graphparity soak`, and kills it when the test ends."""
    with ExitStack() as stack:
        yield lambda *flags, out="run", **more: stack.enter_context(
            SoakProcess(tmp_path / out, *flags, **more)
        )
