"""How far the sources have been read, and batches that each carry the position after them."""

import os
from collections.abc import Iterator
from pathlib import Path
from threading import Event

import numpy as np

from .agreement import choices
from .batch import Mark, Marker, Position, RowBatch, Source
from .broker import is_topic
from .convert import TypedRows
from .options import InputError, Options, Stopped
from .paths import is_plain_file


class Progress:
    def __init__(
        self, paths: list[str], start: Position | None, options: Options, stop: Event
    ) -> None:
        self._paths, self._stop, self._stops_at_errors = paths, stop, options.on_error == "stop"
        self._position = _under_names(start or {"rows": 0, "skipped": 0, "sources": {}}, paths)
        self._stamps = {path: _stamp(path) for path in paths}
        self.sizes = {path: stamp and stamp[0] for path, stamp in self._stamps.items()}
        self._bytes_passed = 0

    def mark(self, path: str) -> Mark | None:
        return self._position["sources"].get(path)

    def is_finished(self, path: str) -> bool:
        """Whether it was read to its end and has not changed, so need not be opened again."""
        mark, stamp = self.mark(path), self._stamps[path]
        return bool(mark and stamp and mark.get("finished") == stamp)

    def finish(self, path: str) -> None:
        if mark := self.mark(path):
            self._advance(path, mark | {"finished": self._stamps[path]})
        self._bytes_passed += self.sizes[path] or 0

    def cut(
        self,
        rows: TypedRows,
        path: str,
        source: Source,
        marker: Marker,
        max_rows: int | None,
    ) -> Iterator[RowBatch]:
        """A chunk's rows in batches, up to a malformed one that stops the run."""
        about: Mark = {"file": os.path.realpath(path)} if self._stamps[path] else {}
        if not is_topic(path):
            about["dialect"] = choices(source.dialect)
        bytes_done = self._bytes_passed + source.bytes_done()
        bad = np.array([problem.line for problem in rows.problems], np.int64)
        lines = np.union1d(rows.lines, bad) if len(bad) else rows.lines  # of every row
        fatal = bool(len(bad)) and self._stops_at_errors
        end = int(np.searchsorted(lines, bad[0])) if fatal else len(lines)
        before = self._position["rows"]
        numbers = before + 1 + np.delete(np.arange(len(lines)), np.searchsorted(lines, bad))
        sizes = list(self.sizes.values())
        total = None if None in sizes else sum(size or 0 for size in sizes)
        low = 0
        may_grow = path == self._paths[-1] and "unended" in marker(None)
        has_news = is_topic(path)  # its offsets can move on without a row
        while low < end or (has_news and not len(lines)):
            has_news = False
            if self._stop.is_set():
                raise Stopped
            high = min(end, low + max_rows - (before + low) % max_rows) if max_rows else end
            high -= may_grow and low + 1 < high == len(lines)  # that line gets a batch of its own
            a, b = np.searchsorted(numbers, [before + low + 1, before + high + 1]).tolist()
            skipped = rows.problems[low - a : high - b]
            mark = marker(int(lines[high]) if high < len(lines) else None)
            self._advance(path, mark | about, high - low, len(skipped))
            if may_grow and high == len(lines):
                self._position["provisional"] = True
            roles = {role: column[a:b] for role, column in rows.roles.items()}
            yield RowBatch(
                features=rows.features[a:b],
                labels=roles["target"],
                weights=roles["weight"].to_numpy() if "weight" in roles else None,
                ids=roles.get("id"),
                times=roles.get("time"),
                keys=roles.get("key"),
                utc_offsets=roles.get("utc_offsets"),
                rows=numbers[a:b],
                skipped=skipped,
                position=self._position,
                bytes_done=bytes_done,
                bytes_total=total and max(total, bytes_done),
            )
            low = high
        if fatal:
            raise InputError(str(rows.problems[0]))

    def _advance(self, path: str, mark: Mark, rows: int = 0, skipped: int = 0) -> None:
        """Makes a new position, since batches already given out hold the old one."""
        self._position = {
            "rows": self._position["rows"] + rows,
            "skipped": self._position["skipped"] + skipped,
            "sources": self._position["sources"] | {path: mark},
        }


def _stamp(path: str) -> list[int] | None:
    """The size and time of change of a plain file."""
    if not is_plain_file(path):
        return None
    status = Path(path).stat()
    return [status.st_size, status.st_mtime_ns]


def _under_names(position: Position, paths: list[str]) -> Position:
    """A checkpoint's position, with its files named as they are now."""
    by_file = {os.path.realpath(path): path for path in paths}
    marks = {}
    for path, mark in position["sources"].items():
        if not (name := path if path in paths else by_file.get(mark.get("file"))):
            raise InputError(f"the checkpoint was reading {path}, which is not a source now")
        marks[name] = mark
    return position | {"sources": marks}
