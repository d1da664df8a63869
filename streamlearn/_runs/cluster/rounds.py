"""The driver: hands out a shared model, and merges what the shards make of it."""

import pickle
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..._merging.combine import finish_round, start_round
from ..._sources import Schema
from ..._sources.batch import Position
from ..._sources.convert import MAX_GUESSED_CLASSES
from ..._storage import trees
from .. import internals
from ..families import Model, task_of
from ..metrics import new_metrics
from ..run import Run
from ..sample import Sample
from ..training import Training
from . import clients
from .shards import Shard, ShardResult, deal, learn_shard, shareable

if TYPE_CHECKING:
    from distributed import Client

SOLO_ROWS = 8192  # one shard learns these alone, which settles the scales and the bandwidth
LEAST_GROWTH = 0.125
FEWEST_ROWS, MOST_ROWS = 512, 2**22  # for a shard in a round
ROWS_APART = 2**40  # the shards' first rows, for the sample
MOST_SHARDS_UNASKED = 32  # for a cluster that does not yet say how large it will be


def plan(n_learned: int, n_shards: int) -> tuple[int, int]:
    """How many shards take part in the next round, and how many rows each reads.

    A model changes less the more it has seen, so a round adds a share to the rows learned. Many
    shards need many rounds to keep up with a single pass, and early ones have no work for them all.
    """
    if n_learned < SOLO_ROWS:
        return 1, max(FEWEST_ROWS, SOLO_ROWS - n_learned)
    n_rows = int(n_learned * max(LEAST_GROWTH, 1 / (2 * n_shards)))
    n_active = min(n_shards, n_rows // FEWEST_ROWS)
    return n_active, min(MOST_ROWS, n_rows // n_active)


class Rounds:
    """Iterating takes a training's run through its sources, and saves it after each round.

    The run's position holds the shards, so it resumes with the ones that it began with, on any
    number of workers. A new run has `n_shards`, or else one for each worker thread. It does not
    wait for a first worker, as an adaptive cluster starts one only when it has tasks. `Stopped`, or
    a fault in the input, leaves the run as it was after its last whole round.
    """

    def __init__(self, client: "Client", training: Training, n_shards: int | None) -> None:
        self._client, self._training, self._run = client, training, training.run
        self._previous: Model | None = None  # the model a round earlier, for momentum
        self._notes: set[str] = set()
        paths, checkpoint = shareable(training.settings.sources), training.settings.checkpoint
        if self._run.position is None:
            n_shards = min(
                len(paths), n_shards or sum(client.nthreads().values()) or MOST_SHARDS_UNASKED
            )
            self.shards = [Shard() for _ in range(n_shards)]
        else:
            with trees.reading(checkpoint.path if checkpoint else "the run"):
                self._resume(self._run.position)
        deal(paths, self.shards)

    def __iter__(self) -> Iterator[None]:
        clients.check_installed(self._client, self._training.stop)
        finished_before = [k for k, shard in enumerate(self.shards) if shard.is_done]
        with self._training.listener.one_pass():
            yield from self._until_done()
            for k in finished_before:  # they may have gained rows or files since
                self.shards[k].is_done = False
            yield from self._until_done()

    def _until_done(self) -> Iterator[None]:
        run = self._run
        while unfinished := [k for k, shard in enumerate(self.shards) if not shard.is_done]:
            n_active, n_rows = plan(run.model.n_learned, len(unfinished))
            n_rows *= 1 + run.predicted_only // (SOLO_ROWS + run.learned)  # if labels are rare
            unfinished.sort(key=lambda k: self.shards[k].n_rows)
            self._play(sorted(unfinished[:n_active]), n_rows)
            self._training.save_checkpoint()
            self._training.listener.progress(self._n_rows(), None, run.metrics)
            yield

    def _play(self, active: list[int], n_rows: int) -> None:
        """One round, in which the shards at these places each read `n_rows`."""
        run, listener, is_solo = self._run, self._training.listener, len(active) == 1
        n_learning = max(1, sum(self.shards[k].had_labels for k in active))
        start = run.model if is_solo else start_round(run.model, self._previous, n_learning)
        schema = Schema.from_dict(run.schema.to_dict())
        results: dict[int, ShardResult] = {}
        while left := [k for k in active if k not in results]:
            for k, result in zip(left, self._learn(start, schema, left, n_rows), strict=True):
                if _adopt(result.run.schema, schema):
                    results[k] = result

        if models := [results[k].run.model for k in active if results[k].run.learned]:
            self._previous = None if is_solo else run.model
            run.predictor = models[0] if is_solo else finish_round(run.model, models, n_learning)
        run.schema = schema
        for k in active:
            self.shards[k] = results[k].shard
            run.add_scores(results[k].run, listener)
        run.position = self._position()
        notes = {note for result in results.values() for note in result.notes} - self._notes
        self._notes |= notes
        listener.pass_on(sorted(notes))

    def _learn(
        self, model: Model, schema: Schema, chosen: list[int], n_rows: int
    ) -> list[ShardResult]:
        metrics = new_metrics(task_of(model), self._run.metrics.positive)
        start, options = pickle.dumps(Run(model, schema, metrics)), self._training.settings.reading
        tasks = [(start, self.shards[k], self._sample_for(k), options, n_rows) for k in chosen]
        futures = clients.submit(self._client, learn_shard, tasks)
        return clients.gather(futures, self._training.stop)

    def _sample_for(self, k: int) -> Sample | None:
        """A blank one, which takes only the rows of this shard that the run's could use."""
        sample = self._run.sample
        return sample and Sample(sample.highest_lot, offset=k * ROWS_APART)

    def _n_rows(self) -> int:
        return sum(shard.n_rows for shard in self.shards)

    def _position(self) -> Position:
        return {
            "rows": self._n_rows(),
            "skipped": self._run.skipped.total,
            "sources": {},
            "shards": [shard.to_tree() for shard in self.shards],
            "previous": self._previous and internals.state(self._previous),
        }

    def _resume(self, position: Position) -> None:
        self.shards = [Shard.from_tree(tree) for tree in trees.items(position, "shards", dict)]
        trees.require(self._n_rows() == position["rows"], "its shards' rows do not add up")
        if (state := position["previous"]) is not None:
            self._previous = internals.with_state(self._run.model, state)


def _adopt(theirs: Schema, ours: Schema) -> bool:
    """Take over what a shard decided about spellings, classes and columns that had been empty.

    False if an earlier shard decided otherwise: this one must then read its rows again, or "Yes"
    and "yes" would be two classes, and the shards together could pass the limit on classes.
    """
    classes = list(dict.fromkeys(ours.classes + theirs.classes))
    if len(classes) > max(MAX_GUESSED_CLASSES, len(theirs.classes)):
        return False
    kinds = {name: kind for name, kind in theirs.kinds.items() if kind != "empty"}
    if any(ours.kinds.get(name, kind) not in (kind, "empty") for name, kind in kinds.items()):
        return False
    for column, spellings in theirs.spellings.items():
        known = ours.spellings.get(column, {})
        if any(known.get(key, word) != word for key, word in spellings.items()):
            return False
    ours.kinds.update(kinds)
    ours.classes = classes
    for column, spellings in theirs.spellings.items():
        ours.spellings.setdefault(column, {}).update(spellings)
    return True
