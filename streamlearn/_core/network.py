"""One hidden layer, f(x) = β₀ + Σ β_j σ(a_j·x + b_j), with σ(u) = max(u, −u/2)."""

import math

import numpy as np

from .compiler import compiled, inlined
from .example import Example, Vector
from .fourier import GOLDEN, scramble
from .head import WeightedHead
from .sgd import Sgd
from .struct import F64, F64x2, Flags, resized
from .weights import SMALLEST_REMAINDER, Weights

LEFT_SLOPE = -0.5  # no unit dies, and each has an even part as well as an odd one
AMPLITUDE = 2.0  # of the hidden layer as a whole, beside an intercept of 1
FIRST_SPREAD = 2.0  # the deviation of a_j·x, and of b_j, before any step
DRAWING_ROWS = 100  # features that first appear later start at 0
STRIDE = 0.07  # the length of a typical early step, for each unit
STRIDE_ROWS = 100  # after which the stride shrinks as t^(−1/4)
SLOPE_MEMORY_RATE = 1e-3
KEPT_ROWS = 512  # for which the units' signs are kept, to give the gradients of f


class Network(WeightedHead):
    """β is a `Weights` over the hidden units, so it steps and averages as a linear model's θ does.

    The hidden layer steps along its gradient, over the root mean square of recent gradients. Its
    polynomial average is `hidden + decay * lag`, so a step touches only the features present.
    """

    seed: int
    n_rows: int
    hidden: F64x2  # a row for each coordinate; the intercept's holds b
    lag: F64x2
    decay: float = 1.0
    is_drawn: Flags
    slopes2: float
    signs: Flags  # a ring of KEPT_ROWS rows

    _inputs: F64  # a_j·x + b_j
    _mean_inputs: F64
    _slopes: F64  # the loss's, in the inputs
    _gradient: F64
    _units: Vector

    def __init__(self, sgd: Sgd, n_hidden: int, seed: int) -> None:
        hidden, lag = np.zeros((2, 0, n_hidden))
        signs = np.zeros(KEPT_ROWS * n_hidden, bool)
        weights = Weights(sgd, 1 + n_hidden)
        super().__init__(weights=weights, seed=seed, hidden=hidden, lag=lag, signs=signs)

    def rebuild(self) -> None:
        n_hidden = self.hidden.shape[1]
        self._inputs, self._mean_inputs, self._slopes = np.zeros((3, n_hidden))
        self._gradient = np.zeros(self.weights.sgd.n_scores)
        self._units = Vector(is_dense=True)
        self._units.reserve(1 + n_hidden)
        self._units.size, self._units.values[0] = 1 + n_hidden, 1.0

    def resize(self, n_coordinates: int) -> None:
        self.hidden = resized(self.hidden, n_coordinates)
        self.lag = resized(self.lag, n_coordinates)
        self.is_drawn = resized(self.is_drawn, n_coordinates)

    def add_score(self) -> None:
        super().add_score()
        self.rebuild()

    def gradient_factor(self) -> F64x2:
        """F, with F Fᵀ proportional to the averaged network's Σ ∇f(x) ∇f(x)ᵀ over recent rows."""
        weights = self.weights
        beta = weights.sgd.plain(weights.iterate, weights.remainder)[1][:, 1 : self._units.size]
        signs = self.signs.reshape(KEPT_ROWS, -1)[: self.n_rows]
        slopes = np.where(signs, 1.0, LEFT_SLOPE)
        sizes, axes = np.linalg.eigh((slopes.T @ slopes) * (beta.T @ beta))
        return (self.hidden + self.decay * self.lag) @ (axes * np.sqrt(np.maximum(sizes, 0)))

    @compiled
    def evaluate(self, example: Example) -> None:
        x, inputs, mean_inputs = example.x, self._inputs, self._mean_inputs
        inputs[:] = 0.0
        mean_inputs[:] = 0.0
        for entry in range(x.size):
            value, j = x.values[entry], x.coordinates[entry]
            hidden, lag = self.hidden[j], self.lag[j]
            for i in range(len(inputs)):
                inputs[i] += value * hidden[i]
                mean_inputs[i] += value * lag[i]
        units, decay = self._units.values[1:], self.decay
        amplitude = AMPLITUDE / math.sqrt(len(inputs))
        for i in range(len(inputs)):
            mean_inputs[i] = inputs[i] + decay * mean_inputs[i]
            units[i] = amplitude * _activation(inputs[i])
        self._units.measure()
        for k in range(self.weights.sgd.n_scores):
            self.score(k, amplitude)

    @inlined
    def score(self, k: int, amplitude: float) -> None:
        """The averaged β goes with the averaged hidden layer."""
        sgd, units, mean_inputs = self.weights.sgd, self._units.values, self._mean_inputs
        iterate, remainder = self.weights.iterate[k], self.weights.remainder[k]
        of_iterate, of_remainder = sgd.averager.of_iterate, sgd.averager.of_remainder
        last, mean = iterate[0], of_iterate * iterate[0] + of_remainder * remainder[0]
        for i in range(len(mean_inputs)):
            last += iterate[1 + i] * units[1 + i]
            beta = of_iterate * iterate[1 + i] + of_remainder * remainder[1 + i]
            mean += beta * amplitude * _activation(mean_inputs[i])
        sgd._scores[k] = sgd.scale * last
        sgd.serve_between(k, sgd.scale * last, mean)

    @compiled
    def learn(self, example: Example) -> None:
        x, sgd, n_hidden = example.x, self.weights.sgd, len(self._inputs)
        slopes2 = self.propagate(example) * x.norm2
        self.weights.learn(example, self._units)
        signs = self.signs[self.n_rows % KEPT_ROWS * n_hidden :]
        for i in range(n_hidden):
            signs[i] = self._mean_inputs[i] > 0
        self.n_rows += 1

        self.slopes2 += max(2 / (self.n_rows + 1), SLOPE_MEMORY_RATE) * (slopes2 - self.slopes2)
        if slopes2 > 0:
            stride = STRIDE * math.sqrt(n_hidden / math.sqrt(1 + sgd.rule.count / STRIDE_ROWS))
            self.step(x, stride / math.sqrt(self.slopes2 + 1e-300))
        if self.n_rows <= DRAWING_ROWS:
            self.draw(x)
        self.decay *= 1 - max(4 / (sgd.averager.count + 5), sgd.averager.forgetting)
        if self.decay < SMALLEST_REMAINDER:
            self.settle()

    @inlined
    def propagate(self, example: Example) -> float:
        """Fill `_slopes`, up to a constant factor, and return their squared norm."""
        sgd, slopes, inputs = self.weights.sgd, self._slopes, self._inputs
        sgd.loss.evaluate(example.label, example.target, sgd._scores, self._gradient)
        slopes[:] = 0.0
        for k in range(sgd.n_scores):
            gradient = example.weight * sgd.scale * self._gradient[k]
            beta = self.weights.iterate[k, 1:]
            for i in range(len(slopes)):
                slopes[i] += gradient * beta[i]
        norm2 = 0.0
        for i in range(len(slopes)):
            slopes[i] *= 1.0 if inputs[i] > 0 else LEFT_SLOPE
            norm2 += slopes[i] * slopes[i]
        return norm2

    @inlined
    def step(self, x: Vector, step: float) -> None:
        slopes = self._slopes
        for entry in range(x.size):
            move, j = step * x.values[entry], x.coordinates[entry]
            hidden, lag, lag_move = self.hidden[j], self.lag[j], move / self.decay
            for i in range(len(slopes)):
                hidden[i] -= move * slopes[i]
                lag[i] += lag_move * slopes[i]

    @compiled
    def draw(self, x: Vector) -> None:
        """Add uniform noise to the weights of the coordinates that have had none."""
        key, n_hidden = scramble(np.uint64(self.seed)), len(self._inputs)
        for entry in range(x.size):
            j = np.int64(x.coordinates[entry])
            if not self.is_drawn[j]:
                self.is_drawn[j] = True
                reach = FIRST_SPREAD * math.sqrt(3 / (x.size if j else 1))
                for i in range(n_hidden):
                    bits = scramble(key + np.uint64(j * n_hidden + i) * GOLDEN)
                    self.hidden[j, i] += reach * (bits * 2.0**-63 - 1)

    @compiled
    def settle(self) -> None:
        for j in range(len(self.lag)):
            for i in range(len(self._inputs)):
                self.lag[j, i] *= self.decay
        self.decay = 1.0


@inlined
def _activation(u: float) -> float:
    return max(u, LEFT_SLOPE * u)
