"""Findings that workers make side by side, in a chosen order of arrival."""

import pytest
from faults.cases import case, node, ramp

from graphparity.harness.campaign.intake import Intake
from graphparity.harness.campaign.recorder import Recorder, new_summary
from graphparity.harness.campaign.schedule import Schedule, is_to_do
from graphparity.harness.campaign.worker import Sighted
from graphparity.harness.runs.folder import RunFolder, load_run
from graphparity.harness.runs.records import Condition, Finding, Signature, Symptom
from graphparity.harness.triage.ledger import Sighting

CASE = case(node("clamp", "x", min=0), x=ramp())
OP = "clamp.op"


def found(identity, index, sign="values"):
    common = {"symptom": Symptom("mismatch", sign), "trigger": {OP: Condition(among=("clamp",))}}
    finding = Finding(
        id=identity, backend="b", spec="b", title="", message="", case=CASE, sent=CASE, **common
    )
    return Sighted(index, Sighting(identity, finding, Signature(identity, "b", **common)))


@pytest.fixture
def run(tmp_path):
    """A run that has handed out the cases from 0 to 50 and from 50 to 100."""
    with RunFolder(tmp_path) as folder:
        recorder = Recorder(new_summary(0, []), folder)
        schedule = Schedule(recorder.summary, 100)
        schedule.take(2), schedule.take(1)
        with recorder.recording([]):
            yield recorder, schedule


def counts(recorder):
    return {entry.id: entry.count for entry in recorder.summary.findings}


def stored(path):
    return [finding.id for finding in load_run(path).findings]


def test_one_cause_under_two_ids_is_one_finding(run):
    intake = Intake(*run, most=None, in_order=False)
    for sighted in (found("late", 70), found("early", 7), Sighted(9, Sighting("early"))):
        intake.take(sighted)
    assert counts(run[0]) == {"late": 3}


def test_findings_that_one_worker_told_apart_stay_apart(run):
    intake = Intake(*run, most=None, in_order=False)
    intake.take(found("first", 7))
    intake.take(found("second", 9)._replace(knew=frozenset({"first"})))
    assert counts(run[0]) == {"first": 1, "second": 1}


def test_in_order_the_earliest_case_wins_and_nothing_waits_in_memory_only(run, tmp_path):
    recorder, schedule = run
    intake = Intake(*run, most=None, in_order=True)
    intake.take(found("late", 70))
    assert (counts(recorder), stored(tmp_path)) == ({}, ["late"])
    intake.take(found("early", 7))
    schedule.settle(0, 50, 50)
    intake.release()
    assert (counts(recorder), stored(tmp_path)) == ({"early": 2}, ["early"])


def test_a_batch_done_again_does_not_count_its_finding_twice(run):
    intake = Intake(*run, most=None, in_order=False)
    intake.take(found("one", 7))
    intake.take(Sighted(7, Sighting("one")))
    assert counts(run[0]) == {"one": 1}


def test_a_finding_past_the_limit_is_left_for_the_next_invocation(run):
    recorder, schedule = run
    intake = Intake(*run, most=1, in_order=False)
    intake.take(found("one", 7))
    intake.take(found("two", 9, sign="shape"))
    schedule.settle(0, 50, 50)
    assert counts(recorder) == {"one": 1}
    assert [index for index in range(50) if is_to_do(recorder.summary, index)] == [9]
