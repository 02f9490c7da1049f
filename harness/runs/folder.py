"""A run's folder. Every file is replaced atomically, and no file that is not a run's is ever touched."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import msgspec
from filelock import FileLock, Timeout

from ...graph.case import Case
from ...graph.casefile import case_json, read_json
from ...graph.documents import from_document, read_tensor, tensor_document, to_document
from ...graph.errors import InvalidCase, UsageError
from ...graph.tensor import Tensor
from .attachments import ATTACHMENTS, attachments
from .records import FORMAT, OPTIMIZER, Finding
from .shortfalls import shortfalls
from .summary import Summary
from .untested import untested

T = TypeVar("T")

SUMMARY, REPORT = "summary.json", "index.html"
RUN_FILES = (REPORT, "junit.xml", "summary.md", SUMMARY)  # the summary last, since it marks the rest as ours
FINDING_FILES = ("case.json", "finding.json", *ATTACHMENTS)


class Run(NamedTuple):
    """A stored run."""

    path: Path
    summary: Summary
    findings: list[Finding]


class RunFolder:
    """The one writer of a folder, for as long as it is open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / ".lock", timeout=0)
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise UsageError(f"another run is writing to {path}; pass a different --out") from None
        except OSError as error:
            raise UsageError(f"cannot write to {path}: {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def set_aside_earlier_run(self) -> Path | None:
        """Move an earlier run's files to a dated sibling, and return it."""
        if not holds_run(self.path):
            taken = [path for path in run_files(self.path) if path.exists()]
            if taken:
                raise UsageError(f"{taken[0]} is not from a graphparity run; pass a different --out")
            return None
        home = self.path.resolve()
        date = datetime.fromtimestamp((home / SUMMARY).stat().st_mtime, UTC).strftime("%Y%m%d-%H%M%S")
        names = (f"{home.name}-{date}{f'-{n}' if n > 1 else ''}" for n in count(1))
        sibling = next(path for path in map(home.with_name, names) if not path.exists())
        try:
            for path in filter(Path.exists, run_files(home)):
                target = sibling / path.relative_to(home)
                target.parent.mkdir(parents=True, exist_ok=True)
                path.rename(target)
        except OSError as error:
            raise UsageError(f"cannot move the earlier run in {self.path} to {sibling}: {error}") from None
        for folder in [*home.glob("findings/*/"), home / "findings"]:
            with suppress(OSError):  # it still holds someone's own files
                folder.rmdir()
        return sibling

    def write(self, name: str, content: str | bytes) -> None:
        write_atomically(self.path / name, content)

    def save_summary(self, summary: Summary) -> None:
        """With what follows from its counts, for the programs that read it."""
        document = msgspec.to_builtins(summary) | {"shortfalls": shortfalls(summary)}
        for entry, backend in zip(document["backends"], summary.backends, strict=True):
            entry["untested"] = untested(backend)
        self.write(SUMMARY, to_json(document, indent=1))

    def save_finding(self, finding: Finding) -> None:
        folder = f"findings/{finding.id}"
        # The record first, since the other files can be made again from it.
        self.write(f"{folder}/finding.json", to_json(finding))
        self.write(f"{folder}/case.json", finding_case_json(finding))
        for name, content in attachments(finding).items():
            self.write(f"{folder}/{name}", content)

    def remove_finding(self, identity: str) -> None:
        folder = self.path / "findings" / identity
        with suppress(OSError):
            for name in FINDING_FILES:
                (folder / name).unlink(missing_ok=True)
            folder.rmdir()


def finding_case_json(finding: Finding, **notes: Any) -> str:
    """The finding's case file, which records where it was found."""
    flag = "pass" if finding.backend == OPTIMIZER else "backend"
    origin: dict[str, Any] = {flag: finding.spec.encode(errors="backslashreplace").decode()}
    if finding.cpu:
        origin |= {"name": finding.greeted_as, "cpu": finding.cpu}
    if finding.stability not in ("repeats", "after earlier cases"):
        origin["intermittent"] = True
    if finding.earlier:
        origin["after"] = [to_document(case) for case in finding.earlier]
    return case_json(finding.case, found_on=origin, **notes)


def to_json(value: object, indent: int | None = None) -> bytes:
    """msgspec's encoder refuses the text of a path that is not UTF-8. Here its bytes become escapes."""
    document = msgspec.to_builtins(value, enc_hook=_encode)
    return json.dumps(document, indent=indent, ensure_ascii=False).encode(errors="backslashreplace")


def write_atomically(path: Path, content: str | bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def run_files(folder: Path) -> list[Path]:
    """The paths in a folder that a run would own."""
    homes = [path.parent for path in folder.glob("findings/*/finding.json")]
    of_findings = [home / name for home in homes for name in FINDING_FILES]
    return [*of_findings, *(folder / name for name in RUN_FILES)]


def holds_run(folder: Path) -> bool:
    try:
        document = read_json(folder / SUMMARY)
    except InvalidCase:
        return False
    return isinstance(document, dict) and {"format", "seed", "backends", "findings"} <= document.keys()


def load_run(folder: Path) -> Run:
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder")
    if not (folder / SUMMARY).exists():
        raise UsageError(f"{folder} is not a run folder: it has no {SUMMARY}")
    summary = load_summary(folder)
    return Run(folder, summary, [load_finding(home) for home in finding_folders(folder, summary)])


def load_summary(folder: Path) -> Summary:
    return _load(folder / SUMMARY, Summary)


def finding_folders(folder: Path, summary: Summary) -> list[Path]:
    """A run that was killed may have stored a finding, and not listed it yet."""
    stored = sorted(path.parent.name for path in folder.glob("findings/*/finding.json"))
    names = dict.fromkeys([*(entry.id for entry in summary.findings), *stored])
    return [folder / "findings" / name for name in names]


def load_finding(folder: Path) -> Finding:
    return _load(folder / "finding.json", Finding)


def _load(path: Path, kind: type[T]) -> T:
    try:
        document = read_json(path)
        version = document.get("format") if isinstance(document, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise InvalidCase(
                f"it has format {version}, and this version reads {FORMAT}; upgrade graphparity"
            )
        return msgspec.convert(document, kind, dec_hook=_decode)
    except (InvalidCase, msgspec.ValidationError) as error:
        raise UsageError(f"{path}: {error}") from None


def _encode(value: Case | Tensor) -> Any:
    return to_document(value) if isinstance(value, Case) else tensor_document(value.type, value.array)


def _decode(kind: type, document: Any) -> Case | Tensor:
    return from_document(document) if kind is Case else read_tensor(document)
