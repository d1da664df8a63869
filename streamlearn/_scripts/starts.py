"""Where a script's run starts from, given its model."""

import dataclasses

from .._runs.families import Predictor, model_of, task_of
from .._runs.training import Start
from .._sources import Options


def start_from(predictor: Predictor, reading: Options) -> tuple[Start, Options]:
    """The start, and how to read. A model that has learned nothing fixes only the task."""
    model, task = model_of(predictor), task_of(predictor)
    if model.n_learned:
        return predictor, reading
    if reading.task not in (None, task):
        raise ValueError(f"a {type(model).__name__} cannot learn task={reading.task!r}")
    return lambda _: predictor, dataclasses.replace(reading, task=task)
