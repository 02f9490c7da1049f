from collections import Counter

from soak.fixtures import SPACE, Plain

from graphparity.graph.passes import PASSES
from graphparity.harness.campaign.coverage import backend_cells, cells
from graphparity.harness.running.trial import Optimizer
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space


def coverage_of(seed, cases):
    """What the first CHEAP cases cover. A case left out or counted twice would change it."""
    generator = Generator(Space(**SPACE).claimed_by(Plain.ops, None))
    optimizer = Optimizer(PASSES, frozenset(Plain.ops))
    sent = (optimizer.prepare(generator.case(seed, index))[0].case for index in range(cases))
    return Counter(cell for case in sent for cell in cells(case) + backend_cells(case, Plain.hints, ()))
