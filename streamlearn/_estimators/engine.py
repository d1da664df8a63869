"""Takes rows that compiled code cannot take alone, and keeps the model whole while it grows."""

import contextlib
import copy
import dataclasses
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .._core.rows.encoded import NO_ROWS
from .._core.rows.example import BLOCK
from .._core.rows.loop import Status
from .._encoding.decisions import Decisions
from .._encoding.doubts import Doubts
from .._encoding.features import Feature
from .._encoding.outcomes import Codec, read_weight
from .._encoding.vocabulary import Vocabulary
from .._jit.compiler import IS_COMPILED
from .._locks import new_lock
from .._storage.trees import Tree
from . import advice, saving
from .assembly import Assembly
from .specs import ModelSpec
from .warmup import BandwidthWarmup, Sample

SPARE_NUMBERS = 32  # so that most new features can be added without growing
SHORT_STREAM = 2**14  # rows; on fewer, making a block takes longer than it saves
Row = Mapping[Any, Any]


class Engine:
    """Input is read and checked in full before anything changes. Callers hold `lock`.

    The lock costs as much as an SGD step. So while only the thread that made a model has used it,
    that thread's ordinary rows go without: each is one compiled call, which holds the GIL.

    An exception at any line, such as Ctrl-C, leaves the model that `n_learned` rows give:

    - A row is learned by one compiled call, which cannot be interrupted.
    - Growth is done on a draft of the assembly, which one assignment puts in place. Upkeep
      that concerns only the learner replaces just that, likewise.
    - Growth for a row that then is not learned is taken back.
    - Upkeep after a row stays due until it is done, and `settled` does it.
    - Upkeep that is worked out ahead changes nothing until it is due: see `jobs`.
    """

    def __init__(self, spec: ModelSpec) -> None:
        self._lock = new_lock()
        self.sole_thread = [threading.get_ident()]  # [0] once another has asked for the lock
        # Python reads this sooner than `sole_thread`. An uncompiled call is never atomic.
        self.is_shared = not IS_COMPILED
        self.spec = spec
        warmup = BandwidthWarmup([]) if spec.picks_bandwidth and spec.warms_up else None
        codec = spec.codec().with_names(spec.task.known_classes)
        self.assembly = Assembly(spec, spec.vocabulary(), codec, 1.0, warmup)
        self.running = NO_ROWS  # the rows that those in the loop's queue came from
        self.last_batch = 0, BLOCK  # `n_learned` at its end, and the rows of a compiled call then
        self.warned: list[str] = []
        self.doubts = Doubts()
        self.attachments: dict[str, Any] = {}  # saved with the model: how a run read its input

    @property
    def lock(self) -> "threading.RLock":
        if not self.is_shared and self.sole_thread[0] != threading.get_ident():
            self.sole_thread[0], self.is_shared = 0, True
        return self._lock

    @property
    def n_learned(self) -> int:
        return self.assembly.loop.scaler.n_rows

    @property
    def vocabulary(self) -> Vocabulary:
        return self.assembly.vocabulary

    @property
    def codec(self) -> Codec:
        return self.assembly.codec

    def adopt(self, schema: Tree) -> None:
        """From now on, take records as a reader with this schema does."""
        meanings = dataclasses.replace(self.vocabulary.meanings, decisions=Decisions(schema))
        self.vocabulary.read_by(meanings)
        self.attachments["schema"], self.assembly = schema, self.assembly.rewired()

    def predict(self, x: Row) -> float:
        """The class's index, or the first target's value."""
        if not math.isnan(result := self.assembly.predict_row(x)):
            return result
        assembly = self.settled()
        if assembly.vocabulary.meanings.rewrites:
            x = assembly.made_plain(x)
            if not math.isnan(result := assembly.predict_row(x)):
                return result
        entries, new = assembly.vocabulary.encode_plain(x, assembly.affordable)
        self.make_space(new, len(entries), n_keys=len(x))
        return self.assembly.predict(entries)

    def finish_learning(self, status: int, x: Row, y: Any, w: Any) -> None:
        """Do what `assembly.learn_row` left undone."""
        vocabulary = self.assembly.vocabulary
        if status == Status.NEEDS_LOCK:
            status = self.assembly.learn_row(x, y, w)
        if vocabulary.meanings.rewrites and status in (Status.DECLINED, Status.NEW_NAMES):
            x, y = self.assembly.made_plain(x), vocabulary.records.label(y, self.codec.index)
            status = self.assembly.learn_row(x, y, w)
        if status == Status.NEW_NAMES:
            status = self._learn_new_names(x, y, w)
        if status:
            if status != Status.UPKEEP:
                self._learn(x, y, w)
            self.settle_and_warn()

    def _learn_new_names(self, x: Row, y: Any, w: Any) -> int:
        """The short way, for new features that need no growth. Many rows bring an id."""
        assembly = self.assembly
        names, vocabulary = assembly.unknown.copy(), assembly.vocabulary
        n_features, (most_features, most_numbers) = vocabulary.size, assembly.plain_room
        lacks_room = n_features + len(names) > most_features
        if lacks_room or vocabulary.n_scaled + len(names) > most_numbers:
            return Status.DECLINED
        codes = vocabulary.meanings.codes
        if codes and any(name in codes and type(x[name]) not in (int, str) for name in names):
            return Status.DECLINED
        for name in names:
            if name in vocabulary.categories:
                self.doubts.about_strings(name, [x[name]], vocabulary)
        n_learned, learn = assembly.loop.scaler.n_rows, assembly.learn_row
        try:
            vocabulary.add_plain(names, x)
            status = learn(x, y, w)
            if status and status != Status.UPKEEP:
                self._learn(x, y, w)
                status = Status.UPKEEP
        except BaseException:
            if self.n_learned == n_learned:
                self.forget_features(n_features)
            raise
        return status

    def _learn(self, x: Row, y: Any, w: Any) -> None:
        weight = read_weight(w)
        entries, new = self.settled().vocabulary.encode_plain(x, self.assembly.affordable)
        if weight == 0:
            return
        label, targets, new_names = self.codec.read_one(y)
        coordinates, values = np.array(list(entries), np.uint32), np.array(list(entries.values()))
        sample = Sample(coordinates, values, label, np.array(targets, float), weight)
        self.check_budget(len(new), len(new_names))
        self.make_space(new, len(entries), n_keys=len(x), n_names=len(new_names))
        self.learn_with(list(new), list(new_names), lambda: self._learn_sample(sample))

    def _learn_sample(self, sample: Sample) -> None:
        if warmup := self.assembly.warmup:
            warmup.samples.append(sample)
        while self.assembly.learn(sample) == Status.NO_ROOM:
            with self.growing() as draft:  # so that it can be taken back
                draft.make_room()

    def learn_with(
        self, features: list[Feature], names: list[Any], learn: Callable[[], None]
    ) -> None:
        """Add the features and the classes or targets that a row brings, if it is then learned."""
        before, n_features, n_learned = self.assembly, self.vocabulary.size, self.n_learned
        if names and self.spec.task.classifies:
            self.doubts.about_label(names[0], self.codec.names, self.vocabulary.meanings.decisions)
        try:
            self.add_features(features)
            if names:
                with self.growing() as draft:
                    draft.add_names(names)
            learn()
        except BaseException:
            if self.n_learned == n_learned:
                self.assembly, before.loop.wanted_width = before, 0
                self.forget_features(n_features)
            raise

    # Growth.

    @contextlib.contextmanager
    def growing(self) -> Iterator[Assembly]:
        draft = self.assembly.draft()
        yield draft
        self.assembly = draft

    def check_budget(self, n_features: int, n_names: int) -> None:
        """Refuse this many more features, and classes or targets, if they would not fit."""
        if (assembly := self.assembly).is_within_budget():
            assembly.budget.check(self.vocabulary.size + n_features, assembly.scores_with(n_names))

    def block_for(self, n_to_learn: int) -> int:
        """The rows to queue at once. A model that does not look ahead may be tiny."""
        looks_ahead = any(own.looks_ahead for own in self.assembly.learner.feature_maps())
        return BLOCK if looks_ahead or self.n_learned + n_to_learn >= SHORT_STREAM else 1

    def make_space(
        self,
        new: dict[Feature, int],
        n_entries: int,
        *,
        n_keys: int = 0,
        n_rows: int = 1,
        n_names: int = 0,
    ) -> None:
        """Prepare for `n_rows` at once, with these new features, be they learned or not.

        `n_names` classes or targets are about to be added.
        """
        assembly, vocabulary = self.assembly, self.vocabulary
        self.spec.check_features(vocabulary, list(new))
        self.doubts.about_features(new, vocabulary)
        width = max(n_entries, n_keys)
        if width >= assembly.width or n_rows > len(assembly.loop.block):
            with self.growing() as draft:
                spare = width + 16 if assembly.width else 1  # rows are often all alike
                draft.reserve_rows(
                    assembly.width if width < assembly.width else width + spare, n_rows
                )
        if new or n_names:
            n_coordinates = assembly.coordinates_for(len(new), n_names)
            n_numbers = room_for_numbers = assembly.plain_room[1]
            needed = vocabulary.n_scaled + sum(f.is_scaled for f in new)
            if needed > room_for_numbers or n_coordinates > assembly.n_coordinates:
                # They keep their share of the room, so that one growth serves for both.
                share = needed * n_coordinates // vocabulary.n_coordinates(len(new))
                n_numbers = max(n_numbers, min(share + SPARE_NUMBERS, n_coordinates // 2 - 1))
            if (n_coordinates, n_numbers) != (assembly.n_coordinates, room_for_numbers):
                with self.growing() as draft:
                    draft.reserve_features(n_coordinates, n_numbers)
        self.assembly.introduce(new)

    def add_features(self, features: list[Feature]) -> None:
        """Put features in the vocabulary. `make_space` must have been given them, in this order."""
        self.vocabulary.add(features)
        if self.vocabulary.is_hashing:
            self.assembly.loop.reader.skips_unknown = False

    def make_room(self) -> None:
        if self.assembly.is_fold_due():
            with self.growing() as draft:
                draft.make_room()
        else:
            self.assembly.make_room()

    def forget_features(self, n_kept: int) -> None:
        """Take back the newest features, which no learned row has had."""
        self.assembly.loop.reader.forget_names()
        self.vocabulary.truncate(n_kept)

    def settled(self) -> Assembly:
        """The assembly, once it has done all the upkeep that the rows so far have made due."""
        while True:
            assembly = self.assembly
            if assembly.is_upkeep_due():
                self.make_room()
            elif assembly.loop.n_queued:
                assembly.loop.run(assembly.learner, self.running, 0)
            elif assembly.warmup and assembly.warmup.is_due(assembly.n_learned):
                with self.growing() as draft:
                    draft.pick_bandwidth()
            else:
                return assembly

    def settle_and_warn(self) -> None:
        """What follows learning. It is also the time for a slice of the upkeep that is near."""
        assembly = self.settled()
        assembly.work_ahead()
        advice.give(assembly, self.warned)

    # Saving.

    def to_tree(self) -> Tree:
        """A copy of everything that was learned. Equal histories give equal trees."""
        with self.lock:
            notes = {"warned": list(self.warned), "attachments": copy.deepcopy(self.attachments)}
            return saving.to_tree(self.settled()) | notes

    def restore(self, tree: Tree) -> None:
        self.assembly = saving.from_tree(self.spec, tree)
        self.warned, self.attachments = (
            list(tree["warned"]),
            copy.deepcopy(dict(tree["attachments"])),
        )
        if schema := self.attachments.get("schema"):
            self.adopt(schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.spec,), self.to_tree()

    __setstate__ = restore
