"""One-pass online learning by compiled SGD, with a live risk certificate."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import batch as batch
    from . import kernels as kernels
    from . import theory as theory
    from ._cluster import train_on_cluster as train_on_cluster
    from ._compression import Nystrom as Nystrom
    from ._compression import RandomFeatures as RandomFeatures
    from ._estimators.auto import AutoClassifier as AutoClassifier
    from ._estimators.auto import AutoRegressor as AutoRegressor
    from ._estimators.conformal import ConformalRegressor as ConformalRegressor
    from ._estimators.kernel import KernelClassifier as KernelClassifier
    from ._estimators.kernel import KernelRegressor as KernelRegressor
    from ._estimators.linear import LinearClassifier as LinearClassifier
    from ._estimators.linear import LinearRegressor as LinearRegressor
    from ._estimators.multi_target import MultiTargetKernelRegressor as MultiTargetKernelRegressor
    from ._estimators.multi_target import MultiTargetLinearRegressor as MultiTargetLinearRegressor
    from ._estimators.neural import NeuralClassifier as NeuralClassifier
    from ._estimators.neural import NeuralRegressor as NeuralRegressor
    from ._estimators.risk import RiskReport as RiskReport
    from ._late.learner import LateLabels as LateLabels
    from ._merging import merge as merge
    from ._sources import read as read
    from ._sources import read_batches as read_batches
    from ._storage.models import load as load

__version__ = "0.1.0"

# Each name is imported when first used, so that a program pays only for what it needs.
_SUBMODULES = ("batch", "kernels", "theory")
_HOMES = {
    "AutoClassifier": "_estimators.auto",
    "AutoRegressor": "_estimators.auto",
    "ConformalRegressor": "_estimators.conformal",
    "KernelClassifier": "_estimators.kernel",
    "KernelRegressor": "_estimators.kernel",
    "LateLabels": "_late.learner",
    "LinearClassifier": "_estimators.linear",
    "LinearRegressor": "_estimators.linear",
    "MultiTargetKernelRegressor": "_estimators.multi_target",
    "MultiTargetLinearRegressor": "_estimators.multi_target",
    "NeuralClassifier": "_estimators.neural",
    "NeuralRegressor": "_estimators.neural",
    "Nystrom": "_compression",
    "RandomFeatures": "_compression",
    "RiskReport": "_estimators.risk",
    "load": "_storage.models",
    "merge": "_merging",
    "read": "_sources",
    "read_batches": "_sources",
    "train_on_cluster": "_cluster",
}
__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in (*_SUBMODULES, "sklearn"):  # not in __all__, where it would need its extra
        return importlib.import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
