"""What the optimizer costs, and how often each pass fires. Run it as `python benchmarks/optimizer.py`."""

import time
import timeit
from collections import Counter

from graphparity.graph.case import Graph
from graphparity.graph.ops import Reshape
from graphparity.graph.passes import optimize, rewrites
from graphparity.graph.tensor import TensorType
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

CASES = 10_000


def cost(graphs: list[Graph]) -> float:
    """CPU microseconds for one graph, at the best of several runs."""
    runs = timeit.repeat(lambda: list(map(optimize, graphs)), timer=time.process_time, number=1, repeat=15)
    return min(runs) / len(graphs) * 1e6


def main() -> None:
    generator = Generator(Space())
    fired: Counter[str] = Counter()
    five = []
    for index in range(CASES):
        graph = generator.case(0, index).graph
        fired.update({rewrite.name for rewrite in rewrites(graph)})
        five += [graph] * (len(graph.nodes) == 5)
    for name, count in fired.most_common():
        print(f"{name}: fires on {count / CASES:.1%} of cases")
    print(f"5 nodes: {cost(five):.0f} µs")
    print(f"5 nodes, no pass fires: {cost([g for g in five if optimize(g) is g]):.0f} µs")
    for length in (1_000, 10_000):
        chain = [Reshape(name=f"v{i + 1}", inputs=(f"v{i}",), shape=(2, 3)) for i in range(length)]
        graph = Graph({"v0": TensorType("float32", (6,))}, chain, [f"v{length}"])
        print(f"a chain of {length:,} reshapes: {cost([graph]) / 1e3:.1f} ms")


if __name__ == "__main__":
    main()
