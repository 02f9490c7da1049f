"""How many workers can one driver feed?

The driver, its pipes and its folder are real. The workers are stand-ins that sleep for as long as a batch
would take, and then send a report as large as that of a whole batch on three backends.
"""

import argparse
import pickle
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from msgspec import structs

from graphparity.backends.registry import DEFAULT_BACKENDS
from graphparity.harness.campaign import sites
from graphparity.harness.campaign.coverage import cells
from graphparity.harness.campaign.fuzzing import Campaign
from graphparity.harness.campaign.messages import Ready, decode, encode
from graphparity.harness.campaign.options import Options
from graphparity.harness.campaign.recorder import Recorder, new_summary
from graphparity.harness.campaign.remote import ProcessPool
from graphparity.harness.campaign.schedule import BATCH_CASES
from graphparity.harness.campaign.worker import Batch, Job, Progress
from graphparity.harness.running.process import Process
from graphparity.harness.runs.folder import RunFolder
from graphparity.harness.runs.summary import BackendEntry
from graphparity.strategies.generator import Generator

# It imports next to nothing, so that hundreds can start. Its report unpickles as a call of `progress`.
STAND_IN = """
import base64, io, pickle, sys, time
def progress(): pass
class Anything:
    def __reduce__(self): return progress, (line, cases, report)
class Reader(pickle.Unpickler):
    def find_class(self, module, name): return Anything if name == "Batch" else sys.exit()
ready, report, rate = pickle.load(open(sys.argv[1], "rb"))
sys.stdin.buffer.readline()
print(ready.decode(), end="", flush=True)
for line in sys.stdin.buffer:
    batch = Reader(io.BytesIO(base64.b64decode(line))).load()
    cases = min(batch.stop - batch.start, max(1, int(rate * batch.seconds)))
    time.sleep(cases / rate)
    print(base64.b64encode(pickle.dumps(Anything())).decode(), flush=True)
"""


def progress(line: bytes, cases: int, report: bytes) -> Progress:
    made: Progress = pickle.loads(report)
    batch = decode(line)
    assert isinstance(batch, Batch)
    made.batch, made.reached = batch, batch.start + cases
    return made


def write_script(path: Path, rate: float) -> None:
    space = Options().space()
    generator = Generator(space)
    covered = [cells(generator.case(1, index)) for index in range(BATCH_CASES)]
    coverage = Counter(cell for own in covered for cell in own)
    backends = [BackendEntry(name=name, version="1", machine="aarch64") for name in DEFAULT_BACKENDS]
    report = Progress(Batch(0, 0, 0), 0, [structs.replace(entry, coverage=coverage) for entry in backends])
    path.write_bytes(pickle.dumps((encode(Ready(backends)), pickle.dumps(report), rate)))


@contextmanager
def site_of(workers: int, script: Path, dask: bool) -> Iterator[Any]:
    command = [sys.executable, "-IS", "-c", STAND_IN, str(script)]

    def install() -> None:
        vars(sites)["Process"] = lambda _: Process(command)

    if not dask:
        install()
        yield sites.LocalSite(workers)
        return
    from distributed import LocalCluster

    from graphparity.harness.campaign.cluster import ClusterSite

    with LocalCluster(
        n_workers=1,
        threads_per_worker=workers,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        with cluster.get_client() as client:
            client.run(install)
        with closing(ClusterSite(cluster.scheduler_address, None)) as site:
            yield site


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workers", type=int, nargs="*", default=[16, 128, 512])
    parser.add_argument("--rate", type=float, default=400, help="cases a second of one worker")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--dask", action="store_true", help="with a scheduler, which counts as the driver")
    arguments = parser.parse_args()
    print("workers   cases/s   workers busy   driver's share of a core")
    with tempfile.TemporaryDirectory() as scratch:
        write_script(script := Path(scratch, "script"), arguments.rate)
        for workers in arguments.workers:
            options = Options(time=arguments.seconds)
            with (
                site_of(workers, script, arguments.dask) as site,
                RunFolder(Path(scratch, str(workers))) as folder,
                closing(ProcessPool(Job(options, 1, []), site)) as pool,
            ):
                recorder, before = Recorder(new_summary(1, []), folder), time.process_time()
                Campaign(options, pool, recorder).run()
                share = (time.process_time() - before) / recorder.seconds
            rate = recorder.summary.cases / recorder.summary.seconds
            print(f"{workers:7}{rate:10.0f}{rate / workers / arguments.rate:15.0%}{share:27.1%}", flush=True)


if __name__ == "__main__":
    main()
