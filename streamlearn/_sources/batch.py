"""What flows through the reader: raw chunks from a format, typed batches to a model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypedDict, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._text import printable
from .date_patterns import DatePattern
from .declared import Declared
from .options import InputError, Options, quote
from .schema import Dialect, Schema

T = TypeVar("T")
Position = dict[str, Any]  # JSON values: the totals "rows" and "skipped", and marks in "sources"


class Mark(TypedDict, total=False):
    """A place in one source. Checkpoints save it, so its keys are part of the model file."""

    offset: int  # in bytes of text, or else in rows
    crc: int  # covers all that comes before it
    offsets: dict[str, int]  # on a topic, in place of those two: by partition
    unended: bool  # the last line had no line end
    file: str  # the real path, by which the file is known under another name
    dialect: dict[str, str | bool]  # the options under which it was read
    finished: list[int] | None  # the file's size and time of change, once it is read to its end


@dataclass(frozen=True)
class BadRow:
    """A malformed row. Where there are no lines, as in Parquet, `line` counts rows."""

    file: str
    line: int
    column: str | None
    reason: str
    place: str | None = None  # where a line would not say, as on a topic

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {quote(self.column)}"
        place = self.place or f"line {self.line}"
        return printable(f"{self.file}, {place}{column}: {self.reason}")


class Malformed(Exception):
    """Carries a `BadRow`'s column, if there is one, and its reason."""

    @classmethod
    def of_width(cls, n_cells: int, names: list[str]) -> "Malformed":
        ends = "ends before" if n_cells < len(names) else "goes on after"
        reason = f"the row {ends} this column, with {n_cells} of {len(names)} cells"
        return cls(names[min(n_cells, len(names) - 1)], reason)


def parse_lines(
    file: str, data: bytes, first: int, parse: Callable[[str], T | None], problems: list[BadRow]
) -> Iterator[tuple[int, T]]:
    """The numbered rows. A line on which `parse` raises `Malformed` is added to `problems`."""
    for line, text in enumerate(data.decode().split("\n"), first):
        try:
            if text.strip() and (row := parse(text)) is not None:
                yield line, row
        except Malformed as error:
            problems.append(BadRow(file, line, *error.args))


@dataclass
class Chunk:
    """Rows as a format found them: each column is text, or typed if the format could tell."""

    file: str
    columns: dict[str, pa.Array]
    lines: NDArray[np.int64]  # where each row starts
    problems: list[BadRow] = field(default_factory=list)  # rows that could not be split
    sparse: pa.MapArray | None = None
    keys: pa.Array | None = None  # of the rows' messages
    place: Callable[[int], str] | None = None  # names a line, if not by its number
    non_targets: list[str] = field(default_factory=list)  # columns that are not, unless named
    date_patterns: dict[str, DatePattern] = field(default_factory=dict)  # by column
    is_typed: bool = False  # whether a script gave the types, so that the label "1" is not 1

    def locate(self, problem: BadRow) -> BadRow:
        return replace(problem, place=self.place(problem.line)) if self.place else problem


@dataclass(frozen=True)
class RowBatch:
    """Rows for a model. There may be none, when only `skipped` or `position` has news."""

    features: pa.Table
    labels: pa.Array  # null where a row has none
    weights: NDArray[np.float64] | None
    ids: pa.Array | None  # strings
    times: pa.Array | None  # seconds, as floats
    rows: NDArray[np.int64]  # counted from 1 over all sources, skipped rows included
    skipped: list[BadRow]
    position: Position  # after these rows
    bytes_done: int
    bytes_total: int | None  # None for a pipe
    keys: pa.Array | None = None  # of the rows' messages, as bytes
    utc_offsets: pa.StructArray | None = None  # of each column of times that was converted to UTC

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def share_done(self) -> float | None:
        return self.bytes_done / self.bytes_total if self.bytes_total else None

    @property
    def is_provisional(self) -> bool:
        """Whether it is a last line with no line end, which its writer may yet add to."""
        return "provisional" in self.position

    def part(self, start: int, end: int) -> "RowBatch":
        """Some of the rows. `skipped` and `position` are still those of the whole."""
        return self._with_each(lambda column: column[start:end])

    def take(self, places: NDArray[np.intp]) -> "RowBatch":
        """As `part`, for rows at any places."""
        return self._with_each(lambda column: column.take(places))

    def _with_each(self, change: Callable[[Any], Any]) -> "RowBatch":
        names = "features", "labels", "weights", "ids", "times", "rows", "keys", "utc_offsets"
        columns = {name: getattr(self, name) for name in names}
        return replace(self, **{n: change(c) for n, c in columns.items() if c is not None})


# Gives the mark just before a line of the latest chunk, or after the chunk for None.
Marker = Callable[[int | None], Mark]


class Source(Protocol):
    """One open file, pipe, topic or data set."""

    dialect: Dialect
    sample: Chunk  # the first rows, under the source's own column names
    notes: list[str]  # the reader takes them away as they come

    def declared(self, options: Options) -> Declared:
        return Declared()

    def chunks(self, schema: Schema, start: Mark | None) -> Iterator[tuple[Chunk, Marker]]:
        """The rows from `start` on, under the schema's column names."""

    def bytes_done(self) -> int:
        return 0

    def close(self) -> None:
        return None


class BlockParser(Protocol):
    """One text format."""

    def declared(self, sample: Chunk, options: Options) -> Declared:
        return Declared()

    def bind(self, schema: Schema, decimal: str | None) -> None:
        """From now on, give the schema's columns under its names."""

    def reads_only_numbers(self) -> bool:
        """Whether all its columns are quantities, once it is bound."""
        return False

    def parse(self, data: bytes, line: int, final: bool) -> tuple[Chunk, int]:
        """The rows in whole lines, the first of them numbered `line`, and the bytes they took."""


def changed(name: str) -> InputError:
    return InputError(
        f"{name} is not the input that the checkpoint was reading; restore it, or delete the "
        "checkpoint to start again; only if all of its rows are new, learn them with --from"
    )
