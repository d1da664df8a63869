"""Threads that help with a block's jobs, and for which nobody ever waits."""

import numpy as np

from ..._jit import atomic
from ..._jit.arrays import I64, F64x2
from ..._jit.compiler import inlined
from ..._jit.struct import Struct

CLOSED, DISMISSED = 0, -1  # what `signal` says between rounds, and after the last


class Team(Struct):
    """The learning thread opens a round, and goes through its jobs from the first.

    Helpers do theirs from the last, and leave what they find in `results`. The learning thread
    takes a result if it is ready and otherwise does the job itself, so a helper that loses its
    core holds nothing up. What a late helper finds is marked with a past round, and never read.
    """

    n_helpers: int
    patience: int  # the pauses after which an idle helper leaves its core to others
    n_rounds: int
    signal: I64  # the open round, counted from 1
    progress: I64  # the job that the learning thread has reached in it
    results: F64x2  # for each job. Only one helper ever writes it
    finished_in: I64  # for each job, the round of its result

    def __init__(
        self, n_helpers: int = 0, patience: int = 1, n_jobs: int = 0, result_size: int = 0
    ) -> None:
        self.n_helpers, self.patience = n_helpers, patience
        self.signal, self.progress = np.zeros((2, 1), np.int64)
        self.results, self.finished_in = np.zeros((n_jobs, result_size)), np.zeros(n_jobs, np.int64)

    def dismiss(self) -> None:
        self.signal[0] = DISMISSED

    # For the learning thread.

    @inlined
    def open_round(self) -> None:
        self.n_rounds += 1
        self.reach(0)
        atomic.store(self.signal, 0, self.n_rounds)

    @inlined
    def reach(self, job: int) -> None:
        atomic.store(self.progress, 0, job)

    @inlined
    def has_result(self, job: int) -> bool:
        return job < len(self.results) and atomic.load(self.finished_in, job) == self.n_rounds

    @inlined
    def close_round(self) -> None:
        atomic.store(self.signal, 0, CLOSED)

    # For helpers.

    @inlined
    def round_after(self, latest: int) -> int:
        """Wait for another round. Returns it, or `DISMISSED`, or `CLOSED` if none comes soon."""
        for _ in range(self.patience):
            signal = atomic.load(self.signal, 0)
            if signal != latest and signal != CLOSED:
                return signal
            atomic.pause()
        return CLOSED

    @inlined
    def is_wanted(self, job: int, round_: int) -> bool:
        """Never once it is handed in, when the learning thread may be reading its result."""
        is_ahead = atomic.load(self.signal, 0) == round_ and atomic.load(self.progress, 0) <= job
        return is_ahead and self.finished_in[job] != round_

    @inlined
    def hand_in(self, job: int, round_: int) -> None:
        atomic.store(self.finished_in, job, round_)
