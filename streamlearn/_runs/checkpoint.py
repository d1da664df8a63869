"""A model file that also holds the rest of a run."""

import contextlib
import glob
import time
from collections.abc import Iterator
from pathlib import Path

from .._storage import trees
from .._storage.models import save
from .._storage.trees import Tree
from . import internals
from .errors import NotACheckpoint, OtherKindOfRun
from .position import is_live, rows_read
from .run import Run

SECONDS_BETWEEN = 3.0
MOST_TIME_SAVING = 0.1  # as a share of the run


class Checkpoint:
    """A save is due at each multiple of `every_rows`, or without that every few seconds."""

    def __init__(self, path: str, every_rows: int | None = None) -> None:
        self.path, self.every_rows = path, every_rows
        self._saved_rows = 0
        self._due = time.monotonic() + SECONDS_BETWEEN

    def load(self) -> Run | None:
        """The run that was saved, or None if there is no file yet."""
        if not (found := read(self.path)):
            return None
        run, _ = found
        if is_live(run.position):
            raise OtherKindOfRun(f"{self.path} is a server's checkpoint")
        self._saved_rows = rows_read(run.position)
        return run

    def save_if_due(self, run: Run) -> None:
        rows, every = rows_read(run.position), self.every_rows
        if rows // every > self._saved_rows // every if every else time.monotonic() >= self._due:
            self.save(run)

    def save(self, run: Run) -> None:
        """Save the run, unless it has no new rows or its last line may be only half written."""
        rows = rows_read(run.position)
        if rows == self._saved_rows or "provisional" in (run.position or ()):
            return
        start = time.monotonic()
        save(run.annotated_model(), self.path, {"run": run.to_tree()})
        end = time.monotonic()
        self._saved_rows = rows
        self._due = end + max(SECONDS_BETWEEN, (end - start) / MOST_TIME_SAVING)


def read(path: str) -> tuple[Run, Tree] | None:
    """A checkpoint's run, and all that was saved beside its model; or None if there is no file."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f".{glob.escape(target.name[:100])}.{'[0-9a-f]' * 8}.tmp"):
        draft.unlink()  # left by a kill in the middle of a save
    if not target.exists():
        return None
    predictor, extras = internals.load(path)
    if "run" not in extras:
        raise NotACheckpoint(f"{path} is a model, not a checkpoint")
    with trees.reading(path):
        return Run.from_tree(predictor, extras["run"]), extras


@contextlib.contextmanager
def sole_use(path: str | None) -> Iterator[None]:
    """Keep other runs off this checkpoint, if there is one. The lock ends with the process."""
    if path is None:
        yield
        return
    import filelock

    target = Path(path).resolve()
    marker = target.with_name(f".{target.name[:200]}.lock")
    try:
        lock = filelock.FileLock(marker, thread_local=False).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"{path} is in use: one checkpoint admits one process") from None
    with lock:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                marker.unlink()
