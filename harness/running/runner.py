"""One backend's process: started, timed, and replaced whenever it breaks."""

import math
import os
import platform
import shlex
import sys
import time
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec

from ...backends.host import this_cpu
from ...backends.protocol import PROTOCOL, Greeting, Reply
from ...backends.registry import BUILT_IN
from ...graph.errors import UsageError, unknown
from ...graph.ops import OPS
from ...graph.plugins import runner_environment
from ...graph.reference import trait_problem
from ...graph.tensor import DTYPES
from .. import interrupts
from ..runs.records import MALFORMED, Kind
from .process import Process, pump

START_SECONDS = 180.0  # for start-up, and for a built-in backend to compile
HISTORY_BYTES = 8 << 20
_POLL_SECONDS = 0.2
# Waking for each reply costs more than judging it, so replies gather while more than a few are due.
_FEW, _GATHER_SECONDS = 12, 0.008
_PIPE_BYTES = 32_000  # that surely fit
_GREETING_BYTES = 1 << 20
_reply_decoder = msgspec.json.Decoder(Reply)


class RunnerRequest(NamedTuple):
    line: bytes
    weight: float  # how many times the timeout its size earns
    reply_bytes: int  # a longer line cannot be its reply
    size: float = math.inf  # about how many bytes it and its reply take


class Breakdown(NamedTuple):
    """What came in place of a reply."""

    kind: Kind
    sign: str
    message: str


class Answer(NamedTuple):
    reply: Reply | Breakdown
    stderr: str
    history: list[bytes]  # the first `age` of these are what the process had run before
    age: int

    @property
    def came(self) -> bool:
        return isinstance(self.reply, Reply)


def command_for(spec: str) -> list[str]:
    if spec.startswith("exec:"):
        try:
            command = shlex.split(spec.removeprefix("exec:"))
        except ValueError as error:
            raise UsageError(f"backend {spec!r}: {error}") from None
        if not command:
            raise UsageError("exec: needs a command after it")
        return command
    if spec not in BUILT_IN and ":" not in spec:
        raise UsageError(unknown("backend", spec, [*BUILT_IN, "module:Class", "exec:COMMAND"]))
    # -P keeps a file such as torch.py in the user's folder from standing in for the library.
    return [sys.executable, "-P", "-m", "graphparity.backends", spec]


class Runner:
    greeting: Greeting

    def __init__(self, spec: str, timeout: float) -> None:
        """Launch the process. `start` waits for it, so that several can start side by side."""
        self.spec, self.timeout = spec, timeout
        self._command = command_for(spec)
        self._process: Process | None = None
        self._pending: deque[RunnerRequest] = deque()
        self._answers: list[Answer] = []
        self._slowest = 0.0  # the most seconds that a reply has taken, for each unit of weight
        self._warm_up: float | None = None  # how long the first reply of a process takes
        self._patience = 1.0
        self._watched_at = 0.0
        self.answered_at = 0.0
        self._launch()

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def _launch(self) -> Process:
        try:
            self._process = Process(self._command, os.environ | runner_environment())
        except OSError as error:
            raise UsageError(f"backend {self.spec!r} would not start: {error}") from None
        self._greeted, self._since = False, time.monotonic()
        self._history: list[bytes] = []
        self._history_bytes = 0
        self._settled_memory = 0
        return self._process

    def start(self) -> Process:
        """The process, launched anew if the last one is gone, once it has greeted."""
        # One that has started before gets more tries, since someone may have killed it.
        for tries_left in reversed(range(3 if hasattr(self, "greeting") else 1)):
            process = self._process or self._launch()
            if self._greeted or not (problem := self._await_greeting(process)):
                return process
            errors = process.take_errors().strip().splitlines()
            self.stop()
            if not tries_left:
                last_words = f"\n{errors[-1]}" if errors else ""
                raise UsageError(f"backend {self.spec!r} would not start: {problem}{last_words}")
        raise AssertionError

    def _await_greeting(self, process: Process) -> str | None:
        limit = max(START_SECONDS, 3 * self.timeout)
        while not process.lines and len(process.partial_line) < _GREETING_BYTES:
            interrupts.check()
            if process.ended:
                return f"it {process.fate()}"
            if time.monotonic() - self._since > limit:
                return f"it sent no greeting within {limit:.0f} s"
            pump([process], _POLL_SECONDS)
        line = process.lines.popleft() if process.lines else bytes(process.partial_line)
        try:
            greeting = msgspec.json.decode(line, type=Greeting)
        except (msgspec.DecodeError, UnicodeError) as error:
            return f"its first line is not a greeting ({error}): {_excerpt(line)}"
        if greeting.protocol != PROTOCOL:
            return f"it speaks protocol {greeting.protocol}, and this version speaks {PROTOCOL}"
        if misspelt := next(filter(None, map(trait_problem, greeting.allow or ())), None):
            return misspelt
        lists = (
            ("op", greeting.ops, OPS),
            ("dtype", greeting.dtypes, DTYPES),
        )
        for what, names, valid in lists:
            if strangers := [name for name in names or () if name not in valid]:
                return unknown(what, strangers[0], valid)
        if greeting.cpu is None and greeting.machine in (None, platform.machine()):
            greeting = msgspec.structs.replace(greeting, cpu=this_cpu())
        self.greeting, self._greeted = greeting, True
        return None

    def stop(self, grace: float = 0) -> None:
        if self._process:
            self._process.close(grace)
        self._process = None
        self._pending.clear()
        _busy.pop(self, None)

    def replace_if_grown(self, allowance: int) -> None:
        """Start afresh once the process holds `allowance` bytes more than when it was first measured."""
        if self._process and self._history:
            memory = self._process.memory()
            self._settled_memory = self._settled_memory or memory
            if memory > self._settled_memory + allowance:
                self.stop()
                self._launch()

    def ask(self, request: RunnerRequest, patience: float = 1) -> Answer:
        return exchange({self: [request]}, patience)[self][0]

    def _limit(self, request: RunnerRequest) -> float:
        limit = (
            max(self.timeout * self._patience, 4 * self._slowest * max(1, self._patience)) * request.weight
        )
        # Our own backends compile on first use, for however long the machine needs.
        if self.greeting.built_in and self._patience > 1:
            return max(limit, START_SECONDS)
        if self._history and self.greeting.built_in and self._patience == 1:
            # Any case may need a new kernel, and the first reply showed what one costs on this machine.
            return max(limit, min(4 * (self._warm_up or 0), START_SECONDS))
        if self._history:
            return limit
        return limit + (min(9 * limit, START_SECONDS) if self._warm_up is None else 3 * self._warm_up)

    def submit(self, requests: Sequence[RunnerRequest], patience: float = 1) -> list[Answer]:
        """Returns the list that the answers will fill while any runner is waited for, up to a breakdown.

        `patience` scales the time limits.
        """
        wait([self])
        process = self.start()
        pump([process], 0)
        if process.lines and self._history:  # a late extra line would be taken for the next reply
            self.stop()
            process = self.start()
        process.take_errors()
        self._pending, self._answers, self._patience = deque(requests), [], patience
        process.send(b"".join([request.line for request in requests]))
        self._since = self._watched_at = time.monotonic()
        _busy[self] = process
        return self._answers

    def _collect(self, now: float) -> None:
        """Take the replies that have come. A breakdown ends the process, and drops the requests behind it."""
        process = self._process
        while process and self._pending:
            request, limit = self._pending[0], self._limit(self._pending[0])
            if process.lines:
                reply = _decoded(process.lines.popleft())
                if process.lines and len(self._pending) == 1 and isinstance(reply, Reply):
                    reply = _malformed("one case got more than one line", process.lines[0])
            elif len(process.partial_line) > request.reply_bytes:
                reply = _malformed("the line does not end", bytes(process.partial_line[:200]))
            elif process.ended:
                reply = Breakdown("crash", fate := process.fate(), f"the runner {fate}")
            elif now - self._since > limit:
                reply = Breakdown("hang", "no reply", f"no reply within {limit:.3g} s")
            else:
                return
            troubled = isinstance(reply, Breakdown) or reply.error is not None
            errors = process.take_errors() if troubled else ""
            self._answers.append(Answer(reply, errors, self._history, len(self._history)))
            if isinstance(reply, Breakdown):
                if reply.kind == "hang" and self._warm_up is None:
                    self._warm_up = 0
                self.stop()
                return
            self._note_reply(self._pending.popleft(), now)
        _busy.pop(self, None)

    def _note_reply(self, request: RunnerRequest, now: float) -> None:
        seconds, self._since, self.answered_at = now - self._since, now, now
        if self._history:
            self._slowest = max(self._slowest * 0.999, seconds / request.weight)
        else:
            self._warm_up = max(self._warm_up or 0, seconds)
        if self._history_bytes > HISTORY_BYTES:  # a new list, since answers still refer to the old one
            self._history = self._history[len(self._history) // 2 :]
            self._history_bytes = sum(map(len, self._history))
        self._history.append(request.line)
        self._history_bytes += len(request.line)


_busy: dict[Runner, Process] = {}


def exchange(
    work: Mapping[Runner, Sequence[RunnerRequest]], patience: float = 1
) -> dict[Runner, list[Answer]]:
    """Run each runner's requests, all runners at once. A runner's answers end at its first breakdown."""
    answers = {runner: runner.submit(requests, patience) for runner, requests in work.items()}
    wait(work)
    return answers


def wait(runners: Collection[Runner]) -> None:
    """Until these have answered. Others that are busy are served meanwhile."""
    now = time.monotonic()
    for runner in _busy:  # one that nobody read from may have been stuck on its pipe
        runner._since += now - runner._watched_at
        runner._watched_at = now
    try:
        interrupts.check()
        while awaited := [runner for runner in runners if runner._pending]:
            interrupts.check()
            if all(len(r._pending) > _FEW and r._pending[0].size < _PIPE_BYTES for r in awaited):
                time.sleep(_GATHER_SECONDS)
            pump(list(_busy.values()), min(_POLL_SECONDS, *(r._patience * r.timeout for r in awaited)))
            now = time.monotonic()
            for runner in list(_busy):
                runner._watched_at = now
                runner._collect(now)
    except BaseException:
        for runner in list(_busy):  # its replies would be taken for those of the next requests
            runner.stop()
        raise


def _decoded(line: bytes) -> Reply | Breakdown:
    try:
        reply = _reply_decoder.decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        return _malformed(str(error), line)
    if reply.outputs is None and reply.unsupported is None and reply.error is None:
        return _malformed("it has none of outputs, unsupported and error", line)
    return reply


def _malformed(why: str, line: bytes) -> Breakdown:
    return Breakdown("error", MALFORMED, f"malformed reply ({why}): {_excerpt(line)}")


def _excerpt(line: bytes) -> str:
    return repr(line[:200].decode(errors="replace"))
