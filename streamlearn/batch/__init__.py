"""Learning from data that fits in memory, with scikit-learn's conventions and no need for it."""

from .._tuning.search import Tuning, tune
from ._erm import EarlyStoppingClassifier, EarlyStoppingRegressor, ERMClassifier, ERMRegressor
from ._falkon import FalkonClassifier, FalkonRegressor

__all__ = [
    "ERMClassifier",
    "ERMRegressor",
    "EarlyStoppingClassifier",
    "EarlyStoppingRegressor",
    "FalkonClassifier",
    "FalkonRegressor",
    "Tuning",
    "tune",
]
