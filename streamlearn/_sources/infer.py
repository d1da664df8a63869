"""Decides the target, the task and each column's kind from the first rows."""

import re
from dataclasses import replace

import pyarrow as pa

from .._encoding.names import Names, nested_in
from .._encoding.numbers import spells_number
from .batch import Chunk
from .cells import as_text, to_numbers, without
from .evidence import detect_date_order, detect_decimal
from .kinds import (
    MANY,
    MAX_CODES,
    are_codes_and_words,
    are_truths,
    infer_kind,
    mostly_numbers,
    values_of,
)
from .options import InputError, Options, quote
from .schema import FEATURE_KINDS, Dialect, Schema, column_meant

_WORDY = ("category", "text")  # such columns say nothing about decimal marks or dates


def settle_dialect(
    sample: Chunk, found: Dialect, options: Options, saved: Schema | None
) -> Dialect:
    """Adds the decimal mark and date order. A saved schema settles what the file leaves open."""
    silent = Names(name for name, kind in options.kinds.items() if kind in _WORDY)
    known = Names(name for name, kind in saved.kinds.items() if kind in _WORDY) if saved else silent
    texts = [
        column
        for name, column in sample.columns.items()
        if pa.types.is_string(column.type)
        and not (silent.find(name) or known.find(name) or name in sample.date_patterns)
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
    declared = {pattern.needed_order for pattern in sample.date_patterns.values()} - {None}
    order = options.date_order or (declared.pop() if len(declared) == 1 else None)
    order = order or ("ymd" if before.date_order == "ymd" else None)
    order = order or detect_date_order(columns, before.date_order)
    return replace(found, decimal=decimal, date_order=order)


def infer_schema(sample: Chunk, dialect: Dialect, options: Options) -> Schema:
    sample = _with_late_target(sample, options)
    blanked = {name: without(column, options.missing) for name, column in sample.columns.items()}
    sample = replace(sample, columns=blanked)
    dropped = _dropped_keys(sample, options)
    ignored = [name for name in options.ignore if name not in dropped]
    ignored += [name for name in sample.columns if dropped and re.match(nested_in(dropped), name)]
    roles = {
        role: column_meant(wanted, sample.columns, sample.file)
        for role in ("target", "weight", "id", "time")
        if (wanted := getattr(options, role)) is not None
    }
    chosen = dict(options.kinds) | dict.fromkeys(ignored, "ignore")
    chosen = {
        column_meant(name, sample.columns, sample.file): kind for name, kind in chosen.items()
    }
    guessed = [what for what in ("target", "task") if getattr(options, what) is None]
    if "target" not in roles:
        taken = {*roles.values(), *(name for name in chosen if chosen[name] == "ignore")}
        roles["target"] = _last_column(sample, {*taken, *sample.non_targets})
    if len(set(roles.values())) < len(roles):
        raise InputError("the target, weight, id and time must be different columns")

    target = roles.pop("target")
    are_names = chosen.get(target) == "category"
    chosen |= {name: role for role, name in roles.items() if role != "time"} | {target: "target"}
    kinds = _infer_kinds(sample, chosen, options.as_released)
    task, label_type = _infer_task(sample, target, dialect, options, are_names)
    if (
        task == "classification"
        and sample.is_typed
        and pa.types.is_string(sample.columns[target].type)
    ):
        label_type = "str"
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
        may_be_quantity=label_type == "int" and len(set(values_of(sample.columns[target]))) > 2,
        as_released=options.as_released,
    )
    if (n_labels := len(sample.columns[target].drop_null())) < MANY:
        schema.few_labels = n_labels
    if not schema.features() and not schema.sparse:
        hint = "--delimiter" if len(kinds) == 1 else "--kind"
        raise InputError(f"{sample.file} has no column to learn {quote(target)} from; see {hint}")
    return schema


def _infer_kinds(sample: Chunk, chosen: dict[str, str], as_released: bool) -> dict[str, str]:
    """If that would leave nothing to learn from, the other way of deciding has its turn."""
    for way in (as_released, not as_released):
        kinds = {
            name: chosen.get(name) or infer_kind(name, values_of(column), as_released=way)
            for name, column in sample.columns.items()
        }
        if sample.sparse is not None or not set(kinds.values()).isdisjoint(FEATURE_KINDS):
            break
    return kinds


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


def _infer_task(
    sample: Chunk, target: str, dialect: Dialect, options: Options, are_names: bool
) -> tuple[str, str]:
    """The task, and the type of the labels."""
    task, values = options.task, values_of(sample.columns[target])
    if not values and options.default_label is not None:
        values = [str(options.default_label)]
    where = f"{sample.file}: the target {quote(target)}"
    if task == "regression":
        return task, "float"
    if are_names:
        return "classification", "str"
    if are_truths(values) and not all(map(spells_number, values)):
        return "classification", "bool"
    if mostly_numbers(values):
        numbers = to_numbers(pa.array(values), dialect.decimal)[0].drop_null().to_pylist()
        whole = all(number.is_integer() for number in numbers)
        are_codes = numbers and whole and not options.prefers_quantity and _are_class_codes(numbers)
        if task or are_codes:
            number_type = "int" if whole else "float"
            return "classification", "str" if are_codes_and_words(values) else number_type
        return "regression", "float"
    if not task and not values and not _has_words(sample.columns[target]):
        raise InputError(f"{where} is empty in the first rows; give --task, or another --target")
    kind = infer_kind("", values)
    if not task and kind in ("text", "date", "identifier") and len(values) >= MANY:
        what = {"text": "free text", "date": "dates", "identifier": "identifiers"}[kind]
        raise InputError(
            f"{where} holds {what}; give --target a name or a position, or --task classification"
        )
    return "classification", "str"


def _has_words(column: pa.Array) -> bool:
    """Whether it holds class names that `values_of` takes for missing numbers."""
    return any(cell and cell.lower() in ("none", "-") for cell in as_text(column).to_pylist())


def _are_class_codes(numbers: list[float]) -> bool:
    """Two values that repeat, or a few that count up from -1, 0 or 1."""
    codes = set(numbers)
    if codes <= {-1, 0, 1, 2} or (len(codes) <= 2 and len(numbers) >= MANY):
        return True
    gapless = min(codes) in (-1, 0, 1) and max(codes) - min(codes) < 1.25 * len(codes)
    return gapless and len(codes) <= min(MAX_CODES, len(numbers) / 3)
