"""A worker process: it takes a job and then batches on standard input, and reports on standard output."""

import os
from contextlib import suppress

# There is a worker for each core already. NumPy reads this on import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from ...graph.errors import UsageError
from .. import interrupts
from .messages import STOP, Ended, Message, Ready, decode, encode
from .worker import Batch, Job, Worker


def serve() -> None:
    # Private copies of both pipes, so that a print or a read in a user's pass does no harm.
    orders, reports = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def report(message: Message) -> None:
        reports.write(encode(message))
        reports.flush()

    try:
        for line in orders:
            if line == STOP or interrupts.requested.is_set():
                return
            match decode(line):
                case Job() as job:
                    worker = Worker(job)
                    report(Ready(worker.backends()))
                case Batch() as batch:
                    report(worker.run(batch, report))
    except UsageError as error:
        report(Ended(str(error), refused=True))


if __name__ == "__main__":
    with interrupts.handled(), suppress(interrupts.Interrupted):
        serve()
