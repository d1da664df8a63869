"""svmlight and Vowpal Wabbit text: a label, then only the features that a row has."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .batch import BadRow, Chunk
from .options import quote
from .schema import Schema
from .stream import matches_whole

# The columns that each format has beside its features, by role.
ROLES = {
    "svmlight": {"target": "label"},
    "vw": {"weight": "weight", "id": "tag", "target": "label"},
}

_SparseRow = tuple[dict[str, str | None], dict[int, float] | dict[str, float]]


class _Malformed(Exception):
    """Carries the feature at fault, if there is one, and the reason."""


def _value(text: str, feature: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.inf
    if math.isinf(value) or "_" in text:
        raise _Malformed(feature, f"{quote(text)} is not a finite number")
    return value


def _svmlight_row(line: str) -> _SparseRow | None:
    """An index is the feature's name as written, whether the file counts from 0 or from 1."""
    if not (tokens := line.partition("#")[0].split()):
        return None
    label = None if ":" in tokens[0] else tokens.pop(0)
    if label and "," in label:
        raise _Malformed("label", f"{quote(label)} is several labels; a row can have one")
    features: dict[int, float] = {}
    for token in tokens:
        index, colon, text = token.partition(":")
        if index == "qid":
            continue
        if not (colon and index.isdecimal() and len(index) < 19):
            raise _Malformed(None, f"{quote(token)} is not INDEX:VALUE")
        if int(index) in features:
            raise _Malformed(index, "the index is repeated")
        features[int(index)] = _value(text, index)
    return {"label": label}, features


def _vw_row(line: str) -> _SparseRow | None:
    """`label importance 'tag|namespace:scale feature:value ...`; repeated features add up."""
    if not line.strip():
        return None
    head, *namespaces = line.split("|")
    if not namespaces:
        raise _Malformed(None, "the row has no '|'")
    fields, tag = head.split(), None
    if fields and (fields[-1].startswith("'") or not head[-1].isspace()):
        tag = fields.pop().removeprefix("'")
    if len(fields) > 2 or any(":" in field or "," in field for field in fields):
        raise _Malformed("label", f"{quote(head)} is not LABEL [IMPORTANCE] ['TAG]")
    features: dict[str, float] = {}
    for namespace in namespaces:
        tokens, prefix, scale = namespace.split(), "", 1.0
        if tokens and not namespace[0].isspace():
            name, colon, text = tokens.pop(0).partition(":")
            prefix, scale = f"{name}^", _value(text, name) if colon else 1.0
        for token in tokens:
            name, colon, text = token.partition(":")
            name = prefix + name
            features[name] = features.get(name, 0.0) + scale * (_value(text, name) if colon else 1)
            if math.isinf(features[name]):
                raise _Malformed(name, "the number is infinite")
    label, weight = fields[0] if fields else None, fields[1] if len(fields) > 1 else "1"
    return {"weight": weight, "tag": tag, "label": label}, features


class SparseParser:
    def __init__(self, file: str, format: str) -> None:
        self._file = file
        self._parse_row = _vw_row if format == "vw" else _svmlight_row
        self._key_type = pa.string() if format == "vw" else pa.int64()
        self._columns = list(ROLES[format].values())

    def bind(self, schema: Schema, decimal: str | None) -> None:
        """These formats read the same under any schema."""

    def parse(self, data: bytes, line: int, final: bool) -> tuple[Chunk, int]:
        chunk = self._read_with_arrow(data, line) if self._parse_row is _svmlight_row else None
        return chunk or self._read_with_python(data, line), len(data)

    def _read_with_arrow(self, data: bytes, line: int) -> Chunk | None:
        """Succeeds on svmlight lines that each have a label and rising indices, and no more."""
        if not matches_whole(data, r"(?:[-+.\w]+(?: +\d{1,18}:[-+.\deE]+)* *\n)+"):
            return None
        rows = pc.split_pattern(pa.array([data[:-1].replace(b":", b" ")], "string"), "\n").flatten()
        tokens = pc.ascii_split_whitespace(pc.ascii_rtrim_whitespace(rows))
        pairs = pc.list_slice(tokens, 1)
        try:
            keys = pairs.flatten()[::2].cast(pa.int64())
            values = pairs.flatten()[1::2].cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        offsets = pairs.offsets.to_numpy() // 2
        falls = np.flatnonzero(np.diff(keys.to_numpy()) <= 0) + 1
        if pc.is_inf(values).true_count or not np.isin(falls, offsets).all():
            return None
        sparse = pa.MapArray.from_arrays(offsets, keys, values)
        labels = {"label": pc.list_element(tokens, 0)}
        return Chunk(self._file, labels, np.arange(line, line + len(rows)), sparse=sparse)

    def _read_with_python(self, data: bytes, line: int) -> Chunk:
        heads, lines, problems, offsets = [], [], [], [0]
        keys: list[int | str] = []
        values: list[float] = []
        for number, text in enumerate(data.decode().split("\n"), line):
            try:
                row = self._parse_row(text)
            except _Malformed as error:
                problems.append(BadRow(self._file, number, *error.args))
                continue
            if row:
                heads.append(row[0])
                lines.append(number)
                keys += row[1]
                values += row[1].values()
                offsets.append(len(keys))
        columns = {n: pa.array([head[n] for head in heads], pa.string()) for n in self._columns}
        sparse = pa.MapArray.from_arrays(
            pa.array(offsets, pa.int32()),
            pa.array(keys, self._key_type),
            pa.array(values, "double"),
        )
        return Chunk(self._file, columns, np.array(lines, np.int64), problems, sparse)
