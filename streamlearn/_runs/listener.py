"""How a run tells its caller what is going on."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from .metrics import Metrics


class Listener:
    """Ignores everything. A front end overrides what it wants to show."""

    def note(self, text: str) -> None:
        """A remark for the user, on one line."""

    def fault(self, text: str) -> None:
        """Something has gone wrong, but the run goes on."""
        self.note(text)

    def skipped(self, problem: str) -> None:
        """A malformed row was left out. Only the first `skipped.MOST_LISTED` are told."""

    def one_pass(self) -> AbstractContextManager[object]:
        """A context that surrounds each pass over the sources, and so all calls of `progress`."""
        return nullcontext()

    def progress(self, rows: int, share_done: float | None, metrics: Metrics | None = None) -> None:
        """The rows read so far, their share of the input if it is known, and any scores."""

    def observe(self, vitals: Callable[[], Any], seconds: float | None) -> None:
        """What gives the run's `Vitals`, at its start and after each batch, which took so long."""

    def pass_on(self, notes: list[str]) -> None:
        """Tell these notes, and empty the list. A reader's thread may be adding to it."""
        while notes:
            self.note(notes.pop(0))
