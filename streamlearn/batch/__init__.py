"""Learning from data that fits in memory, with scikit-learn's conventions and no need for it."""

from ._erm import EarlyStoppingClassifier, EarlyStoppingRegressor, ERMClassifier, ERMRegressor
from ._falkon import FalkonClassifier, FalkonRegressor
from ._tuning import Tuning, tune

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
