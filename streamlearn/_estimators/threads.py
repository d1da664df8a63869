"""Lends threads to a large exact kernel model, while it runs through a batch."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from .._core.learners.expansions import Expansions
from .._core.learners.learner import Learner
from .._core.learners.team import Team
from .._core.spaces.expansion import SPAN
from .._jit import compiler
from .._jit.struct import once_a_type

WORK_A_THREAD = 10_000_000  # rows × points × columns; with less, waking it costs what it saves
NAPS = [2e-4 * 2**n for n in range(12)]  # seconds. They end, in case a helper is never dismissed


class Helpers:
    """The threads last for one batch only, which keeps forked processes working."""

    def __init__(self) -> None:
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown()

    @contextlib.contextmanager
    def assisting(self, learner: Learner, n_rows: int) -> Iterator[None]:
        """For one compiled call on this many rows, if threads would pay for themselves."""
        if not isinstance(learner, Expansions):
            yield
            return
        _compile_helpers(learner)
        if not (n_helpers := _n_helpers(learner, n_rows)):
            yield
            return
        learner.team = team = learner.team_of(n_helpers)
        dismissal = threading.Event()
        try:
            for helper in range(n_helpers):
                self._pool = self._pool or ThreadPoolExecutor(compiler.n_threads() - 1)
                self._pool.submit(_assist, learner, team, helper, dismissal)
            yield
        finally:
            team.dismiss()
            dismissal.set()
            learner.team = Team()


@once_a_type
def _compile_helpers(machine: Expansions) -> None:
    """At its first batch, rather than on another thread once the model has grown."""
    (team := Team()).dismiss()
    machine.assist(team, 0)
    machine.can_sum_ahead()


def _n_helpers(machine: Expansions, n_rows: int) -> int:
    points = machine.points
    work = n_rows * points.size * machine.work_a_point
    n_threads = min(compiler.n_threads(), points.size // SPAN, work // WORK_A_THREAD)
    return n_threads - 1 if n_threads > 1 and machine.can_sum_ahead() else 0


def _assist(machine: Expansions, team: Team, helper: int, dismissal: threading.Event) -> None:
    """A helper that is left waiting may well be on the learning thread's core, so it backs off."""
    for seconds in NAPS:
        if machine.assist(team, helper) or dismissal.wait(seconds):
            return
