"""The terminal: results go to stdout, and all else to stderr."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterable
from typing import Any, TextIO

from .._storage.errors import naming_file
from .._text import count, printable, without_nan

CLEAR_LINE = "\r\x1b[K"
STANDARD_OUTPUT = "standard output"
REDRAW_SECONDS, LOG_SECONDS = 0.2, 5.0


def say(*lines: str) -> None:
    """Write remarks to stderr, in place of any progress line. A failure to do so is ignored."""
    with contextlib.suppress(OSError):
        _write(sys.stderr, CLEAR_LINE * _has_terminal() + _joined(lines))


def show(lines: Iterable[str]) -> None:
    with naming_file(STANDARD_OUTPUT):
        _write(sys.stdout, _joined(lines))


def show_json(result: dict[str, Any]) -> None:
    show([json.dumps(without_nan(result))])


class ProgressLine:
    """One line that is drawn again in place, if stderr is a terminal.

    Elsewhere, as in a log or a notebook, it is written now and then if `is_logged`.
    """

    def __init__(self, is_logged: bool = False) -> None:
        self._is_redrawn = _has_terminal()
        self._seconds_between = REDRAW_SECONDS if self._is_redrawn else LOG_SECONDS
        self._is_shown = self._is_redrawn or is_logged
        self._first: tuple[float, int, float] | None = None
        self._due = 0.0

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        say()

    def update(self, rows: int, share_done: float | None, remark: str = "") -> None:
        """Redraw if it is time. Speed counts from the first call, to leave out compiling."""
        now = time.monotonic()
        if not self._is_shown or now < self._due:
            return
        self._due = now + self._seconds_between
        then, rows_then, share_then = self._first = self._first or (now, rows, share_done or 0.0)
        parts = [count(rows, "row")]
        if now > then:
            parts.append(f"{(rows - rows_then) / (now - then):,.0f} rows/s")
        if share_done is not None and share_done > share_then:
            left = round((now - then) * (1 - share_done) / (share_done - share_then))
            parts.append(f"{share_done:.0%}, {left // 60}:{left % 60:02} left")
        if not self._is_redrawn:
            say("  ".join([*parts, remark]).rstrip())
            return
        with contextlib.suppress(OSError):
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            _write(sys.stderr, CLEAR_LINE + "  ".join([*parts, remark])[: width - 1])


def _has_terminal() -> bool:
    return bool(sys.stderr) and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def _joined(lines: Iterable[str]) -> str:
    return "".join(printable(line) + "\n" for line in lines)


def _write(stream: TextIO | None, text: str) -> None:
    if stream:
        encoding = stream.encoding or "utf-8"
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
