"""A child process that is spoken to in lines, and that cannot outlive us."""

import fcntl
import os
import selectors
import signal
import subprocess
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

STDERR_KEPT = 8192
_READ_SIZE = 1 << 18


class Process:
    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        # The guard's input closes when we die, even by SIGKILL, and it then kills the whole process group.
        # That group is also out of reach of Ctrl-C, which is ours to handle.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -9 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        pipe = subprocess.PIPE
        try:
            self.child = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=pipe, env=env, process_group=self._guard.pid
            )
        except OSError:
            self._guard.communicate()
            raise
        assert self.child.stdin and self.child.stdout and self.child.stderr
        self._pipes = (self.child.stdin, self.child.stdout, self.child.stderr)
        self._stdin, self._stdout, self._stderr = (stream.fileno() for stream in self._pipes)
        for descriptor in (self._stdin, self._stdout, self._stderr):
            os.set_blocking(descriptor, False)
        # With a whole chunk before it, a runner keeps its caches warm. Only Linux allows this, up to a quota.
        with suppress(AttributeError, OSError):
            for descriptor in (self._stdin, self._stdout):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _READ_SIZE)
        self.lines: deque[bytes] = deque()
        self.partial_line = bytearray()
        self._unsent = memoryview(b"")
        self._errors = b""
        self._open = {self._stdout, self._stderr}

    @property
    def ended(self) -> bool:
        """Whether its output has closed, so that no more lines can come."""
        return self._stdout not in self._open

    def send(self, data: bytes) -> None:
        self._unsent = memoryview(bytes(self._unsent) + data)
        self._serve(self._stdin)

    def take_errors(self) -> str:
        """The end of what it has written to standard error since the last call."""
        if self._stderr in self._open:
            self._serve(self._stderr)
        errors, self._errors = self._errors, b""
        return errors.decode(errors="replace")

    def memory(self) -> int:
        with suppress(psutil.Error):
            child = psutil.Process(self.child.pid)
            return sum(member.memory_info().rss for member in (child, *child.children(recursive=True)))
        return 0

    def fate(self) -> str:
        """How a process whose output has closed came to its end."""
        try:
            status = self.child.wait(2)
        except subprocess.TimeoutExpired:
            return "closed its output"
        if status >= 0:
            return f"exited with status {status}"
        return f"was killed by {signal.Signals(-status).name if -status in set(signal.Signals) else -status}"

    def close(self, grace: float = 0) -> None:
        """Close its input, give it `grace` seconds to exit by itself, and kill what is left."""
        self._pipes[0].close()
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(grace)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        self.child.kill()
        self.child.wait()
        self._guard.communicate()
        for stream in self._pipes:
            stream.close()

    def _serve(self, descriptor: int) -> None:
        try:
            if descriptor == self._stdin:
                self._unsent = self._unsent[os.write(descriptor, self._unsent) :]
                return
            data = os.read(descriptor, _READ_SIZE)
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
            return
        if not data:
            self._open.discard(descriptor)
        elif descriptor == self._stderr:
            self._errors = (self._errors + data)[-STDERR_KEPT:]
        else:
            self.partial_line += data
            if b"\n" in data:
                *complete, rest = bytes(self.partial_line).split(b"\n")
                self.lines.extend(complete)
                self.partial_line = bytearray(rest)


def pump(processes: Sequence[Process], seconds: float) -> None:
    """Wait until one of the processes can be read or written, and do so."""
    with selectors.PollSelector() as selector:
        for process in processes:
            for descriptor in process._open:
                selector.register(descriptor, selectors.EVENT_READ, process)
            if process._unsent:
                selector.register(process._stdin, selectors.EVENT_WRITE, process)
        ready = selector.select(seconds)
        for key, _ in ready:
            key.data._serve(key.fd)
        for process in () if ready else processes:
            if process.child.poll() is not None:  # dead, though a child of its own holds the pipe open
                process._open.discard(process._stdout)
