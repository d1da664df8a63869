"""Learning from data that fits in memory, with scikit-learn's conventions and no need for it."""

from ._erm import EarlyStoppingClassifier, EarlyStoppingRegressor, ERMClassifier, ERMRegressor
from ._falkon import FalkonClassifier, FalkonRegressor
from ._tuning import Candidate, Tuning, tune, tune_batches

__all__ = [
    "Candidate",
    "ERMClassifier",
    "ERMRegressor",
    "EarlyStoppingClassifier",
    "EarlyStoppingRegressor",
    "FalkonClassifier",
    "FalkonRegressor",
    "Tuning",
    "tune",
    "tune_batches",
]
