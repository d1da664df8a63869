"""The predictions file: each row's id or number, its prediction, and each class's probability."""

import io
import os
import shutil
import stat
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from .._sources import Batch, Options
from .._sources.broker import is_topic
from . import csv_text
from .console import naming, say
from .serving import Served, label_text
from .topic import PredictionsTopic


class PredictionsFile:
    """Every batch is flushed. `saved`, from `commit`, takes a file back to that moment.

    A class that arrives after the header was written makes later rows longer, and `finish` pads
    the earlier ones. A place in the file is thus a count of rows, which padding does not move.
    """

    def __init__(
        self,
        path: str,
        id_name: str | None,
        classes: list[Any] | None,
        saved: dict[str, Any] | None = None,
    ) -> None:
        self._path, self._name = path, "standard output" if path == "-" else path
        self._id_name, self._classifies = id_name, classes is not None
        self._classes = list(classes or ())
        self._rows, self._last_line = 0, ""
        self._file: BinaryIO
        if saved and path != "-":
            self._id_name, self._classes = saved["id"], saved["classes"]
            self._rows, self._last_line = saved["rows"], saved["last_line"]
            self._can_rewrite, self._is_terminal = True, False
            self._resume()
            return
        self._file = sys.stdout.buffer if path == "-" else Path(path).open("wb")  # noqa: SIM115
        self._can_rewrite = path != "-" and stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._is_terminal = self._file.isatty()
        self._header_width = 2 + len(self._classes)
        self._append(self._header())

    def write(self, batch: Batch, served: Served) -> None:
        names = pa.array(batch.rows)
        if self._id_name and batch.ids is not None:
            names = self._cells(batch.ids)
        answers = self._class_columns(served) if self._classifies else [served.predictions]
        lines = csv_text.lines([names, *map(pa.array, answers)])
        self._append(csv_text.to_bytes(lines))
        self._rows += len(batch)
        self._last_line = lines[-1].as_py()

    def commit(self) -> dict[str, Any] | None:
        if not self._can_rewrite:
            return None
        with naming(self._name):
            os.fsync(self._file.fileno())
        place = {"rows": self._rows, "last_line": self._last_line}
        return place | {"id": self._id_name, "classes": self._classes}

    def finish(self) -> None:
        """Gives every row the same columns. Call it after the last `commit`."""
        width = 2 + len(self._classes)
        if not self._can_rewrite or self._header_width == width:
            return
        self.close()
        target = Path(self._path).resolve()
        draft = target.with_name(f".{target.name[:100]}.tmp")
        try:
            with naming(self._name), target.open("rb") as old, draft.open("wb") as new:
                new.write(self._header())
                for record in islice(csv_text.records(old), 1, None):
                    missing = width - csv_text.width(record)
                    new.write(record[:-1] + b",0" * missing + b"\n")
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
        if self._path != "-":
            with suppress(OSError):  # all was flushed, or else that failure is on its way up
                self._file.close()

    def _resume(self) -> None:
        header, record, rows = b"", b"", 0
        with suppress(FileNotFoundError), Path(self._path).open("rb") as file:
            records = csv_text.records(file)
            header = next(records, b"")
            for record in islice(records, self._rows):  # noqa: B007
                rows += 1
            end = file.tell()
        if not header or rows < self._rows or not record.startswith(self._last_line.encode()):
            raise ValueError(
                f"{self._path} does not hold the {self._rows:,} predictions made before the "
                "checkpoint; restore it, or leave out --predictions"
            )
        self._header_width = csv_text.width(header)
        self._file = Path(self._path).open("r+b")  # noqa: SIM115
        self._file.truncate(end)
        self._file.seek(0, io.SEEK_END)

    def _class_columns(self, served: Served) -> list[Any]:
        column = {label: j for j, label in enumerate(served.classes)}
        if late := column.keys() - set(self._classes):
            rows_known = np.count_nonzero(served.probabilities, axis=0)
            self._classes += sorted(late, key=lambda c: -rows_known[column[c]])  # by arrival
            if not self._can_rewrite:
                names = ", ".join(repr(label_text(label)) for label in late)
                say(f"The predictions' header was already sent, so it has no column for {names}.")
        shown = self._classes if self._can_rewrite else self._classes[: self._header_width - 2]
        spelled = self._cells(pa.array(map(label_text, served.classes), pa.string()))
        choices = spelled.take(pa.array(served.predictions, mask=served.predictions < 0))
        zeros = np.zeros(len(choices))
        return [
            choices,
            *(served.probabilities[:, column[c]] if c in column else zeros for c in shown),
        ]

    def _cells(self, texts: pa.Array) -> pa.Array:
        return csv_text.cells(texts, for_terminal=self._is_terminal)

    def _header(self) -> bytes:
        probabilities = [f"p_{label_text(label)}" for label in self._classes]
        names = self._cells(pa.array([self._id_name or "row", "prediction", *probabilities]))
        return ",".join(names.to_pylist()).encode() + b"\n"

    def _append(self, data: bytes) -> None:
        with naming(self._name):
            self._file.write(data)
            self._file.flush()


Predictions = PredictionsFile | PredictionsTopic


def open_predictions(
    name: str,
    options: Options,
    id_name: str | None,
    classes: list[Any] | None,
    saved: dict[str, Any] | None = None,
) -> Predictions:
    if is_topic(name):
        return PredictionsTopic(name, id_name, options)
    return PredictionsFile(name, id_name, classes, saved)
