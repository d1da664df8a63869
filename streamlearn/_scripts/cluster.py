"""A cluster run as scripts see it."""

import copy
import os
import warnings
from threading import Event
from typing import Any, cast

from .. import _checks
from .._docstrings import inherit_docs
from .._encoding.features import describe
from .._merging.combine import Model, check_alike
from .._runs import families, summary
from .._runs.checkpoint import Checkpoint, sole_use
from .._runs.cluster.clients import import_dask
from .._runs.cluster.rounds import Rounds
from .._runs.cluster.shards import shareable
from .._runs.outputs.paths import check_outputs
from .._runs.training import Settings, Start, Training
from .._sources import Options, expand
from .._sources.options import KAFKA_OPTIONS
from .._sources.paths import Sources
from .listener import Warner
from .starts import start_from


@inherit_docs(Options, but=KAFKA_OPTIONS)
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
    """Train a model on many files with a Dask cluster, learning every row once.

    Workers read the files themselves, so each must find them under the same paths. The result
    depends on the number of shards, but not on which workers ran them or which of those died. The
    keyword arguments are those of `streamlearn.read`.

    Args:
        client: A `dask.distributed.Client`.
        model: The model to start from, new or not. It must be of a kind that `merge` takes, and is
            not changed.
        source: A path or a glob, or a list of them.
        shards: The number of groups of files that are learned side by side. By default there is one
            for each worker thread, or 32 if there is no worker yet. A file is never split.
        checkpoint: A file that is written after each round. The same call resumes from it.

    Returns:
        A trained copy of the model.
    """
    if not isinstance(client, import_dask().Client):
        raise TypeError(f"client must be a dask.distributed.Client, not {describe(client)}")
    check_alike([model])
    if shards is not None:
        _checks.whole("shards", shards, least=1)
    sources, reading = shareable(expand(source)), Options.given(options, target=target)
    kept = None if checkpoint is None else Checkpoint(os.fspath(checkpoint))
    if kept:
        check_outputs({"checkpoint": kept.path}, sources)
    with sole_use(kept.path if kept else None):
        start, reading = _start(cast(families.Model, model), kept, reading)
        settings = Settings(sources=sources, reading=reading, checkpoint=kept, on_cluster=True)
        with Training(start, settings, Warner(), Event()) as training:
            for _ in Rounds(client, training, shards):
                pass
    training.run.check_model()
    if warning := summary.warning(training.run, cure="files whose rows are shuffled"):
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return cast(Model, training.run.annotated_model())


def _start(
    model: families.Model, checkpoint: Checkpoint | None, reading: Options
) -> tuple[Start, Options]:
    """What to start from, and how to read."""
    if checkpoint and (run := checkpoint.load()):
        check_alike([model, run.model])
        return run, reading
    return start_from(copy.deepcopy(model), reading)
