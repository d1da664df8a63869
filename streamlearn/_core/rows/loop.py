"""The compiled loops: row → scaler → learner → served loss."""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from ..._jit import cpython, simd
from ..._jit.arrays import F64, zero_vectors
from ..._jit.compiler import compiled, inlined
from ..history import History
from ..learners.learner import Learner
from ..ledger import ServedLoss
from ..losses import Loss
from ..losses.definition import HIGHEST_SCORE
from ..state import State, saved, scratch
from .dict_reader import DictReader
from .encoded import NO_ROWS, EncodedRows
from .example import BLOCK, LARGEST, LARGEST_RESULT, Example, Vector
from .label_order import LabelOrder
from .scaler import Scaler
from .sweep import Sweep, sweep_for

NEVER = 2**62


class Status(IntEnum):
    DONE = 0
    DECLINED = 1  # the row is left to Python
    NO_ROOM = 2  # for the row, which has not been learned
    UPKEEP = 3  # is due, now that the row has been learned
    NEW_NAMES = 4  # the row is valid, and the reader has listed those that Python must add
    NEEDS_LOCK = 5  # nothing has been done


class RowLoop(State, saved_as="row_loop"):
    """The one-row methods take `LOADED` for a row that Python has already put in `block[0]`.

    Their `sole_thread` is as `DictReader.admits` takes it.

    Whatever it leaves for Python to do is also written in its fields, and it declines dicts until
    that is done. So an exception on the way back from a call loses nothing.
    """

    scaler: Scaler = saved()
    label_order: LabelOrder = saved()
    loss: Loss = saved()
    served_loss: ServedLoss = saved()
    history: History = saved()

    reader: DictReader = scratch()
    block: list[Example] = scratch()
    sweep: Sweep = scratch()  # see `prepare_for`
    no_rows: EncodedRows = scratch()
    keeps_rows: bool = scratch()  # as they were before scaling
    result: F64 = scratch()  # the served scores, or predictions in the user's units
    slopes: F64 = scratch()
    probabilities: F64 = scratch()
    is_evaluated: bool = scratch()  # `block[0]` was predicted last, so learning can reuse that

    wanted_width: int = scratch()  # unless 0, there is no room to learn a row this wide
    pause_at: int = scratch(NEVER)  # the number of rows after which Python takes over
    n_queued: int = scratch()  # rows that the scaler has seen, and the learner not yet
    next_slot: int = scratch()  # where they start in `block`

    def rebuild(self) -> None:
        self.reader, self.no_rows = DictReader(), NO_ROWS
        self.reserve_rows(0, 1)
        self.reserve_results(1)

    @property
    def n_targets(self) -> int:
        return len(self.scaler.targets.table)

    def prepare_for(self, learner: Learner) -> None:
        self.sweep = sweep_for(learner)
        self.keeps_rows = any(own.reads_unscaled_rows for own in learner.feature_maps())

    def reserve_rows(self, width: int, n_rows: int) -> None:
        """Make space for this many rows of `width` entries: 1 or `BLOCK`."""
        self.block = [Example(width, self.n_targets, slot) for slot in range(n_rows)]
        self.scaler.reserve_rows(width)

    def reserve_results(self, n_scores: int) -> None:
        self.result, self.slopes = zero_vectors(2, n_scores)
        self.probabilities = np.zeros(max(2, n_scores))

    def resize_outcomes(self, n_scores: int) -> None:
        """Take in new classes or targets, up to this many scores."""
        self.reserve_results(n_scores)
        self.label_order.resize(n_scores)
        if not self.loss.classifies:
            self.scaler.resize_targets(n_scores)
            self.reserve_rows(len(self.block[0].row.values), len(self.block))

    @compiled
    def predict_one(self, learner: Learner, sole_thread: Any, x: Any) -> float:
        """The class's index or the first target's value, or NaN if the row is declined."""
        reader, example = self.reader, self.block[0]
        if not reader.admits(cpython.address_of(sole_thread)):
            return math.nan
        self.is_evaluated = False
        row = cpython.address_of(x)
        if row != reader.loaded:
            n_unknown = reader.read(row, example.row) if self.takes_dicts() else -1
            skips_unknown = reader.skips_unknown and not self.scaler.expects_novelty()
            if n_unknown < 0 or (n_unknown > 0 and not skips_unknown):
                return math.nan
        self.evaluate_row(learner, example)
        self.is_evaluated = True
        result = self.result
        self.write_result(learner.served().scores, example, result)
        if not self.loss.classifies:
            return result[0]
        if len(result) == 1:
            return 1.0 if result[0] > 0 else 0.0
        best = 0
        for k in range(len(result)):
            best = k if result[k] > result[best] else best
        return float(best)

    @compiled
    def find_probabilities(self) -> None:
        """For the row just predicted."""
        self.loss.probabilities(self.result, self.probabilities)

    @compiled
    def learn_one(self, learner: Learner, sole_thread: Any, x: Any, y: Any, w: Any) -> int:
        reader, example = self.reader, self.block[0]
        if not reader.admits(cpython.address_of(sole_thread)):
            return Status.NEEDS_LOCK.value
        is_evaluated = self.is_evaluated
        self.is_evaluated = False
        row = cpython.address_of(x)
        if row != reader.loaded:
            is_read = self.takes_dicts() and self.read_outcome(y, w, example)
            n_unknown = self.read_to_learn(learner, row, example.row) if is_read else -1
            if n_unknown and not reader.is_locked:
                return Status.NEEDS_LOCK.value
            if n_unknown:
                return Status.DECLINED.value if n_unknown < 0 else Status.NEW_NAMES.value
        if row == reader.loaded or reader.has_changed or not is_evaluated:
            self.evaluate_row(learner, example)
        if row != reader.loaded and not learner.has_room(example.x.size):
            return Status.DECLINED.value if reader.is_locked else Status.NEEDS_LOCK.value
        if self.lacks_room(learner, example):
            return Status.NO_ROOM.value
        if self.loss.classifies:
            self.observe_label(example)
        self.observe(example)
        self.scaler.finish()
        if not self.sweep_through(learner, 0, 1, self.no_rows):
            self.learn(learner, example)
        is_due = self.needs_upkeep(learner, example) or self.scaler.n_rows >= self.pause_at
        is_due |= self.scaler.n_rows == self.label_order.sorted_at  # for a warning
        is_due |= learner.has_work_ahead()
        return Status.UPKEEP.value if is_due else Status.DONE.value

    @compiled
    def run(self, learner: Learner, rows: EncodedRows, stop: int) -> int:
        """Predict and learn the queued rows, and then the others before `stop`, in order.

        Unless it returns DONE, act on the status and call it again.
        """
        self.is_evaluated = False
        status = self.run_blocks(learner, rows, stop)
        self.scaler.finish()
        return status

    @inlined
    def run_blocks(self, learner: Learner, rows: EncodedRows, stop: int) -> int:
        """`run`, but the scaler may be left unfinished."""
        while self.n_queued or rows.position < stop:
            if self.n_queued == 0:
                self.enqueue(rows, min(len(self.block), stop - rows.position))
                learner.look_ahead(self.block[: self.n_queued])
            self.dequeue(rows, self.sweep_through(learner, self.next_slot, self.n_queued, rows))
            if self.n_queued == 0:
                continue
            rows.prefetch(rows.position + BLOCK)
            example = self.block[self.next_slot]
            if example.weight > 0 and self.lacks_room(learner, example):
                return Status.NO_ROOM.value
            learner.evaluate(example)
            if len(rows.results):
                result = rows.results[rows.position - rows.first_result]
                self.write_result(learner.served().scores, example, result)
            if example.weight > 0:
                self.learn(learner, example)
            self.dequeue(rows, 1)
            if example.weight > 0 and self.needs_upkeep(learner, example):
                return Status.UPKEEP.value
        return Status.DONE.value

    @inlined
    def sweep_through(self, learner: Learner, first: int, n_rows: int, rows: EncodedRows) -> int:
        """Offer the sweep these slots, short of a row that makes a point of the history."""
        end = first + max(0, min(n_rows, self.history.next_row - self.history.n_rows - 1))
        n_taken = self.sweep.take(learner, self.block[first:end], self.served_loss, rows)
        self.history.n_rows += n_taken
        return n_taken

    @inlined
    def dequeue(self, rows: EncodedRows, n_rows: int) -> None:
        rows.position += n_rows
        self.n_queued -= n_rows
        self.next_slot += n_rows

    @compiled
    def enqueue(self, rows: EncodedRows, n_rows: int) -> None:
        """Scale the next rows. The scaler does not depend on the learner, so it may run ahead."""
        self.next_slot, self.n_queued = 0, n_rows
        self.read_outcomes(rows, self.block[:n_rows])  # apart, so that the scaler need not wait
        slot = 0
        while slot < n_rows:
            was_in_packs = self.scale(rows, rows.position + slot, simd.item(self.block, slot))
            slot += 1
            if was_in_packs and self.loss.classifies:
                table = rows.table[rows.position + slot :]
                slot += self.scaler.go_on_in_packs(table, self.block[slot:n_rows])

    @inlined
    def read_outcomes(self, rows: EncodedRows, block: list[Example]) -> None:
        weights, labels = rows.weights[rows.position :], rows.labels[rows.position :]
        for slot in range(len(block)):
            weight = simd.item(weights, slot) if len(weights) else 1.0
            simd.item(block, slot).weight = rows.learns * weight
        if self.loss.classifies:
            for slot in range(len(block)):
                example = simd.item(block, slot)
                if example.weight > 0:
                    example.label = simd.item(labels, slot)
                    self.observe_label(example)
            return
        for slot in range(len(block)):
            example = simd.item(block, slot)
            for k in range(len(example.raw_target) * (example.weight > 0)):
                example.raw_target[k] = rows.targets[np.uint64(rows.position + slot), k]

    @inlined
    def scale(self, rows: EncodedRows, i: int, example: Example) -> bool:
        """And observe. Returns whether that was all done in packs."""
        in_packs = rows.is_plain and self.scaler.scale_in_packs(rows.table[np.uint64(i)], example)
        needs_row = not in_packs or self.keeps_rows or self.scaler.reads_row()
        if needs_row:
            rows.read(i, example.row)
        if not in_packs:
            self.scaler.scale(example.row, example)
        self.scaler.note_target_units(example)
        if example.weight > 0:
            self.observe(example)
        return not needs_row

    @inlined
    def takes_dicts(self) -> bool:
        is_due = self.wanted_width or self.n_queued or self.scaler.n_rows >= self.pause_at
        return self.reader.is_open and not is_due

    @inlined
    def read_to_learn(self, learner: Learner, mapping: int, row: Vector) -> int:
        """`DictReader.read`, after adding any new numbers if the row is then sure to be learned."""
        n_unknown = self.reader.read(mapping, row)
        most_entries = 2 * (row.size + n_unknown) + 1  # a number may bring its presence
        if n_unknown > 0 and learner.has_room(most_entries) and self.reader.add_numbers():
            return self.reader.read(mapping, row)
        return n_unknown

    @inlined
    def needs_upkeep(self, learner: Learner, example: Example) -> bool:
        """After learning this example. A full history has no room for a row of any width."""
        if self.history.size == len(self.history.points):
            self.wanted_width = example.x.size
            return True
        return self.lacks_room(learner, example)

    @inlined
    def lacks_room(self, learner: Learner, example: Example) -> bool:
        if learner.has_room(example.x.size):
            return False
        self.wanted_width = example.x.size
        return True

    @inlined
    def read_outcome(self, y: Any, w: Any, example: Example) -> bool:
        example.weight = self.reader.number(cpython.address_of(w))
        if not 0 < example.weight <= LARGEST:
            return False
        if self.loss.classifies:
            example.label = self.reader.label(cpython.address_of(y))
            return example.label >= 0
        example.raw_target[0] = target = self.reader.number(cpython.address_of(y))
        if self.loss.has_log_link:
            return 0 <= target <= LARGEST
        return abs(target) <= self.reader.largest

    @compiled
    def evaluate_row(self, learner: Learner, example: Example) -> None:
        self.scaler.scale(example.row, example)
        self.scaler.note_target_units(example)
        learner.evaluate(example)

    @inlined
    def observe_label(self, example: Example) -> None:
        if self.scaler.standardize or not self.label_order.is_decided:
            self.label_order.observe(example.label)
        if self.scaler.standardize:
            self.label_order.weigh(example)
            example.outcome = self.label_order.standard_score(example.label)

    @inlined
    def observe(self, example: Example) -> None:
        """Give the scaler an example that it has scaled, and whose label has been observed."""
        if self.loss.classifies:
            example.step_damping *= example.run_damping
        else:
            example.outcome = self.scaler.scale_and_observe_targets(example.row, example)
        self.scaler.observe(example.row, example.outcome, example)

    @inlined
    def write_result(self, served: F64, example: Example, result: F64) -> None:
        self.write_in_user_units(served, example, result)
        for k in range(len(served) * self.loss.has_log_link):
            result[k] = math.exp(max(-HIGHEST_SCORE, min(result[k], HIGHEST_SCORE)))

    @inlined
    def write_in_user_units(self, served: F64, example: Example, result: F64) -> None:
        for k in range(len(served)):
            if self.loss.classifies:
                result[k] = served[k]
            else:
                value = example.target_offset[k] + example.target_unit[k] * served[k]
                result[k] = max(-LARGEST_RESULT, min(LARGEST_RESULT, value))

    @inlined
    def learn(self, learner: Learner, example: Example) -> None:
        served, first = learner.served(), learner.first()
        learner.learn(example)
        first.sgd.ledger.served += example.weight * served.loss
        if self.loss.classifies and len(served.scores) == 1:
            losses = served.loss, served.last_loss, served.mean_loss
        else:
            loss = served.loss if self.loss.classifies else self.loss_of(served.scores, example)
            losses = loss, self.loss_of(served.last, example), self.loss_of(served.mean, example)
        self.served_loss.record(example.weight, *losses)
        self.history.observe(first, self.served_loss)

    @inlined
    def loss_of(self, scores: F64, example: Example) -> float:
        """In the user's units."""
        if not self.loss.classifies:
            self.write_in_user_units(scores, example, self.result)
            scores = self.result
        return self.loss.evaluate(example.label, example.raw_target, scores, self.slopes)
