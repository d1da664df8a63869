"""What the pipeline needs from a learner, and the plainest learner."""

from typing import Any

from .compiler import inlined
from .example import Example
from .sgd import Sgd
from .struct import Struct
from .weights import Weights


class Head(Struct):
    """A feature map with the SGD that follows it.

    The pipeline calls `look_ahead` on a block of examples, then `evaluate` on each in turn, and
    `learn` after it if `has_room`. Compiled code never allocates: Python calls `make_room`.
    """

    @inlined
    def look_ahead(self, block: Any) -> None:
        """Do now the work that is cheaper for several rows at once."""

    @inlined
    def has_room(self, example: Example) -> bool:
        return True

    def make_room(self, example: Example) -> None:
        """Grow or compact, so that `has_room` holds."""

    def resize(self, n_coordinates: int) -> None:
        """Rows may now have coordinates below this, and no others."""

    def add_score(self) -> None:
        """Take in a new class or target."""
        raise NotImplementedError

    def space(self) -> Any:
        """The weights or expansion that the risk report is about."""
        raise NotImplementedError


class WeightedHead(Head):
    """A head whose θ is a vector of weights."""

    weights: Weights

    def space(self) -> Weights:
        return self.weights

    def add_score(self) -> None:
        self.weights.add_score()

    @inlined
    def output(self) -> Sgd:
        """Where the served scores and their loss are to be found."""
        return self.weights.sgd


class Linear(WeightedHead):
    """φ(x) = x."""

    def resize(self, n_coordinates: int) -> None:
        self.weights.resize(n_coordinates)

    @inlined
    def evaluate(self, example: Example) -> None:
        self.weights.evaluate(example.x, example.excess)

    @inlined
    def learn(self, example: Example) -> None:
        self.weights.learn(example, example.x)
