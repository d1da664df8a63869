"""A shard is a list of files that one task at a time reads. This is what runs on a worker."""

import copy
import dataclasses
import pickle
from contextlib import closing
from pathlib import Path
from typing import Self

from ..._sources import InputError, Options, Reader, RowBatch, Schema
from ..._sources.batch import Position
from ..._sources.bundled import PREFIX
from ..._sources.convert import bare_rows
from ..._storage import trees
from ..._storage.trees import Tree
from .. import position
from ..listener import Listener
from ..run import Run
from ..sample import Sample


@dataclasses.dataclass
class Shard:
    paths: list[str] = dataclasses.field(default_factory=list)
    position: Position | None = None
    is_done: bool = False
    had_labels: bool = True  # in its last round; steps are set for the shards that will learn

    @property
    def n_rows(self) -> int:
        return position.rows_read(self.position)

    def to_tree(self) -> Tree:
        return dataclasses.asdict(self)

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(
            paths=trees.items(tree, "paths", str),
            position=None if tree["position"] is None else position.checked(tree["position"]),
            is_done=trees.field(tree, "is_done", bool),
            had_labels=trees.field(tree, "had_labels", bool),
        )


@dataclasses.dataclass
class ShardResult:
    """A shard after its part in a round. The run's scores cover only the rows of that round."""

    run: Run
    shard: Shard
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


def learn_shard(
    pickled_run: bytes, shard: Shard, sample: Sample | None, options: Options, n_rows: int
) -> ShardResult:
    """Learn the shard's next rows. The run comes pickled, so that every attempt starts afresh."""
    run: Run = pickle.loads(pickled_run)
    reader = Reader(shard.paths, options, schema=run.schema, position=shard.position)
    run.schema, run.position, run.sample = reader.schema, shard.position, copy.deepcopy(sample)
    last_row, is_done = shard.n_rows + n_rows, True
    with closing(reader.batches(max_rows=last_row)) as batches:
        for batch in batches:
            _refuse_late_labels(batch, run.schema)
            run.learn(batch, Listener())
            if batch.position["rows"] == last_row:
                is_done = False
                break
    shard = Shard(shard.paths, run.position, is_done, had_labels=run.learned > 0)
    return ShardResult(run, shard, reader.notes)


def _refuse_late_labels(batch: RowBatch, schema: Schema) -> None:
    """Refuse rows that have an id and no features, which would be learned as ordinary rows."""
    if batch.ids is not None and bare_rows(batch.features, schema).any():
        raise InputError(
            f"some rows have no features, like late labels for {schema.id!r}; "
            "those need a single process"
        )


def _size(path: str) -> int:
    return 1 + (0 if path.startswith(PREFIX) else Path(path).stat().st_size)
