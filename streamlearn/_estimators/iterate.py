"""One of a run's two predictors, on its own."""

import copy
from typing import Any

from .. import _checks

LAST_SHARES = {"last": 1.0, "average": 0.0}
_OFFERED = (
    *("predict_one", "predict_many", "predict_proba_one", "predict_proba_many"),
    *("explain_one", "debug_one", "weights", "bias", "expansion"),
    *("classes", "targets", "n_learned"),
)


class Iterate:
    """A frozen copy of a model that predicts with only its last iterate, or only the average.

    A model's `iterate` method returns one. It cannot learn. It has whichever of these the model
    has: `predict_one`, `predict_many`, `predict_proba_one`, `predict_proba_many`, `explain_one`,
    `debug_one`, `weights`, `bias`, `expansion`, `classes`, `targets` and `n_learned`.

    Attributes:
        progressive_loss: The mean test-then-train loss that the model would have had if this
            predictor had made all its predictions.
    """

    def __init__(self, model: Any, which: str) -> None:
        _checks.one_of("which", which, LAST_SHARES)
        self._which, self._model = which, copy.deepcopy(model)
        learners = [own.learner for own in self._model._engine.assembly.learner.predictors()]
        if which == "average" and not learners[0].sgd.average.is_kept:
            raise ValueError("with average='last' no average is kept; any other value keeps both")
        for learner in learners:
            learner.mix.share = LAST_SHARES[which]
        self.progressive_loss: float = getattr(self._model.risk, f"{which}_loss")

    def __getattr__(self, name: str) -> Any:
        if name not in _OFFERED:
            raise AttributeError(f"an iterate is frozen, and only predicts: it has no {name}")
        return getattr(self._model, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in _OFFERED if name in dir(self._model))]

    def __repr__(self) -> str:
        kind, loss = type(self._model).__name__, self.progressive_loss
        return f"<{kind}'s {self._which} iterate at row {self.n_learned:,}, with loss {loss:.4g}>"
