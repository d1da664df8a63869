"""Upkeep that is worked out over the rows before it is due, so that no row waits for all of it.

A job is a generator that yields after each slice of its work, and returns a learner's successor
at the row where that takes over. It changes nothing in the learner, and reads only what stays the
same until then. So its progress is a cache: a job that is lost, to a load or an exception, or never
begun, as in a batch, is done when it is due, with the same result.
"""

import math
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeAlias, TypeVar

from ..._blas import single_threaded
from ..maps.points import Points

Result = TypeVar("Result")
Job: TypeAlias = Generator[None, None, Result]


class Jobs:
    """Those under way, each known by the bound method that starts it.

    A job is taken out while it runs, so one that raises is started afresh.
    """

    def __init__(self) -> None:
        self._begun: dict[Callable[[], Job[Any]], tuple[Job[Any], int]] = {}

    def advance(self, start: Callable[[], Job[Any]], n_past: int, n_left: int) -> None:
        """Do a row's share of a job that has had `n_past` rows, and is due in `n_left` more.

        That is one slice, or more for a job that began late. A job that is done early must go on
        yielding until it is due.
        """
        if n_left > 0:
            job, pace = self._take(start, pace=1 + math.ceil(n_past / n_left))
            for _ in range(pace):
                next(job)
            self._begun[start] = job, pace

    def finish(self, start: Callable[[], Job[Result]]) -> Result:
        """Do what is left of a job that is due."""
        return finished(self._take(start)[0])

    def discard(self, start: Callable[[], Job[Any]]) -> None:
        self._begun.pop(start, None)

    def clear(self) -> None:
        self._begun.clear()

    def _take(self, start: Callable[[], Job[Any]], pace: int = 1) -> tuple[Job[Any], int]:
        """The job with its slices for a row, which are `pace` if it begins now."""
        return self._begun.pop(start) if start in self._begun else (start(), pace)


def finished(job: Job[Result]) -> Result:
    """The result of a job that has nothing to wait for."""
    try:
        while True:
            next(job)
    except StopIteration as end:
        return end.value


def on_one_thread(job: Job[Result]) -> Job[Result]:
    """The job, with each slice `single_threaded`."""
    next_slice = single_threaded(job.__next__)
    try:
        while True:
            yield next_slice()
    except StopIteration as end:
        return end.value


def lots(first: int, end: int, size: int) -> Iterator[slice]:
    """From `first` to `end`, this many at a time."""
    return (slice(start, min(start + size, end)) for start in range(first, end, size))


def catching_up(points: Points, first: int, end: int) -> Iterator[slice]:
    """From `first`, in lots that draw level with the growing `points` as those reach `end`.

    Each is an even share of what is left, for one row. The row at `end` gets only its own point.
    """
    while points.size < end:
        stop = min(points.size, first - (first + 1 - end) // (end - points.size))
        yield slice(first, stop)
        first = stop
    yield slice(first, end)
