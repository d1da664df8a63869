"""A script's own data as a source: a frame, or an iterable of rows."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from .._encoding.columns import is_frame
from .._encoding.decisions import DURATIONS
from .._encoding.features import describe, is_missing
from .._encoding.frames import as_dicts
from .._encoding.names import NESTED, Names, flatten
from .._encoding.records import is_scalar
from .batch import Chunk, Malformed, Mark, Marker, Source, changed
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
        source = cls("<frame>" if is_frame(data) else "<rows>")
        source.data = data
        return source

    @property
    def is_frame(self) -> bool:
        return is_frame(self.data)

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


class _Item(NamedTuple):
    """A copy of what the iterable gave, which may change its dict for the next row."""

    x: Flat
    y: Any = None
    w: Any = None  # if none was given
    is_record: bool = False  # whether its target is in x


class RowsSource(Source):
    """Items are `(x, y)` or `(x, y, w)`; or records that hold their target, or frames of those."""

    def __init__(self, source: InMemory, options: Options, saved: Schema | None) -> None:
        self._name, self._items, self._n_rows = str(source), _unframed(source.data), 0
        self._task = _TASKS.get(str(getattr(source.data, "task", None)))  # of River's data sets
        self.dialect, self.notes = Dialect("rows", decimal="."), []
        self._failure: InputError | None = None
        self._target = ""  # for records, which name their own
        self._weight: str | None = None
        first = self._take()
        if first and not first[0].is_record:
            self._name_roles(first, options, saved)
        self._first = self._as_rows(first)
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
        later = iter(lambda: self._as_rows(self._take()), [])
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

    def _take(self) -> list[_Item]:
        """The next few items. A failure is kept until the rows before it have been given."""
        items: list[_Item] = []
        try:
            items.extend(map(_copied, islice(self._items, 0 if self._failure else SAMPLE_ROWS)))
        except Malformed as error:
            self._fail(self._n_rows + len(items) + 1, error.args[1])
        except Exception as error:
            self._failure = IterableFailed(f"{self._name} raised {error!r}")
            self._failure.__cause__ = error
        return items

    def _fail(self, row: int, reason: str) -> None:
        self._failure = InputError(f"{self._name}, row {row}: {reason}")

    def _name_roles(self, items: list[_Item], options: Options, saved: Schema | None) -> None:
        """Give y and w the names of columns, which no feature has."""
        taken = Names(name for item in items for name in item.x)

        def unused(name: str) -> str:
            return unused(f"{name}'") if taken.find(name) else name

        self._target = saved.target if saved else unused(str(options.target or "target"))
        if saved or any(item.w is not None for item in items):
            self._weight = saved.weight if saved else unused("weight")

    def _as_rows(self, items: list[_Item]) -> list[tuple[int, Flat]]:
        rows = []
        for x, y, w, is_record in items:
            if is_record == bool(self._target):
                self._fail(self._n_rows + 1, "dicts and (x, y) cannot be mixed")
                break
            if w not in (None, 1) and not self._weight:
                self._fail(self._n_rows + 1, "it has a weight, but the run began without any")
                break
            self._n_rows += 1
            roles = {self._weight: 1.0 if w is None else w, self._target: y}
            rows.append((self._n_rows, x | {name: v for name, v in roles.items() if name}))
        return rows


def _unframed(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        yield from as_dicts(item) if is_frame(item) else [item]


def _copied(item: Any) -> _Item:
    if isinstance(item, Mapping):
        return _Item(_flat(item), is_record=True)
    if not (
        isinstance(item, tuple | list) and len(item) in (2, 3) and isinstance(item[0], Mapping)
    ):
        raise Malformed(None, f"it must be (x, y), with x a dict, not {describe(item)}")
    x, y, w = item[0], item[1], item[2] if len(item) == 3 else None
    w = w.get("w") if isinstance(w, Mapping) else w  # as River passes it
    if isinstance(y, NESTED):
        raise Malformed(None, f"y must be one label or number, not {describe(y)}")
    return _Item(_flat(x), _plain("y", y), _plain("w", w))


def _flat(x: Mapping[Any, Any]) -> Flat:
    for name in x:
        if not isinstance(name, str | int):
            raise Malformed(
                None, f"a feature's name must be a string or an int, not {describe(name)}"
            )
    return {name: _plain(name, value) for name, value in flatten(dict(x))}


def _plain(name: str, value: Any) -> Any:
    """The value as a file would have it. What a model could not take later is refused now."""
    if is_missing(value):
        return None
    if isinstance(value, DURATIONS):
        return float(np.timedelta64(value) / np.timedelta64(1, "s"))
    if not is_scalar(value):
        raise Malformed(
            None, f"{name!r} must be a number, a string or a time, not {describe(value)}"
        )
    return value.item() if isinstance(value, np.number | np.bool_) else value


def _mark(n_before: int, crcs: list[int], line: int | None) -> Mark:
    n_rows = len(crcs) - 1 if line is None else line - 1 - n_before
    return {"offset": n_before + n_rows, "crc": crcs[n_rows]}
