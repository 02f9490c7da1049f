"""What holds of every registered op. It all follows from the declarations, so a new op needs no line here."""

import math
import subprocess
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from frameworks.conformance import alone, running, side_by_side
from support import IMPORT_PATH, generated

from graphparity import Backend, load_case, save_case
from graphparity.backends.armnn.backend import SYSTEM_PYTHON
from graphparity.backends.protocol import ADAPTER_ERROR
from graphparity.backends.registry import BUILT_IN
from graphparity.backends.serve import greeting
from graphparity.graph.facts import facts, needs
from graphparity.graph.facts.of_nodes import of_definition
from graphparity.graph.ops import OPS, Count, Quantization
from graphparity.harness.cli.backends import support
from graphparity.harness.running.trial import Optimizer, Trial
from graphparity.harness.running.verdict import Failure
from graphparity.harness.runs.records import Symptom
from graphparity.harness.triage.investigator import Investigator
from graphparity.harness.triage.ledger import Ledger
from graphparity.harness.triage.subject import Subject
from graphparity.harness.triage.triggers import holds, name_of
from graphparity.harness.triage.writeup import FindingWriter

PLAIN = "faults.plain:PlainBackend"
THRESHOLD = 3
# The explainer's own faults. Once one is mended, its test fails until its line is deleted.
WRONGLY_EXPLAINED = {
    ("transpose", "s"): "it asks for an extent ≥ 3, though shape (2, 2) fails too",
    ("broadcast_to", "s"): "no fact counts the elements on the axes that are not stretched",
    ("pad", "s"): "no fact counts the elements on the axes that are not padded",
}


@cache
def cases_of(op):
    return generated(16 * len(OPS[op].dtypes(op)), ops=[op], max_nodes=1, max_elements=128)


@cache
def ordinary_cases_of(op):
    """By dtype, on values that set off no framework's own bugs."""
    by_dtype = {dtype: [] for dtype in OPS[op].dtypes(op)}
    for case in cases_of(op):
        (node,) = case.graph.nodes
        by_dtype[case.graph.dtype_of(node)].append(alone(case, node, {}))
    return by_dtype


@pytest.mark.parametrize("op", OPS)
def test_it_is_generated_in_every_dtype_stored_and_loaded(op, tmp_path):
    assert all(ordinary_cases_of(op).values())
    for case in cases_of(op):
        save_case(case, tmp_path / "case.json")
        assert load_case(tmp_path / "case.json") == case


def telling(cases):
    """First those that have something to get wrong, in a rank that most kernels take, and plainly."""

    def oddness(case):
        usual = all(kind.size > 3 and kind.rank < 5 for kind in case.graph.types.values())
        return not usual, needs(case.graph, *case.graph.nodes)

    return sorted(cases, key=oddness)


@pytest.mark.parametrize("backend", [*BUILT_IN, PLAIN])
def test_it_runs_on_every_backend_that_claims_it(backend):
    """A framework's bug may spoil a case, so an op and dtype fails only if most of three cases do."""
    probe = ["env", SYSTEM_PYTHON, "-c", "import pyarmnn"]
    if backend == "armnn" and subprocess.run(probe, capture_output=True).returncode:
        pytest.skip(f"needs Debian's Arm NN: {BUILT_IN['armnn'].install}")
    cells = {(op, dtype): telling(own) for op in OPS for dtype, own in ordinary_cases_of(op).items()}
    if backend == "torch-compile":  # which has the lowerings of `torch`, and takes long over each
        cells = {(op, dtype): own for (op, dtype), own in cells.items() if dtype == OPS[op].dtypes(op)[0]}
    unclaimed = [cell for cell in cells if backend != PLAIN and support(backend, *cell) == "unsupported"]
    with running(backend, PYTHONPATH=IMPORT_PATH) as runner:
        assert [cell for cell in unclaimed if not runner.reply(cells.pop(cell)[0]).unsupported] == []
        if runner.greeting.get("compiles"):
            cells = {cell: cells[cell] for cell in suspects(runner, cells, list(cells))}
        assert {cell: faults for cell in cells if (faults := most_faults(runner, cells[cell]))} == {}


def suspects(runner, cells, among):
    """A compiler gets one case of each cell in one graph, which is halved for as long as it fails."""
    if not runner.fault(side_by_side([cells[cell][0] for cell in among])):
        return []
    half = len(among) // 2
    return suspects(runner, cells, among[:half]) + suspects(runner, cells, among[half:]) if half else among


def most_faults(runner, cases):
    right, faults = 0, []
    for case in cases:
        fault = runner.fault(case, ["quant_error"])
        assert ADAPTER_ERROR not in (fault or "")
        right += not fault
        faults += [f"{fault}\n{case!r}"] if fault and not fault.startswith("unsupported") else []
        if 2 in (right, len(faults)):
            break
    return [] if right > len(faults) else faults or ["it declined every case"]


class Planted(Subject):
    """A backend in this process, which raises an error wherever its fault fires and is right elsewhere."""

    def __init__(self, op, fault):
        runner = SimpleNamespace(spec="planted", greeting=greeting(Backend()), stop=lambda: None)
        super().__init__("planted", runner)
        self.op, self.fault = op, fault

    def fires(self, graph):
        return any(node.op == self.op and self.fault(node, graph.operand_types(node)) for node in graph.nodes)

    def check(self, trial, patience=1):
        return Failure(Symptom("error", "planted"), "planted") if self.fires(trial.case.graph) else None


def on_attribute(op, name, kind):
    def fault(node, types):
        value, x = getattr(node, name), types[node.signature.main]
        if isinstance(kind, Quantization):
            return bool(value and value.zero_point)
        if isinstance(value, str):
            return value == max(getattr(case.graph.nodes[0], name) for case in cases_of(op))
        if isinstance(kind, Count) or not kind.values(x):
            return np.max(value, initial=0) >= THRESHOLD
        return value != kind.values(x)[0]

    return fault


def on_label(name):
    def fault(node, types):
        extents = node.labels(*types).extents([kind.shape for kind in types])
        return math.prod(n for label, n in extents.items() if label[0] == name) >= THRESHOLD

    return fault


def faults():
    """The ops of one definition share its attributes and labels, so the first stands for them all."""
    for op, definition in OPS.items():
        if op == definition.ops[0] and definition.signature.operands:  # no kernel runs for a constant
            planted = [(name, on_attribute(op, name, x)) for name, x in definition.attribute_types.items()]
            for name, fault in planted + [(name, on_label(name)) for name in definition.signature.entries]:
                wrong = WRONGLY_EXPLAINED.get((op, name), "")
                mark = pytest.mark.xfail(bool(wrong), reason=wrong, raises=AssertionError, strict=True)
                yield pytest.param(op, name, fault, id=f"{op}-{name}", marks=mark)


@pytest.mark.parametrize(("op", "name", "fault"), list(faults()))
def test_the_explanation_names_a_planted_fault_and_no_more(op, name, fault):
    subject, cases = Planted(op, fault), cases_of(op)
    fired = [case for case in cases if subject.fires(case.graph)]
    if not fired and isinstance(OPS[op].attribute_types.get(name), Quantization):
        assert not any(case.graph.types[case.graph.nodes[0].name].quant for case in cases)
        pytest.skip("its result is never quantized")
    writer = FindingWriter(Optimizer([]), {subject.name: subject}, keeps_names=False)
    investigator = Investigator(subject, Ledger(), [], writer, thorough=False)
    trial = Trial(fired[0])
    finding = next(investigator.causes(trial.case, trial, subject.check(trial))).finding

    # Some are spoken of in other facts, as a quant is by its zero point. The fact `dtype` is the operands'.
    own = of_definition(OPS[op]).keys() & {name, f"{name}_extent", f"{name}_attribute"} - {"dtype"}
    value = getattr(*finding.case.graph.nodes, name, None)
    if not (isinstance(value, str) and value in finding.title.split()):  # as in "max pool"
        assert own & set(map(name_of, finding.trigger)) if own else finding.needs, finding.needs
    missed = [case for case in fired if not holds(finding.trigger, facts(case))]
    assert not missed, f"the fault does not need all of {finding.needs}"
