"""Takes a linear model through a block's dense rows, by the `dense_step`."""

from typing import TYPE_CHECKING

from ..._jit import simd
from ..._jit.compiler import compiled, inlined
from ..._jit.struct import Struct
from ..learners import dense_step
from ..learners.learner import Learner, SgdLearner
from ..losses import squared
from ..maps.feature_map import Identity
from ..prediction import LAST, MEAN, SERVED
from ..spaces.weights import Weights
from .encoded import EncodedRows
from .example import BLOCK, LARGEST_RESULT

if TYPE_CHECKING:
    from .loop import RowLoop


class Sweep(Struct):
    """That of any other learner, which leaves every row to the loop."""

    @inlined
    def take(self, loop: "RowLoop", learner: Learner, rows: EncodedRows) -> int:
        """Predict and learn some rows from the front of the loop's queue, and return how many."""
        return 0


class LinearSweep(Sweep):
    """Which rows it takes depends on them and on the model, and never on how they are batched."""

    @compiled
    def take(self, loop: "RowLoop", learner: SgdLearner, rows: EncodedRows) -> int:  # type: ignore[override]
        history, loss = loop.history, learner.sgd.loss
        before_point = max(history.next_row - history.n_rows - 1, 0)
        n_rows = min(loop.n_queued, before_point) * dense_step.suits(learner)
        block, n_taken = loop.block[loop.next_slot :], 0
        while n_taken < n_rows:
            example, position = simd.item(block, n_taken), rows.position + n_taken
            if not (example.x.is_dense | example.x.is_strided) & (example.weight == 1):
                break
            rows.prefetch(position + BLOCK)
            scores, losses = dense_step.predict_and_learn(learner, example)
            learner.sgd.ledger.served += simd.lane(losses, SERVED)
            if not loss.classifies:
                scores = example.target_offset[0] + example.target_unit[0] * scores
                scores = simd.maximum(simd.minimum(scores, LARGEST_RESULT), -LARGEST_RESULT)
                losses, _ = squared.of_score(scores, example.raw_target[0], 0.0)
            loop.served_loss.record(
                1.0, simd.lane(losses, SERVED), simd.lane(losses, LAST), simd.lane(losses, MEAN)
            )
            if len(rows.results):
                rows.results[position - rows.first_result, 0] = simd.lane(scores, SERVED)
            n_taken += 1
        history.n_rows += n_taken
        return n_taken


_NONE, _LINEAR = Sweep(), LinearSweep()


def sweep_for(learner: Learner) -> Sweep:
    is_plain = type(learner) is SgdLearner and type(learner.space) is Weights
    return _LINEAR if is_plain and isinstance(learner.leader().feature_map, Identity) else _NONE
