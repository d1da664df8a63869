"""Sorts more rows than fit in memory, by a key that is spread evenly over 64 bits."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, suppress

import numpy as np
import pyarrow as pa

from .._storage.errors import naming_file
from . import tables

MOST_BYTES = 2**26  # of rows held; sorting them takes about three times that
MOST_TABLES = 1024  # a slow pipe gives many small ones
BUCKET_BITS = 6


class ExternalSort:
    """A radix sort: rows that overflow go into buckets on disk, by the leading bits of their keys.

    Each bucket is then sorted in the same way, by the next bits. Keys must be distinct.
    """

    def __init__(self, key: str, bits_left: int = 64) -> None:
        self._key, self._shift = key, max(0, bits_left - BUCKET_BITS)
        self._held: list[pa.Table] = []
        self._n_rows = self._n_bytes = 0
        self._buckets: list[_Bucket] = []

    def add(self, table: pa.Table) -> None:
        if not len(table):
            return
        self._held.append(table)
        self._n_rows += len(table)
        self._n_bytes += table.nbytes
        if self._n_bytes > MOST_BYTES and self._n_rows > 1:
            self._spill()
        elif len(self._held) == MOST_TABLES:
            self._held = [tables.concatenated(self._held).combine_chunks()]

    def __iter__(self) -> Iterator[pa.Table]:
        """The rows in order, once."""
        if self._held and self._buckets:
            self._spill()
        elif self._held:
            yield self._take_held().sort_by(self._key)
        for bucket in self._buckets:
            with closing(ExternalSort(self._key, self._shift)) as inner:
                for table in bucket.drain():
                    inner.add(table)
                yield from inner

    def close(self) -> None:
        for bucket in self._buckets:
            bucket.close()

    def _take_held(self) -> pa.Table:
        held, self._held, self._n_rows, self._n_bytes = self._held, [], 0, 0
        return tables.concatenated(held).combine_chunks()

    def _spill(self) -> None:
        while len(self._buckets) < 2**BUCKET_BITS:
            self._buckets.append(_Bucket())
        table = self._take_held()
        digits = (table[self._key].to_numpy() >> self._shift).astype(np.uint8) % 2**BUCKET_BITS
        for digit, bucket in enumerate(self._buckets):
            if len(rows := np.flatnonzero(digits == digit)):
                bucket.append(table.take(rows))


class _Bucket:
    """Tables in a file that has no name, so that it goes with the process, however that ends."""

    def __init__(self) -> None:
        with _naming_folder():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._sizes: list[int] = []

    def append(self, table: pa.Table) -> None:
        with _naming_folder():
            self._sizes.append(self._file.write(tables.to_bytes(table).data))

    def drain(self) -> Iterator[pa.Table]:
        """The tables, after which their space is freed."""
        with closing(self), _naming_folder():
            self._file.seek(0)
            for size in self._sizes:
                yield pa.ipc.open_stream(self._file.read(size)).read_all()

    def close(self) -> None:
        with suppress(OSError):  # what is left to flush is not wanted
            self._file.close()


def _naming_folder() -> AbstractContextManager[None]:
    return naming_file(f"temporary files in {tempfile.gettempdir()} (TMPDIR moves them)")
