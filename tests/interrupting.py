"""Raises KeyboardInterrupt at a chosen Python line, as Ctrl-C could."""

import itertools
import sys
from pathlib import Path

import streamlearn

PACKAGE = str(Path(streamlearn.__file__).parent)


def _traced(call, on_line, within):
    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(within):
            return None
        if event == "line":
            on_line(frame)
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(previous)


def lines_run(call, within=PACKAGE):
    """The file and number of each line that the call runs in files with these prefixes."""
    lines = []
    _traced(call, lambda frame: lines.append((frame.f_code.co_filename, frame.f_lineno)), within)
    return lines


def interrupt(call, n_lines, within=PACKAGE):
    """Raise once the call has run this many such lines. Returns whether it had so many."""
    count = itertools.count()

    def on_line(_):
        if next(count) == n_lines:
            raise KeyboardInterrupt

    try:
        _traced(call, on_line, within)
    except KeyboardInterrupt:
        return True
    return False
