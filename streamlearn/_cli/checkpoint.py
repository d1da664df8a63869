"""A model file that also holds the rest of a run."""

import glob
import time
from pathlib import Path
from typing import Any

from .._storage.models import save
from . import models
from .training import Run

SECONDS_BETWEEN = 3.0
MOST_TIME_SAVING = 0.1  # as a share of the run


class Checkpoint:
    def __init__(self, path: str, every_rows: int | None) -> None:
        self.path, self._every_rows = path, every_rows
        self._saved_rows = 0
        self._due = time.monotonic() + SECONDS_BETWEEN

    def load(self) -> tuple[Any, dict[str, Any]] | None:
        """The model and the run's tree, if there is anything to resume."""
        target = Path(self.path).resolve()
        for draft in target.parent.glob(f".{glob.escape(target.name[:100])}.{'[0-9a-f]' * 8}.tmp"):
            draft.unlink()  # left by a kill in the middle of a save
        if not target.exists():
            return None
        model, extras = models.load(self.path)
        if "run" not in extras:
            raise ValueError(f"{self.path} is a model, not a checkpoint; --from goes on from it")
        self._saved_rows = _rows(extras["run"]["position"])
        return model, extras["run"]

    def save_if_due(self, run: Run) -> None:
        rows, every = _rows(run.position), self._every_rows
        if rows // every > self._saved_rows // every if every else time.monotonic() >= self._due:
            self.save(run)

    def save(self, run: Run) -> None:
        """Does nothing unless there are new rows, nor after a line that may be half written."""
        rows = _rows(run.position)
        if rows == self._saved_rows or "provisional" in (run.position or ()):
            return
        start = time.monotonic()
        save(run.annotated_model(), self.path, {"run": run.to_tree()})
        end = time.monotonic()
        self._saved_rows = rows
        self._due = end + max(SECONDS_BETWEEN, (end - start) / MOST_TIME_SAVING)


def _rows(position: dict[str, Any] | None) -> int:
    return position["rows"] if position else 0
