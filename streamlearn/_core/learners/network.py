"""One hidden layer, f(x) = β₀ + Σ β_i σ(a_i·x + b_i), with both layers learned."""

import math
from typing import ClassVar

import numpy as np

from ..._jit.arrays import F64, F64x2, Flags
from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..averaging import CUBIC, polynomial_rate
from ..maps.hidden_layer import HiddenLayer
from ..rows.example import Example
from ..serving import Mix
from ..sgd import Sgd
from ..spaces.weights import Weights
from ..state import Sizes, require, saved, scratch
from .backpropagation import backpropagate
from .learner import SgdLearner

KEPT_ROWS = 512  # for which the units' signs are kept, to give the gradients of f


class Network(SgdLearner, saved_as="network"):
    """β steps and averages as a linear model's θ does.

    The hidden layer steps along its gradient, over the root mean square of its recent gradients.
    """

    has_certificate: ClassVar[bool] = False  # it is not convex

    feature_map: HiddenLayer = saved()
    space: Weights = saved()
    n_rows: int = saved(most="rows")
    slopes2: float = saved()
    signs: Flags = saved(shape=("signs",))  # a ring of KEPT_ROWS rows

    slopes: F64 = scratch()  # the loss's, in the units' inputs

    def __init__(self, layer: HiddenLayer, space: Weights, sgd: Sgd, mix: Mix) -> None:
        self.signs = np.zeros(KEPT_ROWS * len(layer.inputs), bool)
        super().__init__(layer, space, sgd, mix)

    def rebuild(self) -> None:
        super().rebuild()
        self.slopes = np.zeros_like(self.feature_map.inputs)

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require(len(self.signs) == KEPT_ROWS * len(self.feature_map.inputs), "it lacks signs")

    def gradient_factor(self) -> F64x2:
        """That of the averaged network, over recent rows."""
        layer = self.feature_map
        _, beta = self.space.coefficients(slice(1, layer.size))
        slopes = np.where(self.signs.reshape(KEPT_ROWS, -1)[: self.n_rows], 1.0, layer.left_slope)
        sizes, axes = np.linalg.eigh((slopes.T @ slopes) * (beta.T @ beta))
        return layer.mean_weights() @ (axes * np.sqrt(np.maximum(sizes, 0)))

    @compiled
    def evaluate(self, example: Example) -> None:
        self.space.dot(self.feature_map.map(example))
        self.space.dot_average(self.feature_map.mean_phi)
        self.mix.serve(self.space, self.sgd.prior, self.prediction)

    @compiled
    def learn(self, example: Example) -> None:
        x, layer, sgd, n_units = example.x, self.feature_map, self.sgd, len(self.slopes)
        slopes2 = self.propagate(example) * x.norm2
        self.judge_and_step(example)
        signs = self.signs[self.n_rows % KEPT_ROWS * n_units :]
        for i in range(n_units):
            signs[i] = layer.mean_inputs[i] > 0
        self.n_rows += 1

        rate = max(2 / (self.n_rows + 1), example.pace * defaults.SLOPE_MEMORY_RATE)
        self.slopes2 += rate * (slopes2 - self.slopes2)
        if slopes2 > 0:
            age = math.sqrt(1 + sgd.rule.count / defaults.STRIDE_ROWS)
            damping = example.run_damping * sgd.prior.caution(example)
            stride = damping * defaults.STRIDE * math.sqrt(n_units / age)
            layer.descend(x, self.slopes, stride / math.sqrt(self.slopes2 + 1e-300))
        if self.n_rows <= defaults.DRAWING_ROWS:
            layer.draw(x)
        average = sgd.average
        layer.move_average(max(polynomial_rate(CUBIC, average.count + 1), average.forgetting))

    @inlined
    def propagate(self, example: Example) -> float:
        """Fill `slopes`, up to a constant factor, and return their squared norm."""
        slopes = self.slopes
        inputs, left_slope = self.feature_map.inputs, self.feature_map.left_slope
        backpropagate(self.space, self.sgd, example, slopes)
        norm2 = 0.0
        for i in range(len(slopes)):
            slopes[i] *= 1.0 if inputs[i] > 0 else left_slope
            norm2 += slopes[i] * slopes[i]
        return norm2
