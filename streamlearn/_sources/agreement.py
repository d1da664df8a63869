"""Checks that flags and sources agree with a saved model, or with a checkpoint."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._encoding.names import Names
from .batch import Source
from .options import KINDS, InputError, Options, quote
from .schema import Dialect, Schema, column_meant, listing
from .sparse import ROLES

_NEW_MODEL = "start a new model to change that"
_CONVENTIONS = ("decimal", "date_order")


def adapted(saved: Schema, options: Options) -> Schema:
    """A copy, with this run's id and time columns, which the model need not know."""
    schema = Schema.from_dict(saved.to_dict())
    _check_options(options, schema)
    for role in ("id", "time"):
        if (wanted := getattr(options, role)) is not None:
            name = Names(schema.kinds).find(str(wanted))
            if not name and str(wanted).isdecimal():
                name = column_meant(wanted, schema.kinds, "the model")
            setattr(schema, role, name or str(wanted))
            schema.kinds.setdefault(name or str(wanted), "ignore")
    schema.id_is_feature &= schema.id == saved.id
    if options.task == schema.task and "task" in schema.guessed:
        schema.guessed = [what for what in schema.guessed if what != "task"]
    return schema


def _check_options(options: Options, saved: Schema) -> None:
    """Refuses options that would change what a model's columns mean."""
    if options.task not in (None, saved.task):
        raise InputError(f"the model's task is {saved.task}; {_NEW_MODEL}")
    if options.keep_case and not saved.keep_case:
        raise InputError(f"the model was made without --keep-case; {_NEW_MODEL}")
    if options.missing not in (None, saved.missing):
        raise InputError(f"the model was not made with these --missing words; {_NEW_MODEL}")
    asked: dict[str | int | None, str] = {options.target: "target", options.weight: "weight"}
    asked |= {name: "ignore" for name in options.ignore if name not in saved.dropped}
    for wanted, kind in [*asked.items(), *options.kinds.items()]:
        if wanted is not None:
            name = column_meant(wanted, saved.kinds, "the model")
            has_role = saved.kinds[name] in ("target", "weight", "id")
            is_unused = (saved.kinds[name], kind) == ("identifier", "ignore")
            if saved.kinds[name] != kind and not (has_role and kind in KINDS) and not is_unused:
                raise InputError(
                    f"the model reads {quote(name)} as {saved.kinds[name]}, not {kind}; "
                    + _NEW_MODEL
                )


def choices(dialect: Dialect) -> dict[str, str | bool]:
    """What a checkpoint keeps of a source's dialect, under the names of the options."""
    names = ["delimiter", "header", *_CONVENTIONS]
    if dialect.delimiter == " ":  # one space, or a run of them
        names.append("format")
    return {name: value for name in names if (value := getattr(dialect, name)) is not None}


def resumed_options(options: Options, path: str, earlier: dict[str, Any]) -> Options:
    """The rest of a source must be read as its start was."""
    for name, value in earlier.items():
        if getattr(options, name) not in (None, value):
            raise InputError(
                f"the checkpoint read {path} with --{name.replace('_', '-')} {value!r}; "
                "delete it to start again with another"
            )
    return replace(options, **earlier)


def check_source(source: Source, schema: Schema, options: Options, labelled: bool) -> Iterator[str]:
    """Refuses a source that lacks what the schema needs, and yields notes on lesser differences."""
    sample, dialect, file = source.sample, source.dialect, source.sample.file
    if not len(sample.lines):
        return
    ours = Names(schema.kinds).translate(list(sample.columns))
    present, features = set(ours.values()), schema.features()
    formats = dialect.format, schema.dialect.format
    if formats[0] != formats[1] and any(format in ROLES for format in formats):
        raise InputError(f"{file} is {formats[0]}, but the model reads {formats[1]}")
    if dialect.format in ROLES:
        return
    needed = [name for name in features if schema.kinds[name] != "empty"]
    if labelled:
        needed += filter(None, [schema.target, schema.weight])
    needed += [getattr(schema, role) for role in ("id", "time") if getattr(options, role)]
    absent = [name for name in needed if name not in present]
    if sample.sparse is not None:  # here a key left out is a missing value
        if features and not present and not len(sample.sparse.keys) * schema.sparse:
            raise InputError(f"{file} has none of the columns {listing(features)}")
        if absent:
            unlearned = "; rows without a label are not learned" * (schema.target in absent)
            yield f"{file}: the first rows have no {listing(absent)}{unlearned}"
    elif absent:
        has = listing(list(sample.columns))
        raise InputError(f"{file} has no column {quote(absent[0])}; it has {has}")
    if extra := [name for name in sample.columns if name not in ours]:
        are_taken = schema.sparse and sample.sparse is not None
        yield f"{file}: {'new keys' if are_taken else 'ignored new columns'} {listing(extra)}"
    yield from _other_conventions(file, dialect, schema.dialect, options)


def _other_conventions(
    file: str, dialect: Dialect, saved: Dialect, options: Options
) -> Iterator[str]:
    for name in _CONVENTIONS if dialect.delimiter else ["date_order"]:
        here, before = getattr(dialect, name), getattr(saved, name)
        if here and before and here != before and not getattr(options, name):
            flag = "--" + name.replace("_", "-")
            yield f"{file}: read as with {flag} {here!r}, though the model's input had {before!r}"
