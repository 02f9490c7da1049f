"""The limit: a plain copy of the workload's largest tensor into fresh memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from graphparity.graph.tensor import Array

from .workloads import Workload


def calls(workload: Workload, arrays: list[Array], threads: int) -> Iterator[Callable[[], Any]]:
    torch.set_num_threads(threads)
    words = torch.ones(workload.largest_bytes // 4)
    yield words.numpy().copy
    yield words.clone  # on every thread


to_numpy = np.asarray
