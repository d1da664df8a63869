"""The requests that a live run has taken since its checkpoint, in an SQLite file beside that."""

import contextlib
import errno
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_SETTINGS = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS entries (
        number INTEGER PRIMARY KEY, time REAL NOT NULL, action TEXT NOT NULL, body BLOB NOT NULL
    );
"""


class Entry(NamedTuple):
    time: float
    action: str
    body: bytes


class Mark(NamedTuple):
    """How much of which journal a checkpoint holds."""

    owner: int  # drawn at random when the run began
    last: int  # the number of the last entry


class Journal:
    """An entry outlives the process once `append` returns, and the machine once `sync` does.

    Use it from one thread at a time. Its faults are OSErrors.
    """

    def __init__(self, checkpoint: str, mark: Mark) -> None:
        self.path, self.mark = path_for(checkpoint), mark
        self._is_synced = True
        with self._naming_faults():
            self._db = sqlite3.connect(self.path, 0, isolation_level=None, check_same_thread=False)
            try:
                self._db.executescript(_SETTINGS)
                if (owner := self._db.execute("PRAGMA user_version").fetchone()[0]) == 0:
                    self._db.execute(f"PRAGMA user_version = {mark.owner:d}")
                elif owner != mark.owner:
                    raise self._stranger()
            except BaseException:
                self._db.close()
                raise

    def replay(self) -> Iterator[Entry]:
        """The entries after the `mark`, which follows them."""
        query = "SELECT number, time, action, body FROM entries WHERE number > ? ORDER BY number"
        with self._naming_faults():
            for number, *entry in self._db.execute(query, [self.mark.last]):
                if number != self.mark.last + 1:
                    raise self._stranger()
                self.mark = Mark(self.mark.owner, number)
                yield Entry(*entry)

    def append(self, entry: Entry) -> None:
        owner, last = self.mark
        with self._naming_faults():
            self._db.execute(
                "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", (last + 1, *entry)
            )
        self.mark, self._is_synced = Mark(owner, last + 1), False

    def sync(self) -> None:
        if not self._is_synced:
            with self._naming_faults():
                self._db.execute("PRAGMA wal_checkpoint")
            self._is_synced = True

    def forget(self, saved: Mark) -> None:
        """Drop the entries that are now in the checkpoint."""
        with self._naming_faults():
            self._db.execute("DELETE FROM entries WHERE number <= ?", [saved.last])

    def close(self) -> None:
        self._db.close()

    @contextlib.contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise OSError(errno.EIO, str(error), str(self.path)) from None

    def _stranger(self) -> ValueError:
        return ValueError(
            f"{self.path} does not go on from the checkpoint beside it; restore the checkpoint "
            "that it belongs to, or delete it and lose the labels that it holds"
        )


def path_for(checkpoint: str) -> Path:
    return Path(f"{Path(checkpoint).resolve()}.journal")


def remove(checkpoint: str) -> None:
    for suffix in "-wal", "":
        Path(f"{path_for(checkpoint)}{suffix}").unlink(missing_ok=True)
