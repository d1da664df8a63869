"""The data sets that ship inside River, as sources. Nothing is ever downloaded."""

import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from .._encoding.names import Names
from .batch import Chunk, Mark, Marker, Source, changed
from .declared import Declared
from .options import SAMPLE_ROWS, InputError, Options
from .schema import Dialect, Schema
from .tabulating import Flat, Tabulator, choose_columns

if TYPE_CHECKING:
    from river.datasets.base import FileDataset

PREFIX = "river:"


def _bundled() -> dict[str, "FileDataset"]:
    from river import datasets
    from river.datasets import base

    found = {}
    for name, member in vars(datasets).items():
        is_file = isinstance(member, type) and issubclass(member, base.FileDataset)
        if is_file and not issubclass(member, base.RemoteDataset):
            dataset = member()
            if (
                dataset.task in (base.REG, base.BINARY_CLF, base.MULTI_CLF)
                and dataset.path.exists()
            ):
                found[name] = dataset
    return found


class RiverSource(Source):
    def __init__(self, name: str) -> None:
        bundled = _bundled()
        if not (found := Names(bundled).find(name.removeprefix(PREFIX))):
            raise InputError(f"{name} does not ship inside River; these do: {', '.join(bundled)}")
        self._name, self._dataset, self._rows_done = name, bundled[found], 0
        self.size = Path(self._dataset.path).stat().st_size
        self.dialect = Dialect("river", decimal=".")
        self.notes: list[str] = []
        rows = list(islice(self._rows(), SAMPLE_ROWS))
        self.sample = Tabulator(name, choose_columns([row for _, row in rows], ())).chunk(rows)
        self.sample.sparse = None

    def declared(self, options: Options) -> Declared:
        task = "regression" if self._dataset.task == "Regression" else "classification"
        has_own_target = options.target in (None, "target")
        return Declared(target="target", task=task) if has_own_target else Declared()

    def _rows(self) -> Iterator[tuple[int, Flat]]:
        for line, (x, y) in enumerate(self._dataset, 1):
            yield line, {str(key): value for key, value in x.items()} | {"target": y}

    def chunks(self, schema: Schema, start: Mark | None) -> Iterator[tuple[Chunk, Marker]]:
        crc = zlib.crc32(Path(self._dataset.path).read_bytes())
        if start and start["crc"] != crc:
            raise changed(self._name)
        tabulator = Tabulator(self._name, schema.kinds)
        remaining = islice(self._rows(), start["offset"] if start else 0, None)
        while rows := list(islice(remaining, SAMPLE_ROWS)):
            self._rows_done = rows[-1][0]
            yield tabulator.chunk(rows), partial(_mark, self._rows_done, crc)

    def bytes_done(self) -> int:
        return self.size * self._rows_done // self._dataset.n_samples


def _mark(end: int, crc: int, line: int | None) -> Mark:
    return {"offset": end if line is None else line - 1, "crc": crc}
