"""How long a report of 500 findings takes to write and to open, and how large it is.

The findings are made up from generated cases: small ones, as shrinking leaves them, and unshrunk ones.
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from graphparity.graph.case import Case
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import Tensor
from graphparity.harness.reporting import write_reports
from graphparity.harness.runs.folder import REPORT, RunFolder
from graphparity.harness.runs.records import Finding, Symptom, WrongOutput
from graphparity.harness.runs.summary import BackendEntry, Summary
from graphparity.strategies.generator import Generator
from graphparity.strategies.space import Space

FINDINGS = 500
SPACES = {"shrunk": Space(max_nodes=2, max_elements=32), "unshrunk": Space()}
QUIET = [f"--disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update", "sync")]


def all_zeros(number: int, case: Case) -> Finding:
    """The finding of a backend that answers zeros."""
    name = case.graph.outputs[0]
    kind, accepted = case.graph.types[name], evaluate(case)[name]
    actual = np.zeros_like(accepted.typical(kind.dtype))
    wrong = ~accepted.accepts(actual)
    index = tuple(map(int, np.unravel_index(wrong.argmax(), kind.shape)))
    return Finding(
        id=f"{number:08x}",
        backend="torch",
        spec="torch",
        greeted_as="torch",
        symptom=Symptom("mismatch", "values"),
        title=f"{case.graph.nodes[-1].op} gives wrong values",
        message=f"{name}{list(index)} is 0",
        needs=(f"dtype={kind.dtype}",),
        indifferent=("any layout",),
        case=case,
        sent=case,
        guilty=name,
        wrong=WrongOutput(name, Tensor(actual, kind.quant), index, int(wrong.sum())),
        others={"cpu": "right", "tensorflow": "right"},
    )


def seconds_to_open(browser: Browser, path: Path) -> float:
    """Until the page has loaded and drawn a frame."""
    with browser.new_page() as page:
        page.goto(path.as_uri())
        drawn = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
        return float(page.evaluate(drawn)) / 1000


def main() -> None:
    backend = BackendEntry(name="torch", version="2", machine="x86_64", checked=FINDINGS)
    summary = Summary(seed=1, cases=FINDINGS, backends=[backend], state="finished")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for label, space in SPACES.items():
            generator = Generator(space)
            findings = [all_zeros(index, generator.case(1, index)) for index in range(FINDINGS)]
            with RunFolder(Path(scratch)) as folder:
                start = time.process_time()
                write_reports(folder, summary, findings)
                written = time.process_time() - start
            page = folder.path / REPORT
            opened = min(seconds_to_open(browser, page) for _ in range(3))
            size = page.stat().st_size / 1e6
            print(f"{label:9} written in {written:.1f} s of CPU, {size:.1f} MB, opens in {opened:.2f} s")


if __name__ == "__main__":
    main()
