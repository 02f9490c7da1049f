"""Known findings are shown, fail no run, and hide nothing."""

import json

import numpy as np
import pytest
from faults.cases import case, node, pool, ramp, tensor
from faults.plain import PlainBackend
from support import checker_of, findings_of, graphparity, summary_in

import graphparity as gp
from graphparity.graph.tensor import Quant
from graphparity.harness.parity import NotChecked
from graphparity.harness.triage.keeping import add_known
from graphparity.harness.triage.known import load_known


class Fixed(PlainBackend):
    name, version = "library", "3"


class LosesInfinity(Fixed):
    version = "1"

    def pool(self, step):
        return np.nan_to_num(super().pool(step), nan=np.nan, posinf=np.inf)


class LosesMore(LosesInfinity):
    """The known bug, a new one in the same op, and a new one in another."""

    def pool(self, step):
        return super().pool(step) + np.float32(max(step.node.stride) > 1)

    def clamp(self, step):
        return step.x


class RoundsDown(Fixed):
    def quantize(self, step):
        codes = np.floor(step.x / step.node.quant.scale) + step.node.quant.zero_point
        return np.where(step.x > 100, 0, np.clip(np.nan_to_num(codes), 0, 255)).astype(step.node.dtype)


INFINITE = tensor([[[[-np.inf, -np.inf, 1, 2]]]])
KNOWN_BUG = case(pool("max", "NCHW", (1, 2)), x=INFINITE)


def spec(backend):
    return f"harness.test_known:{backend.__name__}"


@pytest.fixture
def known(tmp_path):
    (finding,) = findings_of(checker_of(spec(LosesInfinity)), [KNOWN_BUG])
    add_known(finding, tmp_path / "known/infinity.json", reason="starts at the lowest float")
    return tmp_path / "known"


def ops_found(backend, known, shown):
    findings = findings_of(checker_of(spec(backend), known=load_known([known])), [shown])
    return sorted((finding.case.graph.nodes[0].op, finding.known is not None) for finding in findings)


def test_a_known_bug_hides_no_new_one_in_the_same_node(known):
    both = case(pool("max", "NCHW", (1, 2), stride=(1, 2)), x=INFINITE)
    (finding,) = findings_of(checker_of(spec(LosesMore), known=load_known([known])), [both])
    assert not finding.known and "stride ≥ 2" in finding.needs


def test_a_known_bug_hides_no_new_one_in_the_same_graph(known):
    both = case(pool("max", "NCHW", (1, 2), name="p"), node("clamp", "p", max=0), x=INFINITE, outputs="py")
    # The case has no stride, but some of the entry's witnesses do.
    assert ops_found(LosesMore, known, both) == [("clamp", False), ("pool", False), ("pool", True)]


def test_a_known_bug_is_new_outside_its_versions(known):
    path = known / "infinity.json"
    path.write_text(path.read_text().replace('"versions": ""', '"versions": "<1"'))
    assert ops_found(LosesInfinity, known, KNOWN_BUG) == [("pool", False)]


def test_a_known_rounding_bug_excuses_no_larger_error(tmp_path):
    def quantizing(value):
        return case(node("quantize", "x", dtype="uint8", quant=Quant(1, 0)), x=tensor(value))

    (finding,) = findings_of(checker_of(spec(RoundsDown)), [quantizing(1.75)])
    add_known(finding, tmp_path / "known/down.json", reason="rounds down", within_codes=1)
    assert ops_found(RoundsDown, tmp_path / "known", quantizing(7.75)) == [("quantize", True)]
    assert ("quantize", False) in ops_found(RoundsDown, tmp_path / "known", quantizing(107.75))


def test_assert_parity_passes_on_a_known_bug_and_raises_on_a_new_one(known):
    gp.assert_parity(KNOWN_BUG, [spec(LosesInfinity)], known=[known])
    for _ in range(2):
        with pytest.raises(gp.ParityError, match=r"y\[0,0,0,0\] is -3.4028235e\+38, accepted -inf"):
            gp.assert_parity(KNOWN_BUG, [spec(LosesInfinity)])


class Earlier(Fixed):
    version = "0.9"


class OtherBuild(Fixed):
    version = "1+neon"


class OnlyAdds(Fixed):
    ops = ("add",)


def test_assert_parity_raises_if_no_backend_checked_the_case():
    with pytest.raises(NotChecked, match="does not declare clamp"):
        gp.assert_parity(case(node("clamp", "x"), x=ramp(2)), [spec(OnlyAdds)])


def test_a_finding_is_added_and_then_replayed_as_failing_fixed_or_not_run(tmp_path):
    gp.save_case(KNOWN_BUG, tmp_path / "bug.json")
    assert graphparity("replay", "bug.json", "--backend", spec(LosesInfinity), cwd=tmp_path).returncode == 1
    (entry,) = summary_in(tmp_path / "reports/latest")["findings"]
    added = graphparity(
        "known", "add", entry["id"], "--reason", "upstream", "--link", "tracker/7", cwd=tmp_path
    )
    assert added.returncode == 0, added.stderr
    stored = json.loads((tmp_path / f"reports/known/{entry['id']}.json").read_text())["known"]
    assert (stored["reason"], stored["link"], stored["seen_in"]) == ("upstream", "tracker/7", ["1"])

    for backend, status, outcome in [
        (LosesInfinity, 0, "still failing"),
        (Fixed, 0, "fixed"),
        (Earlier, 0, "passes"),
        (OtherBuild, 0, "passes"),
        (OnlyAdds, 2, "could not run"),
    ]:
        result = graphparity("replay", "reports/known", "--backend", spec(backend), cwd=tmp_path)
        assert result.returncode == status
        assert f"{outcome}: reports/known/{entry['id']}.json on library" in result.stdout
