"""The driver: hands out a shared model, and merges what the shards make of it."""

import pickle
from collections.abc import Iterator
from threading import Event
from typing import Any

from .._cli.metrics import ClassMetrics, ValueMetrics
from .._cli.training import Run
from .._merging.combine import finish_round, start_round
from .._sources import InputError, Options, Schema
from .._sources.convert import MAX_GUESSED_CLASSES
from . import clients
from .shards import Lesson, Shard, deal, shareable, teach

SOLO_ROWS = 8192  # one shard learns these alone, which settles the scales and the bandwidth
LEAST_GROWTH = 0.125
FEWEST_ROWS, MOST_ROWS = 512, 2**22  # for a shard in a round


def plan(n_learned: int, n_shards: int) -> tuple[int, int]:
    """How many shards take part in the next round, and how many rows each reads.

    A model changes less the more it has seen, so a round adds a share to the rows learned. Many
    shards need many rounds to keep up with a single pass, and early ones have no work for them all.
    """
    if n_learned < SOLO_ROWS:
        return 1, max(FEWEST_ROWS, SOLO_ROWS - n_learned)
    n_rows = int(n_learned * max(LEAST_GROWTH, 1 / n_shards))
    n_active = min(n_shards, n_rows // FEWEST_ROWS)
    return n_active, min(MOST_ROWS, n_rows // n_active)


class Rounds:
    """Iterating takes `run` through the sources, and pauses wherever it can be saved.

    `run.position` holds the shards, so a run resumes with the ones that it began with, on any
    number of workers. Each step gives the readers' new remarks.
    """

    def __init__(
        self,
        client: Any,
        run: Run,
        sources: list[str],
        options: Options,
        n_shards: int | None,
        stop: Event,
    ) -> None:
        self._client, self._run, self._options, self._stop = client, run, options, stop
        self._previous: Any = None  # the model a round earlier, for momentum
        self._notes: set[str] = set()
        paths = shareable(sources)
        if run.position is None:
            n_shards = min(len(paths), n_shards or clients.count_threads(client, stop))
            self.shards = [Shard() for _ in range(n_shards)]
        elif "shards" in run.position:
            self.shards = [Shard(**shard) for shard in run.position["shards"]]
            if state := run.position["previous"]:
                self._previous = run.model.clone()
                self._previous._restore(state)
        else:
            raise InputError("the checkpoint was not made on a cluster, so it cannot resume on one")
        deal(paths, self.shards)

    def __iter__(self) -> Iterator[list[str]]:
        finished_before = [k for k, shard in enumerate(self.shards) if shard.is_done]
        yield from self._until_done()
        for k in finished_before:  # they may have gained rows or files since
            self.shards[k].is_done = False
        yield from self._until_done()

    def _until_done(self) -> Iterator[list[str]]:
        while unfinished := [k for k, shard in enumerate(self.shards) if not shard.is_done]:
            run = self._run
            n_active, n_rows = plan(run.model.n_learned, len(unfinished))
            n_rows *= 1 + run.predicted_only // (SOLO_ROWS + run.learned)  # if labels are rare
            unfinished.sort(key=lambda k: self.shards[k].n_rows)
            yield self._play(sorted(unfinished[:n_active]), n_rows)

    def _play(self, active: list[int], n_rows: int) -> list[str]:
        run, is_solo = self._run, len(active) == 1
        start = run.model if is_solo else start_round(run.model, self._previous, len(active))
        schema = Schema.from_dict(run.schema.to_dict())
        lessons: dict[int, Lesson] = {}
        while waiting := [k for k in active if k not in lessons]:
            for k, lesson in zip(waiting, self._teach(start, schema, waiting, n_rows), strict=True):
                if _adopt(lesson.run.schema, schema):
                    lessons[k] = lesson

        if taught := [lessons[k].run.model for k in active if lessons[k].run.learned]:
            self._previous = None if is_solo else run.model
            run.model = taught[0] if is_solo else finish_round(run.model, taught)
        run.schema = schema
        for k in active:
            self.shards[k] = lessons[k].shard
            _add_scores(lessons[k], run)
        run.position = {
            "rows": sum(shard.n_rows for shard in self.shards),
            "skipped": run.skipped.total,
            "sources": {},
            "shards": [dict(vars(shard)) for shard in self.shards],
            "previous": self._previous and self._previous._state(),
        }
        notes = {note for lesson in lessons.values() for note in lesson.notes} - self._notes
        self._notes |= notes
        return sorted(notes)

    def _teach(self, model: Any, schema: Schema, chosen: list[int], n_rows: int) -> list[Lesson]:
        ours = self._run.metrics
        blank = ClassMetrics(ours.positive) if isinstance(ours, ClassMetrics) else ValueMetrics()
        start = pickle.dumps(Run(model, schema, blank))
        futures = [
            self._client.submit(teach, start, self.shards[k], self._options, n_rows, pure=False)
            for k in chosen
        ]
        return clients.gather(futures, self._stop)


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


def _add_scores(lesson: Lesson, run: Run) -> None:
    run.metrics.merge(lesson.run.metrics)  # type: ignore[arg-type]
    run.learned += lesson.run.learned
    run.predicted_only += lesson.run.predicted_only
    run.skipped.add(lesson.problems)
    run.skipped.total += lesson.run.skipped.total - len(lesson.problems)
