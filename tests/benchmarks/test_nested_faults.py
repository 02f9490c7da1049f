import numpy as np
import pytest
from faults.plain import PlainBackend
from nested_faults import PAIRS
from nested_faults.nesting import differ

from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space


@pytest.mark.parametrize("name", PAIRS)
def test_each_fault_of_a_pair_changes_an_answer(name, monkeypatch):
    first, both, ops = PAIRS[name]
    generator = Generator(Space(ops=ops))
    # A fault that varies by run must not differ from its second by chance.
    seeded = np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=0: seeded(seed))
    assert (first.name, first.version) == (both.name, both.version)
    for one, other in ((PlainBackend, first), (first, both)):
        assert any(differ(one, other, generator.case(0, index)) for index in range(1500))
