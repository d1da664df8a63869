"""An additive model of where a row's residual lies, and of how widely it spreads."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from .._jit.arrays import U64
from .._jit.compiler import compiled, inlined
from . import defaults
from .binning import Binning
from .keyed_rows import KeyedRow
from .state import Sizes, State, require, saved, scratch, setting

# The sums of a cell's scores, and the variance that chance would give each. Old rows fade.
CELL = np.dtype([("location", "f8"), ("scale", "f8"), ("variance", "f8")])
Cells = Annotated[NDArray[Any], CELL, 1]

PREDICTION = np.uint64(1)  # its key as a feature, which is no digest
MOST_FEATURES = 2**16


class LocationScale(State, saved_as="location_scale"):
    """A row's location and log scale are pooled from effects, one for each bin that the row is in.

    It learns from the rank of a row's normalised residual among the recent ones, so no outlier or
    unit matters. A high rank scores for the location, and a rank near either end for the scale.
    Both scores have mean 0 and variance 1 once the model is right.

    A cell's effect is the sum of its scores over their standard error, less a threshold: AdaGrad's
    dual averaging, with an ℓ1 penalty. So a feature that tells nothing has, as a rule, no effect.
    Without cells, as in a model from format 1, no feature has any.
    """

    n_cells: int = setting()
    n_features: int = setting(defaults.INTERVAL_FEATURES)
    threshold: float = setting(defaults.EFFECT_THRESHOLD)
    location_step: float = setting(defaults.LOCATION_STEP)
    scale_step: float = setting(defaults.SCALE_STEP)
    furthest: float = setting(defaults.FURTHEST_EFFECT)
    binning: Binning = saved()
    cells: Cells = saved()  # which the bins are hashed to
    mean_location_score: float = saved()
    mean_scale_score: float = saved()

    row: KeyedRow = scratch()  # the row in hand, which callers load
    prediction: float = scratch()  # this and the rest are as `evaluate` left them
    active: U64 = scratch()  # the row's cells
    n_active: int = scratch()
    location: float = scratch()
    scale: float = scratch(1.0)

    def __init__(self, n_cells: int = defaults.INTERVAL_CELLS) -> None:
        super().__init__(n_cells=n_cells, cells=np.zeros(n_cells, CELL), binning=Binning())

    def rebuild(self) -> None:
        self.row = KeyedRow(self.n_features)
        self.active = np.zeros((self.n_features + 1) * self.binning.n_widths, np.uint64)

    def check(self, sizes: Sizes) -> None:
        require(len(self.cells) == self.n_cells, "it has another number of cells")
        require(self.n_features <= MOST_FEATURES, "it reads too many features")

    @compiled
    def evaluate(self, prediction: float) -> None:
        """Set `location` and `scale` for the row in hand, which has this prediction."""
        if not self.n_cells:
            return
        self.prediction = prediction
        self.find_cells()
        location = log_scale = 0.0
        n_locations = n_scales = 0
        for i in range(self.n_active):
            cell = self.cells[self.active[i]]
            error = math.sqrt(1 + cell.variance)
            effect = _shrunk(cell.location / error, self.threshold)
            location, n_locations = location + effect, n_locations + (effect != 0)
            effect = _shrunk(cell.scale / error, self.threshold)
            log_scale, n_scales = log_scale + effect, n_scales + (effect != 0)
        self.location = self.pooled(self.location_step * location, n_locations)
        self.scale = math.exp(self.pooled(self.scale_step * log_scale, n_scales))

    @compiled
    def learn(self, rank: float) -> None:
        """Learn the row that was just evaluated, whose residual has this rank, from −1 to 1."""
        if not self.n_cells:
            return
        location_score = math.sqrt(3) * rank
        scale_score = (rank**4 - 1 / 5) * 15 / 4  # it is the tails that an interval must hold
        rate, kept = defaults.SCORE_MEMORY_RATE, 1 - defaults.EFFECT_MEMORY_RATE
        self.mean_location_score += rate * (location_score - self.mean_location_score)
        self.mean_scale_score += rate * (scale_score - self.mean_scale_score)
        location_score -= self.mean_location_score
        scale_score -= self.mean_scale_score
        for i in range(self.n_active):
            cell = self.cells[self.active[i]]
            cell.location = kept * cell.location + location_score
            cell.scale = kept * cell.scale + scale_score
            cell.variance = kept**2 * cell.variance + 1
        self.binning.observe(PREDICTION, self.prediction)
        for i in range(self.row.size):
            self.binning.observe(self.row.keys[i], self.row.values[i])

    @inlined
    def find_cells(self) -> None:
        row, active = self.row, self.active
        end = self.binning.write_bins(PREDICTION, self.prediction, active, 0)
        for i in range(row.size):
            end = self.binning.write_bins(row.keys[i], row.values[i], active, end)
        for i in range(end):
            active[i] %= np.uint64(self.n_cells)
        self.n_active = end

    @inlined
    def pooled(self, total: float, n_effects: int) -> float:
        """Stray effects add up as √cells, and those of correlated features as their number.

        Unless both are divided out, the steps of a wide row overshoot.
        """
        effect = total / (math.sqrt(self.n_active) + n_effects)
        return max(-self.furthest, min(self.furthest, effect))


@inlined
def _shrunk(value: float, threshold: float) -> float:
    return value - max(-threshold, min(threshold, value))
