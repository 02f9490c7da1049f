import pytest
from support import IMPORT_PATH

from graphparity.harness.running.panel import close_runners


@pytest.fixture(autouse=True)
def planted_backends(monkeypatch, tmp_path):
    """Runners can import the faulty backends, and none is carried from one test to the next."""
    monkeypatch.setenv("PYTHONPATH", IMPORT_PATH)
    monkeypatch.chdir(tmp_path)
    yield
    close_runners()
