"""The table of losses, and the struct through which compiled code calls the one that a model has.

The choice is made at run time, so that one compilation serves them all.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Self

from ..._jit import simd
from ..._jit.arrays import F64, F64x2
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import Pack
from ..rows.example import Example
from ..state import Sizes, State, derived, require, setting
from . import absolute, hinge, logistic, poisson, quantile, squared
from .definition import Definition

TABLE = (
    logistic.LOSS,
    hinge.LOSS,
    squared.LOSS,
    absolute.LOSS,
    quantile.LOSS,
    poisson.LOSS,
)

DEFINITIONS = {loss.name: loss for loss in TABLE}


def names(*, classifies: bool) -> list[str]:
    """The losses for classes, or those for quantities."""
    return [loss.name for loss in TABLE if (loss.classifies if classifies else loss.regresses)]


def _switch(label: str, functions: Sequence[Callable[..., Any] | None]) -> Callable[..., Any]:
    """A compiled function of (i, *args) that calls the i-th of these, which must not be `None`."""
    (index, function), *others = [(i, f) for i, f in enumerate(functions) if f]
    rest = others and _switch(label, [f if i > index else None for i, f in enumerate(functions)])

    def either(i: int, *args: Any) -> Any:
        return function(*args) if i == index else rest(i, *args)  # type: ignore[operator]

    def last(i: int, *args: Any) -> Any:
        return function(*args)

    chosen = either if others else last
    chosen.__qualname__ = f"{label}_from_{index}"  # names its machine code
    return inlined(chosen)


def _on_packs(loss: Definition) -> Callable[..., Any]:
    """Its `of_pack`, or else one that takes four lanes in turn."""
    of_score = loss.of_score

    def by_lane(scores: Pack, target: float, parameter: float) -> tuple[Pack, Pack]:
        a = of_score(simd.lane(scores, 0), target, parameter)
        b = of_score(simd.lane(scores, 1), target, parameter)
        c = of_score(simd.lane(scores, 2), target, parameter)
        d = of_score(simd.lane(scores, 3), target, parameter)
        return simd.of_four(a[0], b[0], c[0], d[0]), simd.of_four(a[1], b[1], c[1], d[1])

    by_lane.__qualname__ = f"{loss.name}_by_lane"
    return loss.of_pack or inlined(by_lane)


_FOR_CLASSES = [loss.classifies for loss in TABLE]
_of_score = _switch("of_score", [loss.of_score for loss in TABLE])
_of_pack = _switch("of_pack", [_on_packs(loss) for loss in TABLE])
_lipschitz = _switch("lipschitz", [loss.lipschitz for loss in TABLE])
_surplus = _switch("surplus", [loss.surplus for loss in TABLE])
_curvature = _switch("curvature", [loss.curvature for loss in TABLE])
_of_classes = _switch("of_classes", [how.of_classes if how else None for how in _FOR_CLASSES])
_probabilities = _switch("chances", [how.probabilities if how else None for how in _FOR_CLASSES])


class Loss(State, saved_as="loss"):
    """A row of the table, for one task."""

    kind: int = setting(one_of=list(DEFINITIONS))
    classifies: bool = setting()
    parameter: float = setting()

    exact_curvature: float = derived()  # ℓ″ if it is constant, or else 0
    smoothness: float = derived()  # the most that ℓ″ can be for one score; 0 with a kink
    is_joint: bool = derived()  # whether several scores go to `of_classes`
    has_log_link: bool = derived()

    @classmethod
    def named(cls, name: str, *, classifies: bool, options: object = None) -> Self:
        """`options` has an attribute for the loss's parameter, if it takes one."""
        option = DEFINITIONS[name].parameter
        parameter = getattr(options, option) if option else 0.0
        return cls._shared(list(DEFINITIONS).index(name), classifies, parameter)

    @classmethod
    @functools.lru_cache
    def _shared(cls, kind: int, classifies: bool, parameter: float) -> Self:
        return cls(kind=kind, classifies=classifies, parameter=parameter)

    def draft(self) -> Self:
        """It never changes, so all models can share one."""
        return self

    @property
    def definition(self) -> Definition:
        return TABLE[self.kind]

    @property
    def split_share(self) -> float:
        """See `Classification`."""
        assert self.definition.classifies
        return self.definition.classifies.split_share

    def rebuild(self) -> None:
        loss = self.definition
        self.smoothness = loss.smoothness[0] if loss.smoothness else 0.0
        self.exact_curvature = self.smoothness * loss.is_quadratic
        self.has_log_link = loss.has_log_link
        self.is_joint = bool(self.classifies and loss.classifies and loss.classifies.of_classes)

    def check(self, sizes: Sizes) -> None:
        require(self.classifies == (sizes["targets"] == 0), "it is for another task")
        require(self.definition.name in names(classifies=self.classifies), "it is for another task")

    @inlined
    def evaluate(self, label: int, targets: F64, scores: F64, gradient: F64) -> float:
        """Return the loss of the scores, and write its gradient. A target of NaN is missing."""
        if len(scores) > 1:
            return self.of_several(label, targets, scores, gradient)
        target = 2.0 * label - 1.0 if self.classifies else targets[0]
        if not self.classifies and math.isnan(scores[0] - target):
            gradient[0] = 0.0
            return 0.0
        loss, gradient[0] = _of_score(self.kind, scores[0], target, self.parameter)
        return loss

    @inlined
    def target_of(self, example: Example) -> float:
        """Of an example with one score."""
        return 2.0 * example.label - 1.0 if self.classifies else example.target[0]

    @inlined
    def of_four(self, scores: Pack, target: float) -> tuple[Pack, Pack]:
        """The losses and slopes of four rival scores."""
        if not self.classifies and math.isnan(simd.lane(scores, 0) - target):
            return simd.of_four(0.0, 0.0, 0.0, 0.0), simd.of_four(0.0, 0.0, 0.0, 0.0)
        return _of_pack(self.kind, scores, target, self.parameter)

    @compiled
    def of_several(self, label: int, targets: F64, scores: F64, gradient: F64) -> float:
        if self.is_joint:
            return _of_classes(self.kind, label, scores, gradient)
        total = 0.0
        for k in range(len(scores)):
            target = (1.0 if k == label else -1.0) if self.classifies else targets[k]
            gradient[k] = 0.0
            if not math.isnan(scores[k] - target):
                loss, gradient[k] = _of_score(self.kind, scores[k], target, self.parameter)
                total += loss
        return total

    @inlined
    def of_example(self, example: Example, scores: F64, gradient: F64) -> float:
        """`evaluate`, with the loss and its gradient multiplied by the sample weight."""
        loss = self.evaluate(example.label, example.target, scores, gradient)
        for k in range(len(scores)):
            gradient[k] *= example.weight
        return example.weight * loss

    @inlined
    def surplus(self, loss: float, gradient: F64, example: Example) -> tuple[float, float]:
        """See `Definition`. It takes the results of `of_example`."""
        return _surplus(self.kind, loss, gradient, example)

    @inlined
    def curvature_to_minimum(self, gradient: F64, example: Example) -> float:
        """The mean ℓ″ from a row's score to its own minimum, or 0 if steps need no cap."""
        return self.exact_curvature + _curvature(self.kind, gradient, example)

    @compiled
    def lipschitz(self, n_scores: int, largest_score: float, largest_target: float) -> float:
        """G: the largest norm of the gradient, given the largest norms of scores and targets."""
        target = math.sqrt(n_scores) if self.classifies else largest_target
        return _lipschitz(self.kind, n_scores, largest_score, target, self.parameter)

    @inlined
    def probabilities(self, scores: F64, out: F64) -> None:
        _probabilities(self.kind, scores, out)

    @compiled
    def probabilities_many(self, scores: F64x2, out: F64x2) -> None:
        for i in range(len(scores)):
            self.probabilities(scores[i], out[i])

    @inlined
    def agreement(self, label: int, targets: F64, scores: F64) -> float:
        """Positive if the scores lean towards the outcome."""
        if self.classifies and len(scores) == 1:
            return (2 * label - 1) * scores[0]
        total = 0.0
        for k in range(len(scores)):
            if self.classifies:
                total += (scores[label] - scores[k]) / len(scores)
            elif not math.isnan(targets[k]):
                total += targets[k] * scores[k]
        return total
