"""A run's news, on standard error."""

import contextlib
from collections.abc import Callable, Iterator

from .._runs.listener import Listener
from .._runs.metrics import Metrics
from .._runs.summary import running_error
from .._runs.vitals import Vitals
from . import ProgressLine, say


class ConsoleListener(Listener):
    _line: ProgressLine

    def __init__(self, logs_progress: bool = False) -> None:
        self._logs_progress = logs_progress

    def note(self, text: str) -> None:
        say(text)

    def skipped(self, problem: str) -> None:
        say(f"Skipped {problem}")

    @contextlib.contextmanager
    def one_pass(self) -> Iterator[None]:
        with ProgressLine(self._logs_progress) as self._line:
            yield

    def progress(self, rows: int, share_done: float | None, metrics: Metrics | None = None) -> None:
        self._line.update(rows, share_done, running_error(metrics) if metrics else "")


class MonitoredListener(ConsoleListener):
    """Also keeps the latest `vitals` for another thread, and passes on each batch's time."""

    def __init__(self, on_batch: Callable[[float], None]) -> None:
        super().__init__()
        self.vitals: Vitals | None = None
        self._on_batch = on_batch

    def observe(self, vitals: Callable[[], Vitals], seconds: float | None) -> None:
        self.vitals = vitals()
        if seconds is not None:
            self._on_batch(seconds)
