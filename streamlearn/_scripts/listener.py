"""A run's news, for a script."""

from collections.abc import Callable

from .. import _checks
from .._runs.listener import Listener
from .._runs.metrics import Metrics, Scores

OnProgress = Callable[[int, Scores | None], object]


class Warner(Listener):
    """Makes warnings of remarks, and passes progress on to a function."""

    def __init__(self, on_progress: OnProgress | None = None) -> None:
        self._on_progress = on_progress

    def note(self, text: str) -> None:
        _checks.warn(text, UserWarning)

    def skipped(self, problem: str) -> None:
        self.note(f"skipped {problem}")

    def progress(self, rows: int, share_done: float | None, metrics: Metrics | None = None) -> None:
        if self._on_progress:
            self._on_progress(rows, None if metrics is None else metrics.scores())
