"""A worker process: it takes a job and then batches on standard input, and reports on standard output."""

import os
import threading
from contextlib import suppress
from queue import SimpleQueue

# There is a worker for each core already. NumPy reads this on import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from ...graph.errors import UsageError
from .. import interrupts
from .messages import Ended, Message, Ready, Stop, decode, encode
from .worker import Batch, Job, Worker


def listen(descriptor: int, orders: SimpleQueue[Message]) -> None:
    """On a thread of its own, so that a stop reaches a worker that is busy."""
    with os.fdopen(descriptor, "rb") as lines:
        try:
            for order in map(decode, lines):
                if isinstance(order, Stop):
                    break
                orders.put(order)
        except UsageError as error:  # a plugin that cannot be imported here
            orders.put(Ended(str(error), refused=True))
        finally:
            interrupts.requested.set()
            orders.put(Stop())


def serve() -> None:
    orders: SimpleQueue[Message] = SimpleQueue()
    # Private copies of both pipes, so that a print or a read in a user's pass does no harm.
    threading.Thread(target=listen, args=(os.dup(0), orders), daemon=True).start()
    reports = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def report(message: Message) -> None:
        reports.write(encode(message))
        reports.flush()

    if isinstance(job := orders.get(), Ended):
        report(job)
    if not isinstance(job, Job):
        return
    try:
        worker = Worker(job)
        report(Ready(worker.backends()))
        while not interrupts.requested.is_set() and isinstance(batch := orders.get(), Batch):
            report(worker.run(batch, report))
    except UsageError as error:
        report(Ended(str(error), refused=True))


if __name__ == "__main__":
    with interrupts.handled(), suppress(interrupts.Interrupted):
        serve()
