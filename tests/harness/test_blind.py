"""Verdicts, shrinking and the optimizer's check on graphs whose proven ranges are blind."""

import msgspec
import pytest
from faults.cases import case, node, tensor
from faults.plain import PlainBackend
from faults.stacks import HalfAccumulating, stack

from graphparity.backends.protocol import PROTOCOL, Greeting, Output, Reply
from graphparity.graph.case import Graph
from graphparity.graph.documents import tensor_document
from graphparity.graph.reference.sharpness import TOO_WIDE
from graphparity.graph.tensor import Tensor
from graphparity.harness.running.runner import Answer
from graphparity.harness.running.trial import Optimizer, Trial
from graphparity.harness.running.verdict import Failure, Unjudged, judge
from graphparity.harness.shrinking.cutting import operations
from graphparity.harness.shrinking.localizing import localize
from graphparity.harness.shrinking.probe import Failing, Probe

DEEP = stack(10, "float32", channels=16, side=4)


class Zeros(PlainBackend):
    def conv2d(self, step):
        return 0 * super().conv2d(step)


class Scaled(PlainBackend):
    def conv2d(self, step):
        return super().conv2d(step) * (1.05 if step.node.name == "c8" else 1)


def verdict(trial, backend, allow=()):
    documents = [tensor_document(Tensor(array).type, array) for array in backend().run(trial.case)]
    reply = Reply([msgspec.json.decode(msgspec.json.encode(document), type=Output) for document in documents])
    return judge(
        trial, Answer(reply, "", [], 0), Greeting(protocol=PROTOCOL, name="test", version="0", allow=allow)
    )


@pytest.mark.parametrize("backend", [Zeros, Scaled])
def test_a_failure_by_the_estimate_says_so_and_is_cut_down_until_a_range_confirms_it(backend):
    trial = Trial(DEEP)
    assert verdict(trial, PlainBackend) is None
    failure = verdict(trial, backend)
    assert "by an estimate" in failure.message
    probe = Probe(lambda part: verdict(part, backend))
    culprit = localize(Failing(trial, failure), probe, lambda _: True)
    assert len(operations(culprit.trial.case)) == 1
    assert "estimate" not in culprit.failure.message


def test_an_answer_that_only_a_blind_trait_accepts_is_unjudged_for_every_backend_that_gives_it():
    trial, allow = Trial(stack(6, "bfloat16", "equal", side=4)), HalfAccumulating.allow
    assert verdict(trial, PlainBackend, allow) is None
    for _ in range(2):
        assert verdict(trial, HalfAccumulating, allow) == Unjudged(TOO_WIDE)
        assert verdict(trial, Zeros, allow) == Unjudged(TOO_WIDE)
        assert isinstance(verdict(trial, Zeros), Failure)


def changing(name, **changes):
    def rule(graph):
        nodes = [node.replace(**changes) if node.name == name else node for node in graph.nodes]
        return Graph(graph.inputs, nodes, graph.outputs)

    return rule


def test_a_pass_cannot_turn_an_unjudged_case_into_a_checked_one():
    nodes = node("div", "a", "b", name="p"), node("div", "a", "b", name="q"), node("less_equal", "p", "q")
    blind = case(*nodes, a=tensor([1]), b=tensor([3]))
    trial, _, wrong = Optimizer([changing("y", inputs=("b", "a"))]).prepare(blind)
    assert wrong is None
    assert trial.case is blind
    assert verdict(trial, PlainBackend) == Unjudged(TOO_WIDE)


def test_a_wrong_pass_is_caught_at_the_end_of_a_deep_graph():
    assert "changed r10" in Optimizer([changing("r10", max=0)]).prepare(DEEP)[2].message
    assert "changed r10" in Optimizer([changing("c9", inputs=("r9", "w0"))]).prepare(DEEP)[2].message
    assert Optimizer([changing("r9", max=1e6)]).prepare(DEEP)[2] is None
