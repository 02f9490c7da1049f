"""A known finding excuses its own bug, and no other inside its trigger."""

import json
import os
from functools import cache

import numpy as np
import pytest
from faults.cases import case, node, pool, ramp, tensor
from faults.plain import PlainBackend
from msgspec import structs
from support import checker_of, findings_of, generated

from graphparity.graph.errors import UsageError
from graphparity.harness.campaign.options import Options
from graphparity.harness.campaign.refreshing import refresh
from graphparity.harness.shrinking.cost import input_elements
from graphparity.harness.triage.keeping import add_known, extend_known
from graphparity.harness.triage.known import entry_for, load_known
from graphparity.harness.triage.witnesses import case_of

LOWEST = np.finfo(np.float32).min


class Library(PlainBackend):
    name, version, dtypes = "library", "1", ("float32", "bool")


class StartsAtLowest(Library):
    def pool(self, step):
        right = super().pool(step)
        return np.where(np.isneginf(right) & (step.node.kind == "max"), LOWEST, right)


class AlsoWipes(StartsAtLowest):
    """One -inf anywhere spoils every window."""

    def pool(self, step):
        result = super().pool(step)
        return (
            np.full_like(result, LOWEST) if step.node.kind == "max" and np.isneginf(step.x).any() else result
        )


class DoublesCeil(Library):
    def pool(self, step):
        return super().pool(step) * np.float32(1 + (step.node.rounding == "ceil"))


class Seventy(Library):
    def pool(self, step):
        right = super().pool(step)
        return np.full_like(right, 77) if step.node.rounding == "ceil" else right


class SeventyLater(Seventy):
    version = "2"


class SeventyOnWideBatches(DoublesCeil):
    """No witness is as large as this."""

    def pool(self, step):
        result = super().pool(step)
        return np.full_like(result, 77) if step.node.rounding == "ceil" and len(step.x) > 4000 else result


class Garbage(Library):
    def pool(self, step):
        right = super().pool(step)
        return right + np.float32(100 + os.urandom(1)[0]) if step.node.rounding == "ceil" else right


class LooksLikeTensorFlow(StartsAtLowest):
    name, version = "tensorflow-mine", "2.22.1"


ONE_INFINITY = case(pool("max", "NCHW", (1, 2), stride=(1, 2)), x=tensor([[[[5, 6, 7, -np.inf]]]]))
ALL_INFINITE = case(pool("max", "NCHW", (1, 2), stride=(1, 2)), x=tensor([[[[5, 6, -np.inf, -np.inf]]]]))
CEIL = case(pool("avg", "NCHW", (2, 2), rounding="ceil"), x=ramp(2, 3, 4, 4))


def spec(backend):
    return f"harness.test_behaviour:{backend.__name__}"


def met(backend, cases, *known, **options):
    return findings_of(checker_of(spec(backend), known=known, **options), cases)


@cache
def first(backend):
    (finding,) = met(backend, [ALL_INFINITE if backend is StartsAtLowest else CEIL])
    return finding


def entry(backend):
    return entry_for(first(backend), reason="known")


def new(findings):
    return [finding for finding in findings if not finding.known]


@pytest.mark.parametrize("backend", [StartsAtLowest, DoublesCeil, Garbage])
def test_a_known_bug_alone_stays_known_on_other_cases(backend):
    findings = met(backend, generated(400, seed=5, ops="pool", dtypes="float32"), entry(backend))
    assert [bool(finding.known) for finding in findings] == [True]


def test_an_element_is_not_excused_by_a_value_that_it_does_not_read():
    released = entry(StartsAtLowest)
    released = released._replace(known=structs.replace(released.known, behaviour=None))
    for known in (entry(StartsAtLowest), released):
        assert len(new(met(AlsoWipes, [ONE_INFINITY], known))) == 1
        assert new(met(StartsAtLowest, [ALL_INFINITE], known)) == []


def test_a_witness_that_is_wrong_in_another_way_is_a_new_finding():
    (finding,) = met(Seventy, [CEIL], entry(DoublesCeil))
    assert not finding.known and finding.id != first(DoublesCeil).id
    assert "gives 77 where it gave 2" in finding.message
    assert input_elements(finding.case) == 1
    assert new(met(Seventy, [CEIL], entry(DoublesCeil), entry_for(finding, reason="the second"))) == []


def test_a_second_bug_that_no_witness_reaches_is_new_and_says_what_it_needs():
    wide = case(pool("max", "NCHW", (1, 1), rounding="ceil"), x=ramp(4100, 1, 1, 1))
    (finding,) = new(met(SeventyOnWideBatches, [wide], entry(DoublesCeil)))
    assert {"rounding=ceil", "batch ≥ 4001"} <= set(finding.needs)


def test_a_case_that_only_the_known_bug_spoils_is_no_witness_of_a_right_answer():
    (finding,) = new(met(AlsoWipes, [ONE_INFINITY], entry(StartsAtLowest)))
    right = [case_of(witness) for witness in finding.behaviour.witnesses if witness.right]
    assert right and not met(AlsoWipes, [shown.with_hints(optimize=False) for shown in right])


def test_a_known_finding_keeps_the_case_that_failed_in_this_run():
    (finding,) = met(
        DoublesCeil,
        [case(CEIL.graph.nodes[0].replace(name="mine"), x=ramp(2, 3, 4, 4))],
        entry(DoublesCeil),
        from_files=True,
    )
    assert finding.known and finding.case.graph.outputs == ("mine",)
    assert input_elements(finding.case) == 1


def test_values_that_vary_with_the_build_are_recorded_and_raise_no_second_alarm(tmp_path):
    add_known(first(DoublesCeil), path := tmp_path / "known/ceil.json", reason="doubles")
    (finding,) = met(SeventyLater, [CEIL], *load_known([path.parent]))
    extend_known(finding, path)
    assert json.loads(path.read_text())["known"]["behaviour"]["varies"] == "by build"
    assert new(met(SeventyLater, [CEIL], *load_known([path.parent]))) == []
    assert first(Garbage).behaviour.varies == "by run"


def test_shipped_entries_and_scripts_are_not_for_a_backend_with_a_like_name():
    (finding,) = met(LooksLikeTensorFlow, [ALL_INFINITE], *load_known())
    assert not finding.known and not finding.built_in


def test_refreshing_gives_an_entry_witnesses_and_keeps_what_a_person_wrote(tmp_path):
    add_known(
        first(DoublesCeil), path := tmp_path / "known/ceil.json", id="mine1", reason="doubles", link="x/1"
    )
    document = json.loads(path.read_text())
    del document["known"]["behaviour"]
    path.write_text(json.dumps(document))
    assert not refresh(path, Options(backends=(spec(Library),)), chosen=True)
    assert json.loads(path.read_text()) == document
    assert refresh(path, Options(backends=(spec(DoublesCeil),)), chosen=True)
    known = json.loads(path.read_text())["known"]
    assert (known["id"], known["reason"], known["link"]) == ("mine1", "doubles", "x/1")
    assert sum("gave" in witness for witness in known["behaviour"]["witnesses"]) >= 12


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [('"pool.rounding"', '"pool.ruonding"', "did you mean pool.rounding"), ('"among"', '"amnog"', "amnog")],
)
def test_a_misspelt_key_is_an_error(tmp_path, right, wrong, message):
    add_known(first(DoublesCeil), path := tmp_path / "known/ceil.json", reason="doubles")
    path.write_text(path.read_text().replace(right, wrong))
    with pytest.raises(UsageError, match=message):
        load_known([path.parent])


def negates_constants(graph):
    return _spoiled(graph, lambda x: -x)


def zeroes_constants(graph):
    return _spoiled(graph, np.zeros_like)


zeroes_constants.__name__ = negates_constants.__name__


def _spoiled(graph, spoil):
    nodes = [x.replace(value=tensor(spoil(x.value.array))) if x.op == "constant" else x for x in graph.nodes]
    return type(graph)(graph.inputs, nodes, graph.outputs)


def test_a_known_bug_of_a_pass_excuses_no_other_in_it():
    def findings(rule, *known):
        shown = case(node("constant", name="c", value=ramp(3)), node("add", "x", "c"), x=ramp(3))
        return findings_of(checker_of(passes=[rule], known=known), [shown])

    known = entry_for(*findings(negates_constants), reason="negates")
    assert [bool(finding.known) for finding in findings(negates_constants, known)] == [True]
    assert [bool(finding.known) for finding in findings(zeroes_constants, known)] == [False]


def test_refreshing_keeps_the_limits_that_a_person_set(tmp_path):
    path = tmp_path / "lowest.json"
    add_known(first(StartsAtLowest), path, reason="known", gives=("lowest",), within_codes=1)
    assert refresh(path, Options(backends=(spec(StartsAtLowest),)), chosen=True)
    known = json.loads(path.read_text())["known"]
    assert (known["gives"], known["within_codes"]) == (["lowest"], 1)
