"""Decides the target, the task and each column's kind from the first rows."""

import re
from collections import Counter
from dataclasses import replace

import pyarrow as pa

from .batch import Chunk
from .cells import as_text, to_numbers, without
from .dates import detect_date_order, spells_date
from .numbers import MISSING_NUMBER, detect_decimal, spells_number
from .options import InputError, Options, quote
from .schema import Dialect, Names, Schema, nested_in

_MANY = 20  # values enough to judge a column by how often they repeat
MAX_CODES = 30
_WORDY = ("category", "text")  # such columns say nothing about decimal marks or dates
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(index|unnamed.*)$)|[a-z](Id|ID)$")


def values_of(column: pa.Array) -> list[str]:
    cells = (cell.strip() for cell in as_text(column).drop_null().to_pylist())
    return [cell for cell in cells if cell.lower() not in MISSING_NUMBER]


def mostly_numbers(values: list[str]) -> bool:
    """True also with a few typing errors, which must be reported rather than learned."""
    counts = Counter(values)
    others = {value: n for value, n in counts.items() if not spells_number(value)}
    n_others = sum(others.values())
    if len(counts) - len(others) > _MANY and (len(others) < 5 or n_others <= len(values) / 5):
        return True  # too varied for codes, such as 1, 2, 3+
    return bool(values) and n_others <= len(values) / 2 and n_others < max(5, len(values) / 20)


def infer_kind(name: str, values: list[str]) -> str:
    if not values:
        return "empty"
    n, distinct = len(values), len(set(values))
    unique = distinct >= 0.95 * n
    named_id = unique and bool(_ID_NAME.search(name))
    if mostly_numbers(values):
        if named_id and all(re.fullmatch(r"\d+(\.0+)?", value) for value in values):
            return "identifier"
        if not any(re.fullmatch(r"0\d{4,}", value) for value in values):  # such as postcodes
            return "number"
    elif sum(map(spells_date, values)) >= n / 2:
        return "date"
    words = sum(len(value.split()) for value in values) / n
    if distinct > min(n / 2, 100) and words >= (2 if n >= _MANY else 4):
        return "text"
    return "identifier" if named_id or (unique and n >= _MANY) else "category"


def settle_dialect(
    sample: Chunk, found: Dialect, options: Options, saved: Schema | None
) -> Dialect:
    """Adds the decimal mark and date order. A saved schema settles what the file leaves open."""
    silent = Names(name for name, kind in options.kinds.items() if kind in _WORDY)
    known = Names(name for name, kind in saved.kinds.items() if kind in _WORDY) if saved else silent
    texts = [
        column
        for name, column in sample.columns.items()
        if pa.types.is_string(column.type) and not (silent.find(name) or known.find(name))
    ]
    columns = [values_of(column) for column in texts[:200]]
    before = saved.dialect if saved else Dialect("")
    decimal = options.decimal or found.decimal
    if not decimal:
        numeric = [
            cells for cells in columns if mostly_numbers(cells[:50]) or mostly_numbers(cells)
        ]
        same_kind = before.delimiter == found.delimiter
        decimal = detect_decimal(numeric, found.delimiter, before.decimal if same_kind else None)
    order = options.date_order or ("ymd" if before.date_order == "ymd" else None)
    order = order or detect_date_order(columns, before.date_order)
    return replace(found, decimal=decimal, date_order=order)


def infer_schema(sample: Chunk, dialect: Dialect, options: Options) -> Schema:
    sample = _with_late_target(sample, options)
    blanked = {name: without(column, options.missing) for name, column in sample.columns.items()}
    sample, names = replace(sample, columns=blanked), Names(sample.columns)
    dropped = _dropped_keys(sample, options)
    ignored = [name for name in options.ignore if name not in dropped]
    ignored += [name for name in sample.columns if dropped and re.match(nested_in(dropped), name)]
    roles = {
        role: names.require(wanted, sample.file)
        for role in ("target", "weight", "id", "time")
        if (wanted := getattr(options, role)) is not None
    }
    chosen = dict(options.kinds) | dict.fromkeys(ignored, "ignore")
    chosen = {names.require(name, sample.file): kind for name, kind in chosen.items()}
    guessed = [what for what in ("target", "task") if getattr(options, what) is None]
    if "target" not in roles:
        taken = {*roles.values(), *(name for name in chosen if chosen[name] == "ignore")}
        roles["target"] = _last_column(sample, taken)
    if len(set(roles.values())) < len(roles):
        raise InputError("the target, weight, id and time must be different columns")

    target = roles.pop("target")
    chosen |= {name: role for role, name in roles.items() if role != "time"} | {target: "target"}
    kinds = {
        name: chosen.get(name) or infer_kind(name, values_of(column))
        for name, column in sample.columns.items()
    }
    task, label_type = _infer_task(sample, target, dialect, options)
    schema = Schema(
        task,
        target,
        label_type,
        kinds,
        dialect,
        weight=roles.get("weight"),
        id=roles.get("id"),
        time=roles.get("time"),
        sparse=sample.sparse is not None,
        keep_case=options.keep_case,
        guessed=guessed,
        missing=None if options.missing is None else list(options.missing),
        dropped=dropped,
    )
    if (n_labels := len(sample.columns[target].drop_null())) < _MANY:
        schema.few_labels = n_labels
    if not schema.features() and not schema.sparse:
        hint = "--delimiter" if len(kinds) == 1 else "--kind"
        raise InputError(f"{sample.file} has no column to learn {quote(target)} from; see {hint}")
    return schema


def _with_late_target(sample: Chunk, options: Options) -> Chunk:
    """Where rows name their own keys, the first late label may be far off."""
    target = options.target
    is_described = options.task is not None or options.default_label is not None
    if sample.sparse is None or options.id is None or not is_described:
        return sample
    if not isinstance(target, str) or target.isdecimal() or Names(sample.columns).find(target):
        return sample
    empty = pa.nulls(len(sample.lines), pa.string())
    return replace(sample, columns=sample.columns | {target: empty})


def _dropped_keys(sample: Chunk, options: Options) -> list[str]:
    """Where rows name their own keys, those to ignore that are no column: outer or late ones."""
    if sample.sparse is None:
        return []
    names, keys = Names(sample.columns), []
    for key in map(str, options.ignore):
        is_outer = any(re.match(nested_in([key]), name) for name in sample.columns)
        is_mistyped = not is_outer and names.nearest(key, 0.8)
        if not (names.find(key) or key.isdecimal() or is_mistyped):
            keys.append(key)
    return keys


def _last_column(sample: Chunk, taken: set[str]) -> str:
    for name, column in reversed(sample.columns.items()):
        is_padding = re.fullmatch(r"(unnamed|column)\d+", name) and not values_of(column)
        if name not in taken and not is_padding:
            return name
    raise InputError(f"{sample.file} has no column to predict; give --target")


def _infer_task(sample: Chunk, target: str, dialect: Dialect, options: Options) -> tuple[str, str]:
    """The task, and the type of the labels."""
    task, values = options.task, values_of(sample.columns[target])
    if not values and options.default_label is not None:
        values = [str(options.default_label)]
    where = f"{sample.file}: the target {quote(target)}"
    if task == "regression":
        return task, "float"
    if mostly_numbers(values):
        numbers = to_numbers(pa.array(values), dialect.decimal)[0].drop_null().to_pylist()
        whole = all(number.is_integer() for number in numbers)
        if task or (numbers and whole and _are_class_codes(numbers)):
            return "classification", "int" if whole else "float"
        return "regression", "float"
    if not task and not values and not _has_words(sample.columns[target]):
        raise InputError(f"{where} is empty in the first rows; give --task, or another --target")
    kind = infer_kind("", values)
    if not task and kind in ("text", "date", "identifier") and len(values) >= _MANY:
        what = {"text": "free text", "date": "dates", "identifier": "identifiers"}[kind]
        raise InputError(
            f"{where} holds {what}; give --target a name or a position, or --task classification"
        )
    is_bool = values and {value.lower() for value in values} <= {"true", "false"}
    return "classification", "bool" if is_bool else "str"


def _has_words(column: pa.Array) -> bool:
    """Whether it holds class names that `values_of` takes for missing numbers."""
    return any(cell and cell.lower() in ("none", "-") for cell in as_text(column).to_pylist())


def _are_class_codes(numbers: list[float]) -> bool:
    """Two values that repeat, or a few that count up from -1, 0 or 1."""
    codes = set(numbers)
    if codes <= {-1, 0, 1, 2} or (len(codes) <= 2 and len(numbers) >= _MANY):
        return True
    gapless = min(codes) in (-1, 0, 1) and max(codes) - min(codes) < 1.25 * len(codes)
    return gapless and len(codes) <= min(MAX_CODES, len(numbers) / 3)
