"""Splits delimited text into cells, in Python: the definition that the Arrow path must match."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .options import MAX_LINE_BYTES

# In an aligned table: a sign that a pattern may be there, the pattern, and what it stands for.
_PLAINER: list[tuple[bytes, bytes, Any]] = [
    (b"\xc2\xa0", rb"(?:[ \t]|\xc2\xa0){2,}", b" "),  # padded with no-break spaces
    (b"---", rb"(?m)^[ \t]*---[- \t]*$", b""),  # a rule under the header
    (b"'", rb"""("[^"\n]*")|(?<!\S)'([^'"\n]*)'(?=\s)""", lambda m: m[1] or b'"%s"' % m[2]),
]


class Record(NamedTuple):
    line: int  # counted from 0
    n_lines: int
    cells: list[str]
    unclosed: bool = False  # the last cell opens a quote that never closes

    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()


def squeezed(data: bytes) -> bytes:
    """The lines of an aligned table, with one space between cells and none around them."""
    for sign, pattern, plain in _PLAINER:
        data = re.sub(pattern, plain, data) if sign in data else data
    text = np.frombuffer(data, np.uint8)
    is_end, is_gap = text == ord("\n"), (text == ord(" ")) | (text == ord("\t"))
    if b'"' in data:
        turns, ends = text == ord('"'), np.flatnonzero(is_end)
        turns[ends] = np.logical_xor.reduceat(turns, np.r_[0, ends[:-1] + 1])  # a line closes all
        is_gap &= ~np.logical_xor.accumulate(turns)
    is_spare = is_gap & np.roll(is_gap | is_end, 1)
    return np.where(is_gap, np.uint8(ord(" ")), text)[~is_spare].tobytes().replace(b" \n", b"\n")


def split_records(text: str, delimiter: str, width: int | None, final: bool) -> Iterator[Record]:
    """The records of whole lines. Unless `final`, stops before one that more lines may complete."""
    splitter = _Splitter(text, delimiter, width, final)
    start = line = 0
    while start < len(text):
        end = text.index("\n", start)
        if text.find('"', start, end) < 0:
            record = Record(line, 1, text[start:end].split(delimiter))
        elif split := splitter.quoted(start):
            cells, end, unclosed = split
            record = Record(line, text.count("\n", start, end + 1), cells, unclosed)
        else:
            return
        yield record
        start, line = end + 1, line + record.n_lines


class _Splitter:
    """A cell is quoted only if quotes enclose all of it. Any other quote is a character."""

    def __init__(self, text: str, delimiter: str, width: int | None, final: bool) -> None:
        self._text, self._delimiter, self._width, self._final = text, delimiter, width, final
        spaces, mark = " *+" * (delimiter != " "), re.escape(delimiter)
        self._quoted = re.compile(rf'{spaces}"((?:[^"]++|"")*+)("{spaces}(?=[{mark}\n]))?')
        self._plain = re.compile(rf"[^{mark}\n]*")

    def quoted(self, start: int) -> tuple[list[str], int, bool] | None:
        """The cells, the offset of the line end, and whether a quote stayed open."""
        text, at = self._text, start
        cells: list[str] = []
        while True:
            match = self._quoted.match(text, at)
            if match and "\n" in match[1]:
                is_stray = self._is_stray(start)
                runs_on = match.end() == len(text) and len(match[1]) < MAX_LINE_BYTES
                if runs_on and not is_stray and not self._final:
                    return None
                if not match[2] and self._delimiter != "\t":
                    return [*cells, ""], text.index("\n", at), True
                match = None if is_stray else match
            if match and match[2]:
                cells.append(match[1].replace('""', '"'))
            else:
                match = self._plain.match(text, at)
                assert match
                cells.append(match[0])
            if text[match.end()] == "\n":
                return cells, match.end(), False
            at = match.end() + 1

    def _is_stray(self, start: int) -> bool:
        """Much TSV is never quoted: a quote does not join two lines that are both whole rows."""
        if self._delimiter != "\t":
            return False
        middle = self._text.index("\n", start)
        end = self._text.find("\n", middle + 1)
        tabs = self._text.count("\t", start, middle)
        is_whole = tabs > 0 if self._width is None else tabs == self._width - 1
        return is_whole and end >= 0 and self._text.count("\t", middle, end) == tabs
