"""A cluster run as scripts see it."""

import copy
import dataclasses
import os
import warnings
from contextlib import closing
from threading import Event
from typing import Any

from .. import _checks
from .._cli import files, models
from .._cli.checkpoint import Checkpoint
from .._cli.metrics import ClassMetrics, ValueMetrics
from .._cli.training import Run
from .._encoding.features import describe
from .._merging.combine import Model, check_alike
from .._sources import Options, Reader, expand
from .._sources.reader import Sources
from .clients import import_dask
from .rounds import Rounds
from .shards import shareable


def train_on_cluster(
    client: Any,
    model: Model,
    source: Sources,
    target: str | int | None = None,
    *,
    shards: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Model:
    """A copy of the model that has learned every row of the files once, on a Dask cluster.

    Workers read the files themselves, so each must find them under the same paths. The result
    depends on the number of shards, but not on which workers ran them or which of those died.

    Args:
        client: a `dask.distributed.Client`.
        model: one that `merge` takes, new or not. It is not changed.
        source: a path or a glob, or a list of them.
        target: the column to predict; by default the last.
        shards: the number of groups that the files are dealt into, and learned side by side; by
            default one for each worker thread. A file is never split.
        checkpoint: a file that is written after each round; the same call resumes from it.
        options: those of `streamlearn.read`.
    """
    if not isinstance(client, import_dask().Client):
        raise TypeError(f"client must be a dask.distributed.Client, not {describe(client)}")
    check_alike([model])
    if shards is not None:
        _checks.whole("shards", shards, least=1)
    sources, reading = shareable(expand(source)), Options(target=target, **options)
    keeper = None if checkpoint is None else Checkpoint(os.fspath(checkpoint), None)
    if keeper:
        files.check_outputs({"checkpoint": keeper.path}, sources)
    run = _open_run(model, sources, reading, keeper)
    for notes in Rounds(client, run, sources, reading, shards, Event()):
        for note in notes:
            warnings.warn(note, stacklevel=2)
        if keeper:
            keeper.save(run)
    return run.annotated_model()


def _open_run(model: Any, sources: list[str], options: Options, keeper: Checkpoint | None) -> Run:
    resumed, saved = (keeper and keeper.load()) or (None, None)
    if resumed:
        check_alike([model, resumed])
    model = resumed or copy.deepcopy(model)
    if saved or model.n_learned:
        reader = models.reader_for(model, sources, options)
    elif options.task in (None, models.task(model)):
        reader = Reader(sources, dataclasses.replace(options, task=models.task(model)))
    else:
        raise ValueError(f"a {type(model).__name__} cannot learn task={options.task!r}")
    with closing(reader):
        if saved:
            return Run.from_tree(model, reader.schema, saved)
        return Run(
            model,
            reader.schema,
            ClassMetrics() if model._engine.design.classifies else ValueMetrics(),
        )
