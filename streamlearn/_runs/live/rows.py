"""The rows of a live run, in the forms that the rest of a run takes.

A held or sampled record is one cell of JSON text, which is small, and quick to save.
"""

import json

import msgspec
import numpy as np
import pyarrow as pa

from ..._sources import RowBatch, Schema
from ..._sources.convert import convert
from ..._sources.tabulating import Tabulator
from ..late.waiting import HeldRow
from ..sample import Sample
from .answers import Answer
from .requests import Item, Record
from .schemas import JSON

COLUMNS = pa.schema([("record", pa.string())])


def held(item: Item, record: Record, label: object, answer: Answer) -> HeldRow:
    x = 0, (_as_text(record),)  # its number is that of its learning, and so not yet known
    return HeldRow(item.id, x, item.weight, label, answer.prediction, interval=answer.interval)


def record_of(row: HeldRow) -> Record:
    return _from_text(_text_of(row))


def is_of(row: HeldRow, record: Record) -> bool:
    return _text_of(row) == _as_text(record)


def as_batch(rows: list[HeldRow], first_number: int) -> RowBatch:
    return RowBatch(
        features=pa.table([list(map(_text_of, rows))], schema=COLUMNS),
        labels=pa.array([row.label for row in rows]),
        weights=np.array([row.weight for row in rows]),
        ids=None,
        times=None,
        rows=first_number + np.arange(len(rows)),
        skipped=[],
        position={},
        bytes_done=0,
        bytes_total=None,
    )


def tabulated(sample: Sample, schema: Schema) -> Sample:
    """The sample with a column for each feature, as a reader would have given it."""
    texts = sample.tables()[0]["record"].to_pylist()
    chunk = Tabulator("", schema.kinds).chunk(enumerate(map(_from_text, texts)))
    rows = convert(chunk, schema, JSON, labelled=False)
    return sample.with_features(rows.features, rows.lines)


def _as_text(record: Record) -> str:
    return msgspec.json.encode(record).decode()


def _from_text(text: str) -> Record:
    try:
        return msgspec.json.decode(text)
    except msgspec.ValidationError:  # a huge number that the model ignores; `parse` took it
        return json.loads(text)


def _text_of(row: HeldRow) -> str:
    _, (text,) = row.x
    return text
