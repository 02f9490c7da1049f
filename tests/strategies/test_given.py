"""`assert_parity` under Hypothesis."""

import pickle

import pytest
from hypothesis import Phase, given, settings
from support import IMPORT_PATH

import graphparity as gp
from graphparity import strategies as gs


def test_two_bugs_are_two_failures(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", IMPORT_PATH)

    @settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate, Phase.shrink])
    @given(gs.cases(ops=["clamp", "transpose"], dtypes=["float32"], max_nodes=1, max_elements=8))
    def test(case):
        gp.assert_parity(case, "two_bugs:TwoBugs")

    with pytest.raises(ExceptionGroup) as raised:
        test()
    errors = raised.value.exceptions
    assert all(isinstance(error, gp.ParityError) for error in errors)
    assert sorted(error.findings[0].case.graph.nodes[0].op for error in errors) == ["clamp", "transpose"]
    assert str(pickle.loads(pickle.dumps(errors[0]))) == str(errors[0])
