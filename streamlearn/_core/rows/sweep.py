"""Takes a linear model through a block's dense rows, by the `dense_step`."""

from ..._jit import simd
from ..._jit.compiler import compiled, inlined
from ..._jit.struct import Struct
from .. import drift
from ..learners import dense_step
from ..learners.learner import Learner, SgdLearner
from ..ledger import ServedLoss
from ..losses import squared
from ..maps.feature_map import Identity
from ..prediction import LAST, MEAN, SERVED
from ..spaces.weights import Weights
from .encoded import EncodedRows
from .example import BLOCK, LARGEST_RESULT, Example

LEAST_DEINTERLEAVED = 8  # rows; fewer do not repay rearranging the weights, there and back


class Sweep(Struct):
    """A faster way through some of a block's rows. This default takes none of them."""

    @inlined
    def take(
        self, learner: Learner, block: list[Example], served: ServedLoss, rows: EncodedRows
    ) -> int:
        """Predict and learn some of the block's first examples, and return how many.

        They come from `rows`, from its position on, and any results go there.
        """
        return 0


class LinearSweep(Sweep):
    """Dicts and batches share this code, and which rows it takes depends on neither."""

    @compiled
    def take(  # type: ignore[override]
        self, learner: SgdLearner, block: list[Example], served: ServedLoss, rows: EncodedRows
    ) -> int:
        if not dense_step.suits(learner):
            return 0
        theta: Weights = learner.space  # type: ignore[assignment]
        sgd, second_test, n_taken = learner.sgd, dense_step.second_test(learner), 0
        tests = drift.side_by_side(sgd.drift, second_test)
        while n_taken < len(block):
            example, position = simd.item(block, n_taken), rows.position + n_taken
            if not dense_step.admits(learner, example, tests):
                break
            if n_taken == 0 and _repays_deinterleaving(block):
                theta.set_deinterleaved(True)
            rows.prefetch(position + BLOCK)
            scores, losses, tests = dense_step.predict_and_learn(learner, example, tests)
            sgd.ledger.served += simd.lane(losses, SERVED)
            if not sgd.loss.classifies:
                scores = example.target_offset[0] + example.target_unit[0] * scores
                scores = simd.maximum(simd.minimum(scores, LARGEST_RESULT), -LARGEST_RESULT)
                losses, _ = squared.of_score(scores, example.raw_target[0], 0.0)
            served.record(
                1.0, simd.lane(losses, SERVED), simd.lane(losses, LAST), simd.lane(losses, MEAN)
            )
            if len(rows.results):
                rows.results[position - rows.first_result, 0] = simd.lane(scores, SERVED)
            n_taken += 1
        if theta.is_deinterleaved:
            theta.set_deinterleaved(False)
        sgd.drift.take(tests, 0)
        second_test.take(tests, 1)
        return n_taken


@inlined
def _repays_deinterleaving(block: list[Example]) -> bool:
    """Whether it begins with enough strided rows that have the weight which the step admits."""
    if len(block) < LEAST_DEINTERLEAVED:
        return False
    are_plain = True
    for slot in range(LEAST_DEINTERLEAVED):
        example = simd.item(block, slot)
        are_plain &= example.x.is_strided & (example.weight == 1)
    return are_plain


_NONE, _LINEAR = Sweep(), LinearSweep()


def sweep_for(learner: Learner) -> Sweep:
    is_plain = type(learner) is SgdLearner and type(learner.space) is Weights
    return _LINEAR if is_plain and isinstance(learner.leader().feature_map, Identity) else _NONE
