"""A shard is a list of files that one task at a time reads. This is what runs on a worker."""

import dataclasses
import pickle
from contextlib import closing
from pathlib import Path
from typing import Any

from .._cli.skipped import MOST_LISTED
from .._cli.training import Run
from .._sources import Batch, InputError, Options, Problem, Reader, Schema
from .._sources.bundled import PREFIX
from .._sources.convert import bare_rows


@dataclasses.dataclass
class Shard:
    paths: list[str] = dataclasses.field(default_factory=list)
    position: dict[str, Any] | None = None
    is_done: bool = False

    @property
    def n_rows(self) -> int:
        return self.position["rows"] if self.position else 0


@dataclasses.dataclass
class Lesson:
    """What came of a shard's turn. The run's scores cover only the rows of that turn."""

    run: Run
    shard: Shard
    problems: list[Problem]  # the first of `run.skipped.total`
    notes: list[str]


def shareable(sources: list[str]) -> list[str]:
    """The sources under names that mean the same to every worker."""
    for source in sources:
        if not (source.startswith(PREFIX) or Path(source).is_file()):
            name = "standard input" if source == "-" else source
            raise InputError(f"workers read files that they can open again, and {name} is not one")
    return [s if s.startswith(PREFIX) else str(Path(s).absolute()) for s in sources]


def deal(paths: list[str], shards: list[Shard]) -> None:
    """Give each path that is in no shard yet to the shard with the fewest bytes."""
    dealt = {path for shard in shards for path in shard.paths}
    if gone := dealt - set(paths):
        raise InputError(f"the checkpoint was reading {min(gone)}, which is not a source now")
    loads = [sum(map(_size, shard.paths)) for shard in shards]
    for path in paths:
        if path not in dealt:
            lightest = loads.index(min(loads))
            shards[lightest].paths.append(path)
            loads[lightest] += _size(path)


def teach(pickled_run: bytes, shard: Shard, options: Options, n_rows: int) -> Lesson:
    """Learn the shard's next rows. The run comes pickled, so that every attempt starts afresh."""
    run, stop = pickle.loads(pickled_run), shard.n_rows + n_rows
    reader = Reader(shard.paths, options, schema=run.schema, position=shard.position)
    run.schema, run.position = reader.schema, shard.position
    problems: list[Problem] = []
    is_done = True
    with closing(reader.batches(max_rows=stop)) as batches:
        for batch in batches:
            _refuse_late_labels(batch, run.schema)
            run.skipped.total += len(batch.skipped)
            problems += batch.skipped[: MOST_LISTED - len(problems)]
            run.learn(dataclasses.replace(batch, skipped=[]))
            if batch.position["rows"] == stop:
                is_done = False
                break
    return Lesson(run, Shard(shard.paths, run.position, is_done), problems, reader.notes)


def _refuse_late_labels(batch: Batch, schema: Schema) -> None:
    """They would be learned as rows without features. A saved model may bring the id column."""
    if batch.ids is not None and bare_rows(batch.features, schema).any():
        raise InputError(
            f"some rows have no features, like late labels for {schema.id!r}; "
            "those need a single process"
        )


def _size(path: str) -> int:
    return 1 + (0 if path.startswith(PREFIX) else Path(path).stat().st_size)
