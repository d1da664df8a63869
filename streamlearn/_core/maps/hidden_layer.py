"""A network's hidden layer: φ_i(x) = σ(a_i·x + b_i), with σ(u) = max(u, left_slope · u)."""

import math
from typing import ClassVar

import numpy as np

from ..._jit.arrays import F64, F64x2, Flags, resized
from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..rows.example import Example, Features, Vector
from ..spaces.weights import SMALLEST_OFFSET_SCALE
from ..state import Sizes, require, saved, scratch, setting
from .feature_map import FeatureMap
from .hashing import random_bits


class HiddenLayer(FeatureMap, saved_as="hidden_layer"):
    """The averaged layer is `weights + decay * lag`, so a step touches only a row's features."""

    name: ClassVar[str] = "network"
    sees_unknown_features: ClassVar[bool] = False

    seed: int = setting()
    left_slope: float = setting(defaults.LEFT_SLOPE)
    amplitude: float = setting(defaults.AMPLITUDE)
    weights: F64x2 = saved(shape=("coordinates", "units"))  # the intercept's row holds b
    lag: F64x2 = saved(shape=("coordinates", "units"))
    decay: float = saved(1.0)
    is_drawn: Flags = saved(shape=("coordinates",))

    inputs: F64 = scratch()  # a_i·x + b_i
    mean_inputs: F64 = scratch()  # the same for the averaged layer
    mean_phi: Features = scratch()

    def __init__(self, n_units: int, seed: int) -> None:
        weights, lag = np.zeros((2, 0, n_units))
        super().__init__(seed=seed, weights=weights, lag=lag)

    @property
    def size(self) -> int:
        return 1 + self.weights.shape[1]

    def rebuild(self) -> None:
        self.inputs, self.mean_inputs = np.zeros((2, self.size - 1))
        self.phi, self.mean_phi = Features.dense(self.size), Features.dense(self.size)
        self.phi.values[0] = self.mean_phi.values[0] = 1.0

    def check(self, sizes: Sizes) -> None:
        require(self.size > 1, "it has no units")

    def resize(self, n_coordinates: int) -> None:
        self.weights = resized(self.weights, n_coordinates)
        self.lag = resized(self.lag, n_coordinates)
        self.is_drawn = resized(self.is_drawn, n_coordinates)

    def mean_weights(self) -> F64x2:
        return self.weights + self.decay * self.lag

    @compiled
    def map(self, example: Example) -> Features:
        """It also writes `mean_phi`."""
        x, inputs, mean_inputs = example.x, self.inputs, self.mean_inputs
        inputs[:] = 0.0
        mean_inputs[:] = 0.0
        for entry in range(x.size):
            value, j = x.values[entry], x.coordinates[entry]
            weights, lag = self.weights[j], self.lag[j]
            for i in range(len(inputs)):
                inputs[i] += value * weights[i]
                mean_inputs[i] += value * lag[i]
        units, mean_units = self.phi.values[1:], self.mean_phi.values[1:]
        decay, slope = self.decay, self.left_slope
        amplitude = self.amplitude / math.sqrt(len(inputs))
        for i in range(len(inputs)):
            mean_inputs[i] = inputs[i] + decay * mean_inputs[i]
            units[i] = amplitude * max(inputs[i], slope * inputs[i])
            mean_units[i] = amplitude * max(mean_inputs[i], slope * mean_inputs[i])
        self.phi.measure()
        return self.phi

    @inlined
    def descend(self, x: Vector, slopes: F64, step: float) -> None:
        """A gradient step, given the loss's slopes in `inputs`."""
        for entry in range(x.size):
            move, j = step * x.values[entry], x.coordinates[entry]
            weights, lag, lag_move = self.weights[j], self.lag[j], move / self.decay
            for i in range(len(slopes)):
                weights[i] -= move * slopes[i]
                lag[i] += lag_move * slopes[i]

    @compiled
    def draw(self, x: Vector) -> None:
        """Add uniform noise to the weights of x's coordinates that have had none."""
        key, n_units = random_bits(np.uint64(self.seed), 0), len(self.inputs)
        for entry in range(x.size):
            j = int(x.coordinates[entry])
            if not (self.is_drawn[j] or x.is_filler(entry)):
                self.is_drawn[j] = True
                reach = defaults.FIRST_SPREAD * math.sqrt(3 / (x.size if j else 1))
                for i in range(n_units):
                    self.weights[j, i] += reach * (random_bits(key, j * n_units + i) * 2.0**-63 - 1)

    @compiled
    def move_average(self, rate: float) -> None:
        self.decay *= 1 - rate
        if self.decay < SMALLEST_OFFSET_SCALE:
            for j in range(len(self.lag)):
                for i in range(len(self.inputs)):
                    self.lag[j, i] *= self.decay
            self.decay = 1.0
