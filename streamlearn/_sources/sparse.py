"""svmlight and Vowpal Wabbit text: a label, then only the features that a row has."""

import math
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._encoding.numbers import MISSING_NUMBER
from .batch import BadRow, Chunk, Malformed, parse_lines
from .options import InputError, quote
from .schema import Schema
from .stream import matches_whole

# The columns that each format has beside its features, by role.
ROLES = {
    "svmlight": {"target": "label"},
    "vw": {"weight": "weight", "id": "tag", "target": "label"},
}

_SparseRow = tuple[dict[str, str | None], dict[int, float] | dict[str, float]]

# The labels of Vowpal Wabbit's other tasks, as the text before a row's first bar.
_OTHER_TASKS = {
    r"\s*(shared\s|(ccb|slates) (shared|action|slot)\s)": "multi-line",
    r"\s*(ca\s+)?[^\s:']+:[^\s:]+:": "contextual bandit",
    r"[^']*:\S*\s": "cost-sensitive",
    r"\s*\d+,\d": "multi-label",
}
_PLAIN_ONLY = "only Vowpal Wabbit's plain examples are read"
_NOT_PLAIN = re.compile("[:,]|^shared$|^ccb|^slates")
_NUMERAL = re.compile(r"(?i)[-+.,]*(\d|(nan|inf|infinity|)$)")
_MISSING = MISSING_NUMBER - {"", "nan"}  # NaN is passed on, and makes a sum missing too


def finite_number(text: str, feature: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.inf
    if math.isinf(value) or "_" in text:
        raise Malformed(feature, f"{quote(text)} is not a finite number")
    return value


def _svmlight_row(line: str) -> _SparseRow | None:
    """An index is the feature's name as written, whether the file counts from 0 or from 1."""
    if not (tokens := line.partition("#")[0].split()):
        return None
    label = None if ":" in tokens[0] else tokens.pop(0)
    if label and "," in label:
        raise Malformed("label", f"{quote(label)} is several labels; a row can have one")
    features: dict[int, float] = {}
    for token in tokens:
        index, colon, text = token.partition(":")
        if index == "qid":
            continue
        if not (colon and index.isdecimal() and len(index) < 19):
            raise Malformed(None, f"{quote(token)} is not INDEX:VALUE")
        if int(index) in features:
            raise Malformed(index, "the index is repeated")
        features[int(index)] = finite_number(text, index)
    return {"label": label}, features


def _other_task(head: str) -> str | None:
    return next((task for label, task in _OTHER_TASKS.items() if re.match(label, head)), None)


def refuse_other_tasks(file: str, text: str) -> None:
    """Raises if most labels among these lines of Vowpal Wabbit's are not plain ones."""
    heads = [head for head in re.findall(r"(?m)^([^|\n]*)\|", text) if head.strip()]
    tasks = list(filter(None, map(_other_task, heads)))
    if len(tasks) > len(heads) / 2:
        raise InputError(f"{file} holds {tasks[0]} examples; {_PLAIN_ONLY}")


def _vw_head(head: str) -> dict[str, str | None]:
    """`label importance base 'tag`, all of which may be left out."""
    fields, tag = head.split(), None
    if fields and (fields[-1].startswith("'") or not head[-1].isspace()):
        tag = fields.pop().removeprefix("'")
    if len(fields) > 3 or _NOT_PLAIN.search("".join(fields)):
        if task := _other_task(head):
            raise Malformed("label", f"{quote(head)} is a {task} label; {_PLAIN_ONLY}")
        raise Malformed("label", f"{quote(head)} is not LABEL [IMPORTANCE [BASE]] ['TAG]")
    label, weight, base = [*fields, None, None, None][:3]
    if base:
        finite_number(base, "base")
    return {"weight": weight or "1", "tag": tag, "label": label, "base": base}


def _vw_row(line: str) -> _SparseRow:
    """`head|namespace:scale feature:value ...`; repeated features add up.

    A namespace's nameless values are `namespace^`, `namespace^:1`, `namespace^:2` and so on,
    which no named feature can be.
    """
    head, *namespaces = line.split("|")
    if not namespaces:
        raise Malformed(None, "the row has no '|'")
    columns = _vw_head(head)
    features: dict[str, float] = {}
    for namespace in namespaces:
        tokens, prefix, scale, position = namespace.split(), "", 1.0, 0
        if tokens and not namespace[0].isspace():
            name, colon, text = tokens.pop(0).partition(":")
            prefix, scale = f"{name}^", finite_number(text, name) if colon else 1.0
        for token in tokens:
            name, colon, text = token.partition(":")
            is_missing = text.lower() in _MISSING
            if colon and not (is_missing or text[:1].isdecimal() or _NUMERAL.match(text)):
                name, colon = f"{name}={text}", ""
            elif not name:
                name, position = f":{position}" if position else "", position + 1
            if is_missing:
                continue
            name = prefix + name
            value = finite_number(text, name) if colon else 1
            features[name] = features.get(name, 0.0) + scale * value
            if math.isinf(features[name]):
                raise Malformed(name, "the number is infinite")
    return columns, features


class SparseParser:
    def __init__(self, file: str, format: str, notes: list[str]) -> None:
        self._file, self._notes, self._has_bases = file, notes, False
        is_vw = format == "vw"
        self._parse_row: Callable[[str], _SparseRow | None] = _vw_row if is_vw else _svmlight_row
        self._key_type = pa.string() if is_vw else pa.int64()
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
        heads, lines, problems, offsets = [], [], list[BadRow](), [0]
        keys, values = list[int | str](), list[float]()
        for number, (head, cells) in parse_lines(self._file, data, line, self._parse_row, problems):
            heads.append(head)
            lines.append(number)
            keys += cells
            values += cells.values()
            offsets.append(len(keys))
        if not self._has_bases and any(head.get("base") for head in heads):
            self._has_bases = True
            self._notes.append(f"{self._file}: the base, a label's third number, is not used")
        columns = {n: pa.array([head[n] for head in heads], pa.string()) for n in self._columns}
        entries = pa.array(keys, self._key_type), pa.array(values, "double")
        sparse = pa.MapArray.from_arrays(offsets, *entries)
        return Chunk(self._file, columns, np.array(lines, np.int64), problems, sparse)
