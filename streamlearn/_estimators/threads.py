"""Shares a large exact kernel model's distances between threads."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from .._core.learners.kernel_machine import KernelMachine
from .._core.learners.learner import Learner
from .._core.maps.points import Points
from .._core.rows.example import BLOCK
from .._core.rows.loop import RowLoop
from .._jit import compiler
from .._jit.simd import LANES

CELLS_A_THREAD = 400_000  # of the stored points; with fewer, waking a thread costs what it saves
SPANS_A_THREAD = 3


class DistanceThreads:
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

    def points_to_share(self, learner: Learner, n_rows: int) -> Points | None:
        """The learner's points, if threads would pay for themselves on this many rows."""
        if isinstance(learner, KernelMachine) and n_rows >= BLOCK:
            return learner.points if _n_threads(learner.points) > 1 else None
        return None

    def look_ahead(self, loop: RowLoop, points: Points) -> None:
        """`Points.look_ahead`, for the rows in the loop's queue."""
        self._pool = self._pool or ThreadPoolExecutor(compiler.n_threads() - 1)
        n_rows, n_tiles, n_threads = loop.n_queued, points.size // LANES, _n_threads(points)
        loop.load_queries(points)
        n_spans = SPANS_A_THREAD * n_threads
        spans = iter(list(itertools.pairwise(n_tiles * i // n_spans for i in range(n_spans + 1))))

        def measure() -> None:
            for first, end in spans:  # shared, so that a thread that wakes late takes fewer
                points.measure_tiles(n_rows, first, end)

        jobs = [self._pool.submit(measure) for _ in range(n_threads - 1)]
        measure()
        for job in jobs:
            if not job.cancel():
                job.result()
        points.n_measured[:n_rows] = n_tiles  # last, so that unfinished work is not trusted


def _n_threads(points: Points) -> int:
    return min(compiler.n_threads(), points.size * len(points.columns) // CELLS_A_THREAD)
