"""Plants a small error in one random output element of each default case, and counts how many are caught.

A float is changed by 2% (a zero, an infinity or a NaN, which that would not change, becomes 0.02), an integer
by 2% and at least 1, a code by one, and a bool is flipped.
"""

import argparse
from collections import Counter

import numpy as np
from faults.plain import PlainBackend

from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import FINITE_RANGE, FLOATS, TensorType
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space


def changed(value: float, kind: TensorType, sign: int) -> float:
    if kind.dtype in FLOATS:
        return value * (1 + 0.02 * sign) if value and np.isfinite(value) else 0.02
    step = sign * (max(1, round(abs(value) * 0.02)) if kind.dtype == "int32" else 1)
    least, greatest = FINITE_RANGE[kind.dtype]
    return value + step if least <= value + step <= greatest else value - step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    np.seterr(all="ignore")
    generator, rng = Generator(Space()), np.random.default_rng(arguments.seed)
    planted, caught = Counter[str](), Counter[str]()
    for index in range(arguments.cases):
        case = generator.case(arguments.seed, index)
        slot = rng.integers(len(case.graph.outputs))
        name, output = case.graph.outputs[slot], np.array(PlainBackend().run(case)[slot])
        kind, element = case.graph.types[name], rng.integers(output.size)
        output.flat[element] = changed(float(output.flat[element]), kind, rng.choice((-1, 1)))
        planted[kind.dtype] += 1
        caught[kind.dtype] += not evaluate(case)[name].accepts(output).all()
    for dtype, count in sorted(planted.items()):
        print(f"{dtype:10}{caught[dtype] / count:7.1%} of {count}")
    print(f"{'all':10}{caught.total() / planted.total():7.1%} of {planted.total()}")


if __name__ == "__main__":
    main()
