"""The predictions file: each row's id or number, its prediction, any extras and probabilities."""

import io
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ..._sources import RowBatch
from ..._storage import trees
from ..._storage.errors import naming_file
from ..._storage.trees import LABEL, Tree
from ..._text import label_text
from ..errors import PredictionsLost
from ..listener import Listener
from ..metrics import Mask
from ..serving import Answers
from . import columns, csv_text


class OpenStream(NamedTuple):
    """A stream that the caller owns, such as standard output. It is never rewritten or closed."""

    name: str
    file: BinaryIO


class FileMark(NamedTuple):
    """How far a predictions file has got. It counts rows, since padding moves their bytes."""

    rows: int
    last_line: str
    id_name: str | None
    classes: list[Any]  # in the order of their columns

    def to_tree(self) -> Tree:
        return {
            "rows": self.rows,
            "last_line": self.last_line,
            "id": self.id_name,
            "classes": self.classes,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(
            rows=trees.field(tree, "rows", int),
            last_line=trees.field(tree, "last_line", str),
            id_name=trees.field(tree, "id", str | None),
            classes=trees.items(tree, "classes", LABEL),
        )


class PredictionsFile:
    """Writes and flushes a batch at a time. Given a `mark`, it cuts the file back to that point.

    A class that arrives after the header was written makes later rows longer, and `finish` pads
    the earlier ones. A row without a prediction has empty cells.
    """

    def __init__(
        self,
        destination: str | OpenStream,
        id_name: str | None,
        classes: list[Any] | None,
        listener: Listener,
        mark: FileMark | None = None,
        extras: Sequence[str] = (),
    ) -> None:
        self._extras = extras
        self._id_name, self._classifies = id_name, classes is not None
        self._classes, self._listener = list(classes or ()), listener
        self._rows, self._last_line = 0, ""
        self._owns_file = isinstance(destination, str)
        if isinstance(destination, OpenStream):
            self._name = destination.name
            self._start(destination.file)
        else:
            self._name = destination
            if mark:
                self._resume(mark)
            else:
                self._start(Path(destination).open("wb"))  # noqa: SIM115

    def write(self, batch: RowBatch, answers: Answers) -> None:
        names = pa.array(batch.rows)
        if self._id_name and batch.ids is not None:
            names = self._cells(batch.ids)
        is_blank = None if (is_given := answers.is_given).all() else ~is_given
        if self._classifies:
            predictions, *probabilities = self._class_columns(answers, is_blank)
        else:
            predictions, probabilities = pa.array(answers.predictions, mask=is_blank), []
        extras = [
            self._cells(column) if pa.types.is_string(column.type) else column
            for column in columns.extras(answers, self._extras)
        ]
        lines = csv_text.lines([names, predictions, *extras, *probabilities])
        self._append(csv_text.to_bytes(lines))
        self._rows += len(batch)
        self._last_line = lines[-1].as_py()

    def commit(self) -> FileMark | None:
        """Make the rows so far durable, and say how far they go. A stream has no mark."""
        if not self._can_rewrite:
            return None
        with naming_file(self._name):
            os.fsync(self._file.fileno())
        return FileMark(self._rows, self._last_line, self._id_name, self._classes)

    def finish(self) -> None:
        """Give every row the same columns. Call it after the last `commit`."""
        width = len(self._names())
        if not self._can_rewrite or self._header_width == width:
            return
        self.close()
        target = Path(self._name).resolve()
        draft = target.with_name(f".{target.name[:100]}.tmp")
        try:
            with naming_file(self._name), target.open("rb") as old, draft.open("wb") as new:
                new.write(self._header())
                for record in islice(csv_text.records(old), 1, None):
                    missing = width - csv_text.width(record)
                    cell = b"," if record.endswith(b",\n") else b",0"
                    new.write(record[:-1] + cell * missing + b"\n")
                    if not missing:
                        break
                shutil.copyfileobj(old, new)
                new.flush()
                os.fsync(new.fileno())
            shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def close(self) -> None:
        if self._owns_file:
            with suppress(OSError):  # all was flushed, or else that failure is on its way up
                self._file.close()

    def _start(self, file: BinaryIO) -> None:
        self._file = file
        self._can_rewrite = self._owns_file and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self._is_terminal = file.isatty()
        self._header_width = len(self._names())
        self._append(self._header())

    def _resume(self, mark: FileMark) -> None:
        self._id_name, self._classes = mark.id_name, list(mark.classes)
        self._rows, self._last_line = mark.rows, mark.last_line
        self._can_rewrite, self._is_terminal = True, False
        header, record, rows = b"", b"", 0
        with suppress(FileNotFoundError), Path(self._name).open("rb") as file:
            records = csv_text.records(file)
            header = next(records, b"")
            for record in islice(records, self._rows):  # noqa: B007
                rows += 1
            end = file.tell()
        if not header or rows < self._rows or not record.startswith(self._last_line.encode()):
            raise PredictionsLost(
                f"{self._name} does not hold the {self._rows:,} predictions made before the "
                "checkpoint"
            )
        self._header_width = csv_text.width(header)
        self._file = Path(self._name).open("r+b")  # noqa: SIM115
        self._file.truncate(end)
        self._file.seek(0, io.SEEK_END)

    def _class_columns(self, answers: Answers, is_blank: Mask | None) -> list[pa.Array]:
        """The chosen labels, and then each class's probabilities."""
        column = {label: j for j, label in enumerate(answers.classes)}
        if late := column.keys() - set(self._classes):
            rows_known = np.count_nonzero(answers.probabilities, axis=0)
            self._classes += sorted(late, key=lambda c: -rows_known[column[c]])  # by arrival
            if not self._can_rewrite:
                names = ", ".join(repr(label_text(label)) for label in late)
                self._listener.note(
                    f"The predictions' header was already sent, so it has no column for {names}."
                )
        n_in_header = self._header_width - 2 - len(self._extras)
        shown = self._classes if self._can_rewrite else self._classes[:n_in_header]
        spelled = self._cells(pa.array(map(label_text, answers.classes), pa.string()))
        choices = spelled.take(pa.array(answers.predictions, mask=is_blank))
        zeros = np.zeros(len(choices))
        chances = (answers.probabilities[:, column[c]] if c in column else zeros for c in shown)
        return [choices, *(pa.array(values, mask=is_blank) for values in chances)]

    def _cells(self, texts: pa.Array) -> pa.Array:
        return csv_text.cells(texts, for_terminal=self._is_terminal)

    def _names(self) -> list[str]:
        probabilities = [f"p_{label_text(label)}" for label in self._classes]
        return [self._id_name or "row", "prediction", *self._extras, *probabilities]

    def _header(self) -> bytes:
        names = self._cells(pa.array(self._names()))
        return ",".join(names.to_pylist()).encode() + b"\n"

    def _append(self, data: bytes) -> None:
        with naming_file(self._name):
            self._file.write(data)
            self._file.flush()
