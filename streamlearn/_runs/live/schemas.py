"""The schema that a live run starts with, for a model that no reader has taught."""

import itertools

from ..._encoding.names import Names
from ..._sources import Schema
from ..._sources.schema import Dialect, listing
from .. import internals
from ..families import Model, classes_of, task_of
from ..schema_from_model import kinds_of_columns, kinds_of_features

MOST_COLUMNS = 1000  # later keys have no kind, like the rare ones in JSON lines
JSON = Dialect("jsonl", decimal=".")


def first_schema(model: Model) -> Schema:
    """It has a column for each feature that the model has learned, or was told of."""
    features, meanings = kinds_of_features(model), internals.meanings(model)
    if others := [repr(name) for name in features if not isinstance(name, str)]:
        raise ValueError(f"JSON names features by strings, but the model has {listing(others, 3)}")
    texts = Names(str(name).rpartition(":")[0] for name in features)
    kinds = kinds_of_columns(model, features, texts)
    kinds |= {name: "category" for name in meanings.codes if isinstance(name, str)}
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    for name in numbers[MOST_COLUMNS:]:
        del kinds[name]
    columns = Names(kinds)
    names = ("label" + "'" * n for n in itertools.count())
    target = next(name for name in names if not columns.find(name))
    return Schema(
        task_of(model),
        target,
        _label_type(model),
        kinds | {target: "target"},
        JSON,
        sparse=True,
        keep_case=True,
        as_released=meanings.calendar.is_from_format_1,
    )


def _label_type(model: Model) -> str:
    if (classes := classes_of(model)) is None:
        return "float"
    types = {type(label).__name__ for label in classes} or {"str"}
    if len(types) > 1 or types == {"tuple"}:
        shown = listing([repr(label) for label in classes])
        raise ValueError(f"the classes must be all strings, ints, floats or bools, not {shown}")
    return types.pop()
