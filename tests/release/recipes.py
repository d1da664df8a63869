"""How a model is taught, and what is then observed of it."""

import copy
import dataclasses
from typing import Any

import numpy as np

import streamlearn as sl

from . import streams

FLOAT64, FLOAT32 = 1e-7, 1e-4  # tolerances for rounding, which differs between processors
REPORTED = (
    *("n_learned", "classes", "targets", "risk", "bias", "weights", "bandwidth"),
    *("coverage", "recent_coverage", "counts", "error"),
    *("classes_", "bias_", "weights_", "bandwidth_", "norm_", "objective_", "lower_bound_"),
    *("n_iter_", "step_"),
)


@dataclasses.dataclass
class Recipe:
    """A new model and its stream. With several `parts`, each learns n rows and they are merged."""

    model: Any
    outcome: str
    n: int = 300
    shape: str = "messy"
    is_weighted: bool = False
    as_array: bool = False
    parts: int = 1

    @property
    def tolerance(self):
        """Streaming kernel models compute in float32."""
        name = type(self.model).__name__
        return FLOAT32 if "Kernel" in name or "Auto" in name else FLOAT64

    def taught(self):
        models = [copy.deepcopy(self.model) for _ in range(self.parts)]
        for seed, model in enumerate(models):
            self.teach(model, self.n + 20 * seed, seed)
        return sl.merge(models) if self.parts > 1 else models[0]

    def teach(self, model, n, seed):
        rows, outcomes = streams.stream(n, self.outcome, self.shape, seed)
        weights = streams.weights(n) if self.is_weighted else [1.0] * n
        if hasattr(model, "fit"):
            model.fit(rows, outcomes)
        elif isinstance(model, sl.LateLabels):
            _teach_late(model, rows, outcomes)
        elif self.as_array:
            model.learn_many(np.array([list(x.values()) for x in rows]), outcomes, weights)
        else:
            for x, y, w in zip(rows, outcomes, weights, strict=True):
                model.learn_one(x, y, w)

    def observe(self, model):
        """A few predictions, and all that the model reports about itself."""
        rows, _ = streams.stream(3, self.outcome, self.shape, seed=99)
        return _observe(
            model, [dict(enumerate(x.values())) for x in rows] if self.as_array else rows
        )


def _teach_late(late, rows, outcomes):
    """Two labels in three come five rows late. Ids start again at each call, as if in a ring."""
    for i, x in enumerate(rows):
        if i % 3:
            late.label_one((i - 5) % len(rows), outcomes[i - 5])
        late.predict_one(i, x, w=1 + i % 2)


def _observe(model, rows):
    facts = {name: getattr(model, name) for name in REPORTED if hasattr(model, name)}
    facts["class"] = type(model).__name__
    if isinstance(model, sl.LateLabels):
        return facts | {"model": _observe(model.model, rows)}
    facts["predictions"] = _predictions(model, rows)
    if hasattr(model, "explain_one"):
        facts["explanation"] = model.explain_one(rows[0])
    if hasattr(model, "members"):
        facts["members"] = [[m.bandwidth, m.weight, m.risk.online_risk] for m in model.members]
    if hasattr(model, "expansion"):
        facts["expansion"] = [len(model.expansion), np.linalg.norm(model.expansion.alpha)]
    if hasattr(model, "directions"):
        facts["directions"] = [direction.share for direction in model.directions()]
    return facts


def _predictions(model, rows):
    if hasattr(model, "fit"):
        return getattr(model, "predict_proba", model.predict)(rows)
    names = ("predict_interval_one", "predict_proba_one", "predict_one")
    predict = next(getattr(model, name) for name in names if hasattr(model, name))
    return [predict(x) for x in rows]
