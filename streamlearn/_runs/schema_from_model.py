"""Decides how to read a source for a model that learned in Python, and so has no schema."""

from .._encoding.crosses import is_crossed
from .._encoding.features import Feature, Kind
from .._encoding.names import Names
from .._encoding.vocabulary import BUCKETS
from .._sources import Options, Schema
from .._sources.batch import Chunk
from .._sources.infer import infer_schema
from .._sources.kinds import infer_kind, values_of
from .._sources.schema import Dialect, column_meant, listing
from .._sources.sparse import ROLES
from .._text import printable
from . import errors, internals
from .families import Model, task_of
from .listener import Listener


def schema_from_model(
    model: Model,
    labelled: bool,
    listener: Listener,
    sample: Chunk,
    dialect: Dialect,
    options: Options,
) -> Schema:
    """A schema in which columns that match the model's features take their names and kinds."""
    known = kinds_of_features(model)
    kinds = kinds_of_columns(model, known, Names(sample.columns))
    ours = Names(kinds).translate(list(sample.columns))
    if known and not ours and sample.sparse is None:
        names = listing([str(name) for name in known])
        raise ValueError(f"of the columns, none is named as a feature of the model: {names}")
    if labelled:
        schema = infer_schema(sample, dialect, options)
        if schema.target in ours:
            raise errors.TargetIsFeature(f"{schema.target!r} is a feature of the model")
    else:
        schema = _without_target(task_of(model), sample, dialect, options)
        if any(f.kind in BUCKETS for f in internals.features(model)):  # then it may know any column
            schema.kinds = {
                name: infer_kind(name, values_of(column), as_released=True)
                for name, column in sample.columns.items()
            }
    for name in ours.copy():
        if labelled and schema.kinds[name] in ("ignore", "weight", "id"):
            del ours[name]
    schema.kinds = {
        ours.get(name, name): kinds[ours[name]] if name in ours else kind
        for name, kind in schema.kinds.items()
    }
    schema.id = schema.id and ours.get(schema.id, schema.id)
    schema.keep_case = True
    absent = [name for name in kinds if name not in schema.kinds]
    if absent and dialect.format not in ROLES:
        lack = f"{sample.file} lacks these features of the model: {listing(absent)}"
        listener.note(printable(lack))
    return schema


def kinds_of_features(model: Model) -> dict[object, str]:
    """By name, for those that are neither crossed nor hashed."""
    meanings = internals.meanings(model)
    features = (f for f in internals.features(model) if not is_crossed(f.name, meanings))
    return {f.name: _kind(f) for f in features if f.kind not in BUCKETS}


def _kind(feature: Feature) -> str:
    if feature.kind == Kind.CATEGORY and isinstance(feature.detail, str):
        return "category"
    return "date" if feature.kind in (Kind.TIME, Kind.TREND) else "number"


def kinds_of_columns(model: Model, known: dict[object, str], present: Names) -> dict[str, str]:
    """The kinds of the columns that the features come from; `note:word` is from the text `note`."""
    kinds = dict[str, str]()
    for name, kind in known.items():
        if isinstance(name, str):
            column, is_word, _ = name.rpartition(":")
            if is_word and present.find(column) and not present.find(name):
                kinds.setdefault(column, "text")
            else:
                kinds[name] = kind
    texts = (name for name in internals.meanings(model).texts if isinstance(name, str))
    return kinds | dict.fromkeys(texts, "text")


def _without_target(task: str, sample: Chunk, dialect: Dialect, options: Options) -> Schema:
    kinds = dict.fromkeys(sample.columns, "ignore")
    id = None if options.id is None else column_meant(options.id, kinds, sample.file)
    sparse, as_released = sample.sparse is not None, options.as_released
    return Schema(task, "", "str", kinds, dialect, id=id, sparse=sparse, as_released=as_released)
