"""The compiled loops: row → scaler → head → report. Each public call makes one call here."""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from . import cpython
from .batch import Batch
from .compiler import compiled, inlined
from .dict_reader import DictReader
from .example import BLOCK, LARGEST, Example, Vector
from .ledger import Progress
from .losses import Loss
from .points import Points
from .scaler import Scaler
from .struct import F64, Struct


class Status(IntEnum):
    DONE = 0
    DECLINED = 1  # the reader leaves this row to Python
    NO_ROOM = 2  # for the row, which has not been learned
    FULL = 3  # now that the row has been learned
    UNKNOWN = 4  # the row is valid, and the reader has listed the names with new features
    QUEUED = 5  # a block is scaled, and the caller is to look ahead at it


class Pipeline(Struct):
    """The one-row methods take `LOADED` for a row that Python has already put in `_row`."""

    scaler: Scaler
    loss: Loss
    progress: Progress
    n_targets: int

    _reader: DictReader
    _row: Vector
    _block: list[Example]
    _next: int  # the example in `_block` that a batch goes on with
    _lane: int  # the one that it was last busy with
    _result: F64
    _probabilities: F64
    _is_evaluated: bool  # `_row` was the last thing predicted, and learning can reuse that work

    def rebuild(self) -> None:
        self._reader = DictReader()
        self._row = Vector()
        self.reserve(0, 1)

    def reserve(self, width: int, n_scores: int) -> None:
        """Make space for rows of `width` entries."""
        self._row.reserve(width)
        self._block = [Example(0, width, self.n_targets)]
        self.reserve_results(n_scores)

    def reserve_block(self) -> None:
        """Only `run` needs more than one example."""
        if len(self._block) < BLOCK:
            width = len(self._row.values)
            self._block = [Example(lane, width, self.n_targets) for lane in range(BLOCK)]

    def add_target(self) -> None:
        """Call `reserve` after it."""
        self.n_targets += 1
        self.scaler.targets.resize(self.n_targets, self.n_targets)

    def reserve_results(self, n_scores: int) -> None:
        self._result = np.zeros(n_scores)
        self._probabilities = np.zeros(max(2, n_scores))
        self._is_evaluated = False

    @compiled
    def predict_one(self, head: Any, x: Any) -> float:
        """The class's index or the first target's value, or NaN if the row is declined."""
        reader, example = self._reader, self._block[0]
        self._is_evaluated = False
        row = cpython.address_of(x)
        if row != reader.loaded:
            n_unknown = reader.read(row, self._row, False)
            skips_unknown = reader.skips_unknown and not self.scaler.expects_novelty()
            if n_unknown < 0 or (n_unknown > 0 and not skips_unknown):
                return math.nan
        self.evaluate_row(head, example)
        self._is_evaluated = True
        result = self._result
        self.write_result(head.output()._served, example, result)
        if not self.loss.classifies:
            return result[0]
        if len(result) == 1:
            return 1.0 if result[0] > 0 else 0.0
        best = 0
        for k in range(len(result)):
            best = k if result[k] > result[best] else best
        return best

    @compiled
    def find_probabilities(self) -> None:
        """For the row just predicted."""
        self.loss.probabilities(self._result, self._probabilities)

    @compiled
    def learn_one(self, head: Any, x: Any, y: Any, w: Any) -> int:
        reader, example = self._reader, self._block[0]
        was_evaluated = self._is_evaluated
        self._is_evaluated = False
        row = cpython.address_of(x)
        if row != reader.loaded:
            if not self.read_outcome(cpython.address_of(y), cpython.address_of(w), example):
                return Status.DECLINED.value
            n_unknown = reader.read(row, self._row, True)
            if n_unknown:
                return Status.DECLINED.value if n_unknown < 0 else Status.UNKNOWN.value
        if row == reader.loaded or reader.has_changed or not was_evaluated:
            self.evaluate_row(head, example)
        if not head.has_room(example):
            return Status.NO_ROOM.value
        self.observe(example)
        self.learn(head, example)
        return Status.DONE.value if head.has_room(example) else Status.FULL.value

    @compiled
    def run(self, head: Any, batch: Batch) -> int:
        """Predict and learn the batch's rows in order. Unless DONE, act on it and call again."""
        self._is_evaluated = False
        while batch.position < batch.stop:
            if batch.n_queued == 0:
                self.enqueue(batch)
                if batch.is_shared:
                    return Status.QUEUED.value
                head.look_ahead(self._block[: batch.n_queued])
            batch.prefetch(batch.position + BLOCK)
            self._lane = self._next
            example = self._block[self._lane]
            if example.weight > 0 and not head.has_room(example):
                return Status.NO_ROOM.value
            head.evaluate(example)
            if len(batch.results):
                result = batch.results[batch.position - batch.first_result]
                self.write_result(head.output()._served, example, result)
            if example.weight > 0:
                self.learn(head, example)
            batch.position += 1
            batch.n_queued -= 1
            self._next += 1
            if example.weight > 0 and not head.has_room(example):
                return Status.FULL.value
        return Status.DONE.value

    @compiled
    def load_queries(self, points: Points, batch: Batch) -> int:
        return points.load_queries(self._block[: batch.n_queued])

    @compiled
    def enqueue(self, batch: Batch) -> None:
        """Scale the next rows. The scaler does not depend on the head, so it may run ahead."""
        self._next = 0
        batch.n_queued = min(BLOCK, batch.stop - batch.position)
        for lane in range(batch.n_queued):
            i, example = batch.position + lane, self._block[lane]
            if batch.is_plain and not self.scaler.standardize:
                self.scaler.copy_dense(batch.table[i], example.x)
                self.scaler.note_target_units(example)
            else:
                batch.read(i, self._row)
                self.prepare(example)
            example.weight = batch.learns * (batch.weights[i] if len(batch.weights) else 1.0)
            if example.weight > 0:
                example.label = batch.labels[i] if self.loss.classifies else 0
                for k in range(self.n_targets):
                    example.raw_target[k] = batch.targets[i, k]
                self.observe(example)

    @inlined
    def read_outcome(self, y: int, w: int, example: Example) -> bool:
        example.weight = self._reader.number(w)
        if not 0 < example.weight <= LARGEST:
            return False
        if self.loss.classifies:
            example.label = self._reader.label(y)
            return example.label >= 0
        example.raw_target[0] = self._reader.number(y)
        return abs(example.raw_target[0]) <= self._reader.largest

    @compiled
    def evaluate_row(self, head: Any, example: Example) -> None:
        self.prepare(example)
        head.evaluate(example)

    @inlined
    def prepare(self, example: Example) -> None:
        self.scaler.scale(self._row, example)
        self.scaler.note_target_units(example)

    @inlined
    def observe(self, example: Example) -> None:
        self.scaler.observe(self._row)
        self.scaler.scale_and_observe_target(example)

    @inlined
    def write_result(self, served: F64, example: Example, result: F64) -> None:
        for k in range(len(served)):
            if self.loss.classifies:
                result[k] = served[k]
            else:
                value = example.target_offset[k] + example.target_unit[k] * served[k]
                result[k] = max(-1e308, min(1e308, value))

    @inlined
    def learn(self, head: Any, example: Example) -> None:
        head.learn(example)
        output = head.output()
        loss = output._served_loss
        if not self.loss.classifies:
            self.write_result(output._served, example, self._result)
            loss = 0.0
            for k in range(self.n_targets):
                loss += self.loss.of_residual(self._result[k] - example.raw_target[k])[0]
        self.progress.record(example.weight, loss)
