"""Keeps a live run on disk: a checkpoint, and a journal of all that has happened since."""

import contextlib
import secrets
import time
from typing import cast

from ..._storage import atomic, trees
from ..._storage.models import to_bytes
from .. import checkpoint, errors, position
from ..listener import Listener
from .journal import Journal, Mark, journal_path, remove_journal
from .requests import Action, parse
from .run import LiveRun

END_OF_WAITS = "end waits"  # the action of an entry that no request made
SECONDS_BETWEEN = 5.0  # which bounds the time that a restart spends on the journal
MOST_TIME_PAUSED = 0.02  # for saves, as a share of the time


class Store:
    """It has sole use of its files until it is closed. Call `resume`, or else `begin`."""

    journal: Journal

    def __init__(self, path: str) -> None:
        self.path, self._opened = path, contextlib.ExitStack()
        self._opened.enter_context(checkpoint.sole_use(path))
        self._saved: Mark | None = None
        self._due = 0.0

    def resume(self, listener: Listener) -> LiveRun | None:
        """The run as it was after the last entry, or None if there is no checkpoint."""
        if not (found := checkpoint.read(self.path)):
            return None
        run, extras = found
        if not position.is_live(run.position):
            raise errors.OtherKindOfRun(f"{self.path} is the checkpoint of a training run")
        with trees.reading(self.path):
            live = LiveRun.from_tree(run, extras["live"], listener)
            mark = Mark(*(trees.field(extras["journal"], key, int) for key in Mark._fields))
        self.journal = Journal(self.path, mark)
        for then, action, body in self.journal.replay():
            with trees.reading(str(self.journal.path)):
                if action == END_OF_WAITS:
                    live.end_waits(then)
                else:
                    live.take(parse(cast(Action, action), body), then)
        self._saved = mark
        return live

    def begin(self, listener: Listener) -> None:
        """A journal without its checkpoint is of a run that was deleted."""
        if (old := journal_path(self.path)).exists():
            listener.fault(f"Removing {old}, as its checkpoint is gone.")
        remove_journal(self.path)
        self.journal = Journal(self.path, Mark(owner=1 + secrets.randbelow(2**31 - 1), last=0))

    def is_save_due(self) -> bool:
        return self.journal.mark != self._saved and time.monotonic() >= self._due

    def capture(self, live: LiveRun) -> tuple[bytes, Mark]:
        """The checkpoint of the run as it is now. It can go on while that is written."""
        start, run, mark = time.monotonic(), live.run, self.journal.mark
        extras = {"run": run.to_tree(), "live": live.to_tree(), "journal": mark._asdict()}
        content = to_bytes(run.annotated_model(), extras)
        end = time.monotonic()
        self._due = end + max(SECONDS_BETWEEN, (end - start) / MOST_TIME_PAUSED)
        return content, mark

    def write(self, content: bytes) -> None:
        atomic.write(self.path, content)

    def forget(self, saved: Mark) -> None:
        """Once what was captured at this mark has been written."""
        self._saved = saved
        self.journal.forget(saved)

    def close(self) -> None:
        """A journal that holds nothing new is removed, which leaves the checkpoint as one file."""
        with self._opened:
            if hasattr(self, "journal"):
                self.journal.close()
                if self._saved == self.journal.mark:
                    remove_journal(self.path)
