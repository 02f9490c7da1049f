"""The passes on generated graphs, judged by the reference."""

from collections import Counter

from graphparity.graph.passes import PASSES, rewrites
from graphparity.graph.reference import evaluate
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space


def test_every_pass_fires_and_keeps_the_answers():
    generator, fired = Generator(Space(max_elements=128)), Counter()
    for index in range(3000):
        case = generator.case(0, index)
        for name, *graphs in rewrites(case.graph):
            fired[name] += 1
            before, after = (evaluate(case.with_graph(graph)) for graph in graphs)
            for old, new in zip(graphs[0].outputs, graphs[1].outputs, strict=True):
                assert before[old].overlaps(after[new]).all(), f"{name}\n{case!r}"
    assert set(fired) == {rule.__name__ for rule in PASSES}
