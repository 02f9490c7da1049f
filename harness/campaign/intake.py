"""Brings the sightings of workers that run side by side into one record, with each cause in it once."""

import heapq
import math
from itertools import chain, count

from msgspec import structs

from ...graph.facts import facts
from ..runs.records import Finding
from ..triage.grouping import common_trigger
from ..triage.ledger import Sighting
from ..triage.triggers import matching
from .recorder import Recorder
from .schedule import Schedule
from .worker import Sighted


class Intake:
    def __init__(self, recorder: Recorder, schedule: Schedule, most: int | None, in_order: bool) -> None:
        """`in_order` records sightings by their cases' indices, so that no race decides which came first.

        `most` is how many new findings to take.
        """
        self._recorder, self._schedule, self._in_order = recorder, schedule, in_order
        self._most = most or math.inf
        self._held: list[tuple[int, int, Sighted]] = []
        self._arrivals = count()
        self._aliases: dict[str, str] = {}  # a worker's id for a cause that the run has under another

    @property
    def has_enough(self) -> bool:
        return len(self._recorder.new_findings) >= self._most

    def take(self, sighted: Sighted) -> None:
        heapq.heappush(self._held, (sighted.case, next(self._arrivals), sighted))
        if sighted.sighting.finding and sighted.case >= self._horizon():
            self._recorder.keep_safe(sighted.case, sighted.sighting.finding)
        self.release()

    def release(self, everything: bool = False) -> None:
        horizon = math.inf if everything else self._horizon()
        while self._held and self._held[0][0] < horizon:
            self._record(heapq.heappop(self._held)[-1])

    def _horizon(self) -> float:
        return self._schedule.horizon if self._in_order else math.inf

    def _record(self, sighted: Sighted) -> None:
        recorder, (index, sighting, knew) = self._recorder, sighted
        finding = sighting.finding
        if finding and finding.id not in recorder.findings:
            if earlier := recorder.rough_draft_of(index, finding):
                self._aliases[finding.id] = earlier.id
            elif twin := self._twin(finding, knew):
                self._aliases[finding.id] = twin
            elif self.has_enough and not finding.known:
                self._schedule.repeat(index)  # so that a resumed run still finds it
                recorder.discard(finding)
                return
            else:
                self._aliases.pop(finding.id, None)
        if identity := self._aliases.get(sighting.id):
            if finding:
                recorder.discard(finding)
            signature = sighting.signature and structs.replace(sighting.signature, id=identity)
            finding = finding and structs.replace(finding, id=identity)
            sighting = Sighting(identity, finding, signature, sighting.form or signature)
        recorder.sighted(index, sighting)

    def _twin(self, finding: Finding, knew: frozenset[str]) -> str | None:
        """The finding that the worker would have taken this one for, had it heard of it in time."""
        if finding.known or not finding.trigger:
            return None
        alike, findings = (
            self._recorder.ledger.like(finding.backend, finding.symptom),
            self._recorder.findings,
        )
        # A known finding must show its behaviour, which takes a runner.
        unheard = [each for each in alike if each.id not in knew and not findings[each.id].known]
        grouped = (each for each in unheard if common_trigger(each, finding.signatures()[0], lambda _: True))
        return next((twin.id for twin in chain(matching(unheard, facts(finding.sent)), grouped)), None)
