"""Weka's ARFF: a header that declares each attribute's type, then dense or sparse rows."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._encoding.names import Names
from .._encoding.numbers import MISSING_WORD
from .batch import BadRow, BlockParser, Chunk, Malformed, parse_lines
from .date_patterns import DatePattern
from .declared import Declared
from .delimited import read_csv
from .kinds import holds_ids, mostly_numbers, values_of
from .layout import unique_names
from .options import MAX_COLUMNS, InputError, Options, quote
from .schema import Schema, column_meant
from .sparse import finite_number
from .stream import matches_whole
from .tabulating import Flat, Tabulator

_WIDE = 500  # with more attributes than this, a sparse row's zeros are left out, as in svmlight
_WEIGHT = "{weight}"  # the column of the weights that rows end in

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}},'"]|[^\s{{}},%]+""")
_PLAIN_ROWS = r"""(?:(?:[^\s,'"%{}\\]+|'[^\n'\\]*')[,\n])+"""
_KINDS = dict.fromkeys(["numeric", "real", "integer"], "number")
_KINDS |= {"{": "category", "date": "date", "string": "string"}


class Attribute(NamedTuple):
    kind: str
    values: tuple[str, ...] = ()  # of a nominal attribute
    pattern: DatePattern | None = None  # of a date


def _tokens(line: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "'" in tokens or '"' in tokens:
        raise Malformed(None, "a quote is not closed")
    return tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda m: " " if m[1] in "nrt" else m[1], token[1:-1]).strip()


def _fields(tokens: list[str]) -> list[list[str]]:
    """The words between commas. A comma may follow the last, as MOA writes."""
    fields: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            fields.append([])
        else:
            fields[-1].append(_unquoted(token))
    return fields if fields[-1] else fields[:-1]


def _values(tokens: list[str]) -> list[str]:
    """Separated by commas, or else by white space."""
    return [*map(" ".join, _fields(tokens))] if "," in tokens else [*map(_unquoted, tokens)]


def _attribute(name: str, type: str, *rest: str) -> Attribute:
    if not (kind := _KINDS.get(type.lower().partition("[")[0])):
        raise Malformed(name, f"attributes of type {quote(type)} are not read")
    if kind == "category":
        return Attribute(kind, tuple(_values([token for token in rest if token != "}"])))
    pattern = " ".join(map(_unquoted, rest)) if kind == "date" else ""
    return Attribute(kind, pattern=DatePattern(pattern) if pattern else None)


def read_header(file: str, text: str) -> tuple[dict[str, Attribute], int | None]:
    """The attributes, and the number of lines up to `@data`, if the text has that line."""
    names, attributes = list[str](), list[Attribute]()
    for number, line in enumerate(text.split("\n")[:-1], 1):
        if re.match(r"(?i)\s*(%|@relation|$)", line):
            continue
        try:
            keyword, *rest = _tokens(line)
            if keyword.lower() == "@data" and names:
                return dict(zip(unique_names(names), attributes, strict=True)), number
            if keyword.lower() != "@attribute" or len(rest) < 2:
                raise Malformed(None, "ARFF has @attribute NAME TYPE here, and then @data")
            names.append(_unquoted(rest[0]))
            attributes.append(_attribute(names[-1], *rest[1:]))
        except Malformed as error:
            raise InputError(str(BadRow(file, number, *error.args))) from None
    return {}, None


class ArffParser(BlockParser):
    """Arrow reads a block of plain dense rows, and Python any other."""

    def __init__(
        self,
        file: str,
        attributes: dict[str, Attribute],
        first_rows: str,
        options: Options,
        saved: Schema | None,
    ) -> None:
        self._file, self._attributes, self._order = file, attributes, list(attributes)
        self._allowed = {
            name: {"?", *(value.lower() for value in attribute.values)}
            for name, attribute in attributes.items()
            if attribute.kind == "category"
        }
        is_sparse = bool(re.search(r"(?m)^\s*\{", first_rows) or (saved and saved.sparse))
        self._is_wide = len(attributes) > _WIDE and is_sparse
        wanted = options.named_columns(saved.kinds if saved else ())
        kept = {*map(Names(attributes).find, wanted), *self._order[-1:]}
        self._names = {
            name: name
            for name, attribute in attributes.items()
            if not self._is_wide or name in kept or attribute.kind in ("string", "date")
        }
        if _WEIGHT in wanted or re.search(r"(?m)[,}][ \t]*\{[^\s{}]+\}[ \t]*$", first_rows):
            self._names[_WEIGHT] = _WEIGHT
        if len(self._names) > MAX_COLUMNS:
            raise InputError(f"{file} has more than {MAX_COLUMNS:,} columns")

    def declared(self, sample: Chunk, options: Options) -> Declared:
        kinds = {name: self._attributes[name].kind for name in self._names if name != _WEIGHT}
        names = Names(sample.columns)
        if self._is_wide and any(n.isdecimal() and n not in kinds for n in options.named_columns()):
            raise InputError(f"{self._file} is wide and sparse; give its attributes by name")
        others = [options.weight, options.id, options.time, *options.ignore]
        taken = {names.find(str(name)) for name in others}
        free = [name for name in kinds if name not in taken] or self._order
        target = column_meant(options.target or free[-1], sample.columns, self._file)
        task = {"number": "regression", "category": "classification"}.get(kinds.get(target, ""))
        for name, kind in kinds.copy().items():
            if kind == "string" and mostly_numbers(values_of(sample.columns[name])):
                kinds[name] = "category"
            elif kind == "string" or (kind == "number" and holds_ids(name, sample.columns[name])):
                del kinds[name]  # these go by their values, as in any other format
        labels = self._allowed.get(target, {""}) - {"?"}
        if all(re.fullmatch(r"0|-?[1-9]\d{0,14}|true|false", label) for label in labels):
            del kinds[target]  # integers or booleans, as they would be in any other format
        nominals = [set(attribute.values) - {"?"} for attribute in self._attributes.values()]
        lowered = [{value.lower() for value in values} for values in nominals]
        return Declared(
            task=task,
            kinds=kinds,
            weight=_WEIGHT if _WEIGHT in self._names else None,
            keep_case=sum(map(len, lowered)) < sum(map(len, nominals)),
            missing=["?"] if any(values & MISSING_WORD for values in lowered) else None,
        )

    def bind(self, schema: Schema, decimal: str | None) -> None:
        self._names = Names(schema.kinds).translate([_WEIGHT, *self._order])

    def parse(self, data: bytes, line: int, final: bool) -> tuple[Chunk, int]:
        chunk = self._read_with_arrow(data, line) or self._read_with_python(data, line)
        chunk.columns = {
            ours: self._finished(name, chunk.columns[name]) for name, ours in self._names.items()
        }
        chunk.date_patterns = {
            ours: pattern
            for name, ours in self._names.items()
            if name != _WEIGHT and (pattern := self._attributes[name].pattern)
        }
        return chunk, len(data)

    def _finished(self, name: str, column: pa.Array) -> pa.Array:
        """Fills in what rows leave out, and blanks `?`."""
        kind, values, _ = self._attributes.get(name, Attribute("weight"))
        column = column.fill_null(next(iter(values), {"number": "0", "weight": "1"}.get(kind, "?")))
        return pc.if_else(pc.equal(column, "?"), None, column)

    def _read_with_arrow(self, data: bytes, line: int) -> Chunk | None:
        data = data.replace(b",\n", b"\n")
        if self._is_wide or not matches_whole(data, _PLAIN_ROWS):
            return None
        try:
            table = read_csv(data, dict.fromkeys(self._order, pa.string()), quote_char="'")
            for name in self._allowed:
                for value in table[name].unique().to_pylist():
                    self._check(name, value)
        except (pa.ArrowInvalid, Malformed):
            return None
        columns = {name: table[name].chunk(0) for name in self._order}
        columns[_WEIGHT] = pa.nulls(len(table), pa.string())
        return Chunk(self._file, columns, np.arange(line, line + len(table)))

    def _read_with_python(self, data: bytes, line: int) -> Chunk:
        problems: list[BadRow] = []
        rows = list(parse_lines(self._file, data, line, self._row, problems))
        chunk = Tabulator(self._file, self._names).chunk(rows, problems)
        chunk.sparse = chunk.sparse if self._is_wide else None
        return chunk

    def _row(self, text: str) -> Flat | None:
        if not set(tokens := _tokens(text)) - {","}:
            return None
        row: Flat = {}
        if len(tokens) > 3 and tokens[-3::2] == ["{", "}"]:
            if _WEIGHT in self._names:
                row[_WEIGHT] = tokens[-2]
            elif finite_number(tokens[-2], _WEIGHT) != 1:
                raise Malformed(None, f"the first rows had no weights; give --weight {_WEIGHT}")
            tokens = tokens[:-3]
        cells = self._sparse(tokens) if tokens[0] == "{" else self._dense(tokens)
        for name, value in cells.items():
            self._check(name, value)
            if name in self._names:
                row[name] = value
            elif self._is_wide and value != "?":
                kind, values, _ = self._attributes[name]
                cell = finite_number(value, name) if kind == "number" else value
                if cell not in (0, *values[:1]):
                    row[name] = cell
        return row

    def _dense(self, tokens: list[str]) -> dict[str, str]:
        values, order = _values(tokens), self._order
        if len(values) != len(order):
            raise Malformed.of_width(len(values), order)
        return dict(zip(order, values, strict=True))

    def _sparse(self, tokens: list[str]) -> dict[str, str]:
        if "}" not in tokens or set(tokens[tokens.index("}") + 1 :]) - {","}:
            raise Malformed(None, "a sparse row must end in '}'")
        cells = {}
        for words in _fields(tokens[1 : tokens.index("}")]):
            if len(words) != 2 or not re.fullmatch(r"\d{1,9}", words[0]):
                raise Malformed(None, f"{quote(' '.join(words))} is not INDEX VALUE")
            if (index := int(words[0])) >= len(self._order):
                raise Malformed(None, f"index {index} is past the last attribute")
            if self._order[index] in cells:
                raise Malformed(self._order[index], "the index is repeated")
            cells[self._order[index]] = words[1]
        return cells

    def _check(self, name: str, value: str) -> None:
        if name in self._allowed and value.strip().lower() not in self._allowed[name]:
            raise Malformed(name, f"{quote(value)} is not among the values that the header lists")
