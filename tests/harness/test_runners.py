"""A backend that raises, crashes, hangs or prints rubbish is a finding, and the run goes on."""

import sys

import msgspec
import pytest
from support import adder

from graphparity.backends.protocol import Reply
from graphparity.graph.errors import UsageError
from graphparity.harness.campaign.events import Found
from graphparity.harness.campaign.fuzzing import fuzz
from graphparity.harness.campaign.options import Options
from graphparity.harness.running.panel import open_panel
from graphparity.harness.running.signs import error_sign


def run(mood, cases=60, timeout=10):
    recorder = fuzz(Options(backends=(adder(mood),), cases=cases, max_elements=16, timeout=timeout), seed=1)
    return recorder.summary, list(recorder.findings.values())


def test_a_right_runner_is_sent_only_what_it_declares():
    summary, findings = run("right", cases=200)
    (tally,) = summary.backends
    assert (summary.cases, tally.checked + tally.unjudged, tally.unsupported, findings) == (200, 200, 0, [])


@pytest.mark.parametrize(
    ("mood", "kind", "message"),
    [
        ("raise", "error", "no kernel for 1 nodes"),
        ("rubbish", "error", "hello?"),
        ("short", "error", "0 output(s) in place of 1"),
        ("crash", "crash", "SIGSEGV"),
        ("hang", "hang", "no reply"),
    ],
)
def test_misbehaviour_is_one_minimal_finding(mood, kind, message):
    summary, (finding,) = run(mood, cases=30, timeout=0.5 if mood == "hang" else 10)
    assert summary.cases == 30
    assert (finding.symptom.kind, finding.stability) == (kind, "repeats")
    assert message in finding.message
    assert [node.op for node in finding.case.graph.nodes] == ["sub"]


def test_a_frequent_crash_is_mostly_withheld_and_keeps_its_last_words():
    summary, (finding,) = run("crash", cases=400)
    assert "about to fall over" in finding.stderr
    assert summary.findings[0].count < 10
    assert summary.backends[0].avoided > 100
    assert summary.backends[0].checked > 50


def test_a_failure_that_does_not_repeat_is_kept_and_marked():
    _, (finding,) = run("once")
    assert finding.stability == "did not repeat"


def test_a_failure_that_comes_and_goes_is_shrunk_and_marked():
    _, findings = run("sometimes", cases=100)
    assert findings[0].symptom.kind == "error"
    assert len(findings) == 1
    assert len(findings[0].case.graph.nodes) == 1


def test_a_failure_after_earlier_cases_keeps_the_one_that_it_needs():
    _, (finding,) = run("stale")
    (earlier,) = finding.earlier
    assert finding.stability == "after earlier cases"
    assert any(node.op == "sub" for node in earlier.graph.nodes)


@pytest.mark.parametrize("mood", ["killed-once", "slow-start"])
def test_a_kill_from_outside_or_a_slow_first_case_is_no_finding(mood):
    assert run(mood, timeout=0.3)[1] == []


def test_declined_cases_are_counted_apart():
    summary, findings = run("decline")
    (entry,) = summary.backends
    assert findings == []
    assert entry.unsupported > 0
    assert entry.checked + entry.unsupported == 60
    assert not any(cell.startswith("sub/") for cell in entry.coverage)


def test_names_that_clash_get_a_suffix():
    assert list(open_panel([adder("right"), adder("decline"), adder("right")], 10)) == [
        "adder",
        "adder-2",
        "adder-3",
    ]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("tourch", "valid ones are cpu, torch"),
        ("exec:no-such-program", "No such file"),
        ("exec:echo 'unclosed", "No closing quotation"),
        ("exec:echo hello", "not a greeting"),
        ("""exec:echo '{"protocol": 2, "name": "a", "version": "1"}'""", "protocol 2"),
        (
            """exec:echo '{"protocol": 1, "name": "a", "version": "1", "allow": ["anything"]}'""",
            "unknown trait",
        ),
        (f"exec:{sys.executable} -c 'raise SystemExit(\"no licence\")'", "no licence"),
        ("no_such_module:Backend", "No module named 'no_such_module'"),
        ("pathlib:Path", "subclass of graphparity.Backend"),
    ],
)
def test_a_backend_that_will_not_start_says_why(spec, cause):
    with pytest.raises(UsageError, match=cause):
        open_panel([spec], 10)


def test_one_error_has_one_sign_whatever_its_particulars():
    first = error_sign("Node (n3_q) cannot broadcast (2, 3) into [4,5] for Float and QUInt8 at 0x7f3a")
    assert first == error_sign("Node (y) cannot broadcast (7,) into [1] for Half and QInt8 at 0x10")
    assert first != error_sign("Node (y) cannot reshape (7,) into [1] for Half and QInt8 at 0x10")


def test_a_case_that_is_only_slow_is_no_hang():
    summary, findings = run("slow", cases=5, timeout=0.4)
    assert findings == []
    assert summary.backends[0].unconfirmed > 0


def test_a_crash_is_kept_though_the_runner_will_not_start_again():
    found = []
    with pytest.raises(UsageError, match="would not start"):
        fuzz(Options(backends=(adder("wedge"),), cases=60, max_elements=16), 1, listener=found.append)
    (finding,) = [event.finding for event in found if isinstance(event, Found)]
    assert (finding.symptom.kind, finding.stability) == ("crash", "not examined")


def test_a_traceback_is_told_by_its_last_line():
    assert error_sign("Traceback (most recent call last):\n  File x\nMemoryError\n") == "MemoryError"


def test_unknown_keys_of_a_reply_are_ignored_at_any_depth():
    output = {"dtype": "int8", "shape": [], "data": [1], "quant": {"scale": 1, "zero_point": 0, "axis": None}}
    assert msgspec.convert({"outputs": [output], "took": 3}, Reply).outputs[0].quant.scale == 1
