"""Types a chunk of raw cells by the schema, and finds its malformed rows."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._encoding.names import SPARSE, nested_in
from .._encoding.numbers import parse_truth
from .._encoding.times import with_unit
from .._encoding.words import map_column, word_count_column
from . import cells
from .batch import BadRow, Chunk
from .cells import Faults
from .kinds import MAX_CODES, infer_kind, values_of
from .options import InputError, quote
from .schema import Dialect, Label, Schema

MAX_GUESSED_CLASSES = 100

_LABEL_TYPES = {"str": pa.string(), "int": pa.int64(), "float": pa.float64(), "bool": pa.bool_()}
_AS_NAMES = "; if the column holds names, give --kind COLUMN=category"


@dataclass
class TypedRows:
    """The sound rows of a chunk, and the others as problems, both in the order of their lines."""

    features: pa.Table
    roles: dict[str, pa.Array]  # "target", and any of "weight", "id", "time", "key", "utc_offsets"
    lines: NDArray[np.int64]
    problems: list[BadRow]
    missing_labels: list[str]  # words that might have been classes, but were taken as missing


def convert(chunk: Chunk, schema: Schema, dialect: Dialect, labelled: bool = True) -> TypedRows:
    n = len(chunk.lines)
    converter = _Converter(chunk, schema, dialect)
    features = {name: converter.feature(name) for name in schema.features()}
    if schema.sparse:
        features[SPARSE * _stars(schema)] = _other_features(chunk, schema)
    fields = [_field(name, typed, chunk.columns.get(name)) for name, typed in features.items()]
    table, lines = pa.table(features, pa.schema(fields)), chunk.lines
    roles = {"target": pa.nulls(n, _LABEL_TYPES[schema.label_type])}
    if labelled:
        roles["target"] = converter.labels()
        if schema.weight in chunk.columns:
            needs_weight = roles["target"].is_valid()
            if schema.id:  # a late label leaves the weight to its row
                needs_weight = pc.and_(needs_weight, pa.array(~bare_rows(table, schema)))
            roles["weight"] = converter.weights(schema.weight, needs_weight)
    if schema.id:
        ids = pc.utf8_trim_whitespace(cells.as_text(converter.column(schema.id)))
        roles["id"] = pc.if_else(pc.equal(ids, ""), None, ids)
    if schema.time:
        roles["time"] = converter.seconds(schema.time)
    if chunk.keys is not None:
        roles["key"] = chunk.keys
    if offsets := converter.utc_offsets:
        roles["utc_offsets"] = pa.StructArray.from_arrays(list(offsets.values()), list(offsets))

    if converter.problems:
        sound = np.ones(n, bool)
        sound[list(converter.problems)] = False
        table, lines = table.filter(sound), lines[sound]
        roles = {role: column.filter(sound) for role, column in roles.items()}
    problems = sorted([*chunk.problems, *converter.problems.values()], key=lambda p: p.line)
    return TypedRows(
        table,
        roles,
        lines,
        [chunk.locate(problem) for problem in problems],
        converter.missing_labels,
    )


def _field(name: str, typed: pa.Array, raw: pa.Array | None) -> pa.Field:
    field = pa.field(name, typed.type)
    if raw is not None and pa.types.is_duration(raw.type) and typed.type == pa.float64():
        return with_unit(field, raw.type.unit)
    return field


def bare_rows(features: pa.Table, schema: Schema) -> NDArray[np.bool_]:
    """The rows with no feature but their id and time, as a late label has."""
    is_bare = np.ones(len(features), bool)
    labels_have = [schema.time] if schema.id_is_feature else [schema.id, schema.time]
    names = [name for name in features.column_names if name not in labels_have]
    for name in names:
        column = features[name].combine_chunks()
        if pa.types.is_map(column.type):
            is_bare &= np.diff(column.offsets.to_numpy()) == 0
        else:
            is_bare &= column.is_null().to_numpy(zero_copy_only=False)
        if not is_bare.any():
            break
    return is_bare & bool(names)


def typed_label(text: str, schema: Schema, role: str = "the default label") -> Label:
    """The label that this text would be in the target's column."""
    chunk = Chunk("", {schema.target: pa.array([text])}, np.zeros(1, np.int64))
    converter = _Converter(chunk, schema, Dialect("", decimal="."))
    label = converter.labels()[0].as_py()
    if converter.problems or label is None:
        reason = converter.problems[0].reason if converter.problems else f"{quote(text)} is missing"
        raise InputError(f"{role} does not fit {quote(schema.target)}: {reason}")
    return label


def _other_features(chunk: Chunk, schema: Schema) -> pa.MapArray:
    """Those that have no column of their own."""
    if chunk.sparse is None:
        nothing = np.arange(0), pa.array([], "string"), pa.array([], "double")
        return map_column(*nothing, len(chunk.lines))
    if schema.dropped:
        return cells.without_keys(chunk.sparse, nested_in(schema.dropped))
    return chunk.sparse


def _stars(schema: Schema) -> int:
    """How many stars make a name that no column has."""
    return 1 + max((len(name) for name in schema.kinds if not name.strip(SPARSE)), default=0)


class _Converter:
    def __init__(self, chunk: Chunk, schema: Schema, dialect: Dialect) -> None:
        self._chunk, self._schema, self._dialect = chunk, schema, dialect
        self.problems: dict[int, BadRow] = {}
        self.missing_labels: list[str] = []
        self.utc_offsets: dict[str, pa.Array] = {}

    def feature(self, name: str) -> pa.Array:
        column, kinds = self.column(name), self._schema.kinds
        if kinds[name] == "empty":  # the first value decides, wherever the blocks were cut
            kinds[name] = infer_kind(
                "", values_of(column.drop_null())[:1], self._schema.as_released
            )
        if kinds[name] == "empty":
            return pa.nulls(len(column), pa.float64())
        if kinds[name] == "category":
            return self._categories(name)
        if kinds[name] == "text":
            return word_count_column(name, cells.as_text(column).to_pylist())
        if kinds[name] == "date":
            return self._dates(name)
        return self._numbers(name, _AS_NAMES)

    def labels(self) -> pa.Array:
        name, label_type = self._schema.target, self._schema.label_type
        if label_type == "str":
            labels = self._categories(name)
            words = cells.as_text(self.column(name).filter(labels.is_null())).unique().drop_null()
            self.missing_labels = [word.strip() for word in words.to_pylist() if word.strip()]
            self._limit_classes(name, labels)
            return labels
        if label_type == "bool":
            labels, faults = cells.parse_each(self.column(name), parse_truth, pa.bool_())
            self._report(name, faults)
            return labels
        as_names = "; if the classes are names, give --kind COLUMN=category"
        labels = self._numbers(name, as_names * (self._schema.task == "classification"))
        if label_type == "float":
            return labels
        whole = pc.and_(pc.equal(pc.floor(labels), labels), pc.less(pc.abs(labels), 2.0**53))
        self._refuse(name, pc.invert(whole), "is not a whole-number class; see --task")
        labels = pc.if_else(whole, labels, None).cast(pa.int64())
        self._limit_classes(name, labels)
        return labels

    def weights(self, name: str, is_needed: pa.Array) -> pa.Array:
        weights = self._numbers(name)
        self._refuse(name, pc.less(weights, 0), "is a negative weight")
        absent = pc.and_(weights.is_null(), is_needed)
        self._report(name, dict.fromkeys(cells.rows_where(absent), "the weight is missing"))
        return weights.fill_null(1.0)

    def seconds(self, name: str) -> pa.Array:
        """Dates as seconds since 1970, and numbers as they are."""
        column = self._times(name)
        if infer_kind("", values_of(column.drop_null()[:20])) != "date":
            return self._numbers(name)
        dates, faults = cells.to_dates(column, self._dialect.date_order)
        self._report(name, faults)
        return pc.divide(dates.cast(pa.int64()).cast(pa.float64(), safe=False), 1e6)

    def _limit_classes(self, name: str, labels: pa.Array) -> None:
        """Catches a quantity or an identifier whose first values looked like classes."""
        if "task" not in self._schema.guessed:
            return
        seen, n_labels = self._schema.classes, self._schema.few_labels
        too_many, unlike_codes = [], []
        known = set(seen)
        for label in labels.unique().drop_null().to_pylist():
            if label in known:
                continue
            if len(seen) >= MAX_GUESSED_CLASSES:
                too_many.append(label)
            elif n_labels and len(seen) > 1 and isinstance(label, int) and abs(label) > MAX_CODES:
                unlike_codes.append(label)
            else:
                seen.append(label)
        for surplus, reason in (
            (too_many, f"makes over {MAX_GUESSED_CLASSES} classes"),
            (unlike_codes, f"is unlike the classes guessed from {n_labels} row(s)"),
        ):
            if surplus:
                mask = pc.is_in(labels, pa.array(surplus))
                self._refuse(name, mask, f"{reason}; say which --task this is")

    def column(self, name: str) -> pa.Array:
        if (column := self._chunk.columns.get(name)) is None:
            return pa.nulls(len(self._chunk.lines), pa.string())
        return cells.without(column, self._schema.missing)

    def _categories(self, name: str) -> pa.Array:
        spellings = None if self._schema.keep_case else self._schema.spellings.setdefault(name, {})
        column = self.column(name)
        column = column if self._schema.as_released else cells.with_long_codes(column)
        return cells.to_categories(column, spellings, self._schema.missing)

    def _times(self, name: str) -> pa.Array:
        """The column, as ISO 8601 writes it if it has a pattern of its own."""
        column = self.column(name)
        if pattern := self._chunk.date_patterns.get(name):
            column, faults = pattern.to_iso(column)
            self._report(name, faults)
        return column

    def _dates(self, name: str) -> pa.Array:
        column = self._times(name)
        order, clock = self._dialect.date_order, "utc" if self._schema.as_released else "local"
        dates, faults = cells.to_dates(column, order, clock)
        self._report(name, faults, _AS_NAMES)
        if clock == "utc" and cells.may_have_offsets(column):
            self.utc_offsets[name] = pc.subtract(cells.to_dates(column, order, "local")[0], dates)
        return dates

    def _numbers(self, name: str, hint: str = "") -> pa.Array:
        numbers, faults = cells.to_numbers(self.column(name), self._dialect.decimal)
        self._report(name, faults, hint)
        return numbers

    def _refuse(self, name: str, mask: pa.Array, reason: str) -> None:
        if rows := cells.rows_where(mask):
            shown = cells.as_text(self.column(name).take(rows)).to_pylist()
            self._report(
                name, {r: f"{quote(s)} {reason}" for r, s in zip(rows, shown, strict=True)}
            )

    def _report(self, name: str, faults: Faults, hint: str = "") -> None:
        """The hint is for cells that may be of another kind altogether."""
        for row, fault in faults.items():
            reason = fault + hint * fault.endswith(("not a number", "not a date"))
            problem = BadRow(self._chunk.file, int(self._chunk.lines[row]), name, reason)
            self.problems.setdefault(row, problem)
