"""A script's own data as a source: a frame, or an iterable of rows."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any, Self

import numpy as np
import pyarrow as pa

from .._encoding.features import describe, is_missing
from .._encoding.names import NESTED, Names, flatten
from .batch import Chunk, Mark, Marker, Source, changed
from .declared import Declared
from .options import SAMPLE_ROWS, InputError, Options
from .schema import Dialect, Schema
from .tabulating import Flat, Tabulator, choose_columns

_TASKS = {"Regression": "regression", "Binary classification": "classification"}
_TASKS["Multi-class classification"] = "classification"


class InMemory(str):
    """Stands among the paths for a frame or an iterable, and names it in messages."""

    data: Any

    @classmethod
    def of(cls, data: Any) -> Self:
        if not isinstance(data, Iterable | pa.Table) or isinstance(data, np.ndarray | Mapping):
            raise TypeError(f"a source must be a path, a frame or rows, not {describe(data)}")
        source = cls("<frame>" if hasattr(data, "columns") else "<rows>")
        source.data = data
        return source

    @property
    def is_frame(self) -> bool:
        return hasattr(self.data, "columns")

    def as_parquet(self) -> pa.Buffer:
        """A frame is read as the Parquet file that it would make."""
        import pyarrow.parquet as pq

        try:
            table = pa.table(self.data)
        except (pa.ArrowException, ValueError) as error:
            raise InputError(f"cannot read {self}: {'; '.join(map(str, error.args))}") from None
        pq.write_table(table, sink := pa.BufferOutputStream(), compression="none")
        return sink.getvalue()


class IterableFailed(InputError):
    """The script's iterable raised the `__cause__`. Like any fault in the input, it comes after
    the rows before it, and leaves the run whole.
    """


class RowsSource(Source):
    """Items are `(x, y)`, `(x, y, w)`, or records that hold their target, as in JSON Lines."""

    def __init__(self, source: InMemory, options: Options, saved: Schema | None) -> None:
        self._name, self._items, self._n_rows = str(source), iter(source.data), 0
        self._task = _TASKS.get(str(getattr(source.data, "task", None)))  # of River's data sets
        self.dialect, self.notes = Dialect("rows", decimal="."), []
        self._failure: InputError | None = None
        self._target = ""  # for records, which name their own
        self._weight: str | None = None
        first = self._take()
        if first and not isinstance(first[0], Mapping):
            self._name_roles(first, options, saved)
        self._first = self._flat_rows(first)
        if self._failure and not self._first:
            raise self._failure
        rows, roles = [row for _, row in self._first], filter(None, [self._target, self._weight])
        names = choose_columns(rows, [*options.named_columns(saved.kinds if saved else ()), *roles])
        self.sample = Tabulator(self._name, names).chunk(self._first)

    def declared(self, options: Options) -> Declared:
        if not self._target:
            return Declared()
        labels = (row[self._target] for _, row in self._first)
        are_names = any(isinstance(label, str) for label in labels)
        kinds = {self._target: "category"} if are_names and options.task != "regression" else {}
        return Declared(target=self._target, weight=self._weight, task=self._task, kinds=kinds)

    def chunks(self, schema: Schema, start: Mark | None) -> Iterator[tuple[Chunk, Marker]]:
        """To resume, it reads the rows that were learned again, and checks that they are alike."""
        tabulator = Tabulator(self._name, schema.kinds, schema.quantities() | {schema.target})
        skip, crcs = start["offset"] if start else 0, [0]
        later = iter(lambda: self._flat_rows(self._take()), [])
        for rows in chain([self._first] if self._first else [], later):
            n_before, crcs = rows[0][0] - 1, crcs[-1:]
            for _, row in rows:
                text = repr([(name, str(value)) for name, value in row.items()])
                crcs.append(zlib.crc32(text.encode(), crcs[-1]))
            if start and n_before < skip <= rows[-1][0] and crcs[skip - n_before] != start["crc"]:
                raise changed(self._name)
            if new := rows[max(0, skip - n_before) :]:
                yield tabulator.chunk(new), partial(_mark, n_before, crcs)
        if self._failure:
            raise self._failure
        if self._n_rows < skip:
            raise changed(self._name)

    def _take(self) -> list[Any]:
        """The next few items. A failure is kept until the rows before it have been given."""
        items: list[Any] = []
        try:
            items.extend(islice(self._items, 0 if self._failure else SAMPLE_ROWS))
        except Exception as error:
            self._failure = IterableFailed(f"{self._name} raised {error!r}")
            self._failure.__cause__ = error
        return items

    def _name_roles(self, items: list[Any], options: Options, saved: Schema | None) -> None:
        """Give y and w the names of columns, which no feature has."""
        pairs = [item for item in items if _is_sample(item)]
        taken = Names(str(name) for x, *_ in pairs for name in x)

        def unused(name: str) -> str:
            return unused(f"{name}'") if taken.find(name) else name

        self._target = saved.target if saved else unused(str(options.target or "target"))
        if saved or any(len(pair) == 3 for pair in pairs):
            self._weight = saved.weight if saved else unused("weight")

    def _flat_rows(self, items: list[Any]) -> list[tuple[int, Flat]]:
        rows = []
        for item in items:
            try:
                record = self._record(item)
            except InputError as error:
                self._failure = InputError(f"{self._name}, row {self._n_rows + 1}: {error}")
                break
            self._n_rows += 1
            rows.append((self._n_rows, {k: _plain(value) for k, value in flatten(record)}))
        return rows

    def _record(self, item: Any) -> dict[Any, Any]:
        if not self._target and isinstance(item, Mapping):
            return _named(item)
        if not (self._target and _is_sample(item)):
            like = "(x, y), with x a dict" if self._target else "a dict, as the first is"
            raise InputError(f"it must be {like}, not {describe(item)}")
        x, y, w = item[0], item[1], item[2] if len(item) == 3 else 1.0
        w = w.get("w", 1.0) if isinstance(w, Mapping) else w  # as River passes it
        if isinstance(y, NESTED):
            raise InputError(f"y must be one label or number, not {describe(y)}")
        if not self._weight and w != 1:
            raise InputError("it has a weight, but the run began without any")
        return _named(x) | ({self._weight: w} if self._weight else {}) | {self._target: y}


def _is_sample(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) in (2, 3) and isinstance(item[0], Mapping)


def _named(x: Mapping[Any, Any]) -> dict[Any, Any]:
    for name in x:
        if not isinstance(name, str | int):
            raise InputError(f"a feature's name must be a string or an int, not {describe(name)}")
    return dict(x)


def _plain(value: Any) -> Any:
    if is_missing(value):
        return None
    return value.item() if isinstance(value, np.number | np.bool_) else value


def _mark(n_before: int, crcs: list[int], line: int | None) -> Mark:
    n_rows = len(crcs) - 1 if line is None else line - 1 - n_before
    return {"offset": n_before + n_rows, "crc": crcs[n_rows]}
