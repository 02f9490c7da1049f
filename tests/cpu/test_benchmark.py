"""The kernel benchmark's workloads are valid, and `cpu` gets the large shapes right."""

import pytest
from kernels import cpu_calls
from kernels.workloads import CONVOLUTION, workloads

from graphparity.graph.case import Case
from graphparity.graph.reference import evaluate


def test_fresh_shapes_differ_and_repeat():
    fixed, fresh = workloads(), workloads(1)
    assert sum(workload.group != CONVOLUTION for workload in fixed) >= 40
    assert sum(a.graph == b.graph for a, b in zip(fixed, fresh, strict=True)) <= 2
    assert fresh == workloads(1)


@pytest.mark.parametrize(
    "workload", workloads(1)[::2], ids=lambda workload: f"{workload.group} {workload.name}"
)
def test_the_timed_call_is_right_each_time(workload):
    arrays = workload.arrays()
    accepted = evaluate(Case(workload.graph, dict(zip(workload.graph.inputs, arrays, strict=True))))["y"]
    (call,) = cpu_calls.calls(workload, arrays, threads=1)
    assert all(accepted.accepts(result).all() for result in [call(), call()])
