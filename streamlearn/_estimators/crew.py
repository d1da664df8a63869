"""Shares a large exact kernel model's distances between threads."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numba

from .._core.batch import Batch
from .._core.example import BLOCK
from .._core.expansion import KernelMachine
from .._core.head import Head
from .._core.pipeline import Pipeline

CELLS_A_THREAD = 400_000  # of the stored points; with fewer, waking a thread costs what it saves
SPANS_A_THREAD = 3


class Crew:
    """Each thread measures its own points, so results do not depend on how many there are.

    The threads last for one call only, which keeps forked processes working.
    """

    def __init__(self) -> None:
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown()

    def is_worth_it(self, head: Head, batch: Batch) -> bool:
        is_large = isinstance(head, KernelMachine) and _n_threads(head) > 1
        return is_large and batch.stop - batch.position >= BLOCK

    def look_ahead(self, pipeline: Pipeline, machine: Any, batch: Batch) -> None:
        self._pool = self._pool or ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS - 1)
        points, n_threads = machine.points, _n_threads(machine)
        n_tiles = pipeline.load_queries(points, batch)
        n_spans = SPANS_A_THREAD * n_threads
        spans = iter(list(itertools.pairwise(n_tiles * i // n_spans for i in range(n_spans + 1))))

        def measure() -> None:
            for first, end in spans:  # shared, so that a thread that wakes late takes fewer
                points.measure_tiles(batch.n_queued, first, end)

        jobs = [self._pool.submit(measure) for _ in range(n_threads - 1)]
        measure()
        for job in jobs:
            if not job.cancel():
                job.result()


def _n_threads(machine: KernelMachine) -> int:
    cells = machine.points.size * len(machine.points.columns)
    return min(numba.config.NUMBA_NUM_THREADS, cells // CELLS_A_THREAD)
