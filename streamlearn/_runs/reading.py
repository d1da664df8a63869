"""Readers that give a trained model its rows in the form in which it learned them."""

import dataclasses
import functools
from threading import Event

from .._sources import Options, Reader, Schema
from .._sources.batch import Position
from . import internals
from .families import Model, classes_of, task_of
from .listener import Listener
from .schema_from_model import schema_from_model


def reader_for(
    model: Model,
    sources: list[str],
    options: Options,
    listener: Listener,
    *,
    labelled: bool = True,
    position: Position | None = None,
    stop: Event | None = None,
) -> Reader:
    """A reader with the model's saved schema, or else with one that is made from its features."""
    if saved := internals.attachments(model).get("schema"):
        schema = Schema.from_dict(saved)
        return Reader(
            sources, options, schema=schema, position=position, labelled=labelled, stop=stop
        )
    is_from_format_1 = internals.meanings(model).calendar.is_from_format_1
    options = dataclasses.replace(options, as_released=is_from_format_1)
    if labelled and options.task is None:
        options = dataclasses.replace(options, task=task_of(model))
    decide = functools.partial(schema_from_model, model, labelled, listener)
    reader = Reader(sources, options, labelled=labelled, stop=stop, decide=decide)
    try:
        if labelled:
            _check_labels(reader, model)
    except ValueError:
        reader.close()
        raise
    return reader


def _check_labels(reader: Reader, model: Model) -> None:
    if reader.schema.task != task_of(model):
        raise ValueError(f"the model's task is {task_of(model)}; start a new model to change that")
    theirs, ours = reader.first_classes(), classes_of(model)
    if theirs and ours and isinstance(theirs[0], str) != isinstance(ours[0], str):
        raise ValueError(f"the model has labels like {ours[0]!r}, but the input has {theirs[0]!r}")
