"""The public classes that a file can hold, by the names that it knows them by.

A name here never changes. Only these classes are ever made from a file, each imported when needed.
"""

import importlib

_HOMES = {
    "AutoClassifier": "_estimators.auto:AutoClassifier",
    "AutoRegressor": "_estimators.auto:AutoRegressor",
    "ConformalRegressor": "_estimators.conformal:ConformalRegressor",
    "KernelClassifier": "_estimators.kernel:KernelClassifier",
    "KernelRegressor": "_estimators.kernel:KernelRegressor",
    "LateLabels": "_runs.late.public:LateLabels",
    "LinearClassifier": "_estimators.linear:LinearClassifier",
    "LinearRegressor": "_estimators.linear:LinearRegressor",
    "MultiTargetKernelRegressor": "_estimators.multi_target:MultiTargetKernelRegressor",
    "MultiTargetLinearRegressor": "_estimators.multi_target:MultiTargetLinearRegressor",
    "NeuralClassifier": "_estimators.neural:NeuralClassifier",
    "NeuralRegressor": "_estimators.neural:NeuralRegressor",
    "Nystrom": "_compression:Nystrom",
    "RandomFeatures": "_compression:RandomFeatures",
    "batch.ERMClassifier": "batch._erm:ERMClassifier",
    "batch.ERMRegressor": "batch._erm:ERMRegressor",
    "batch.EarlyStoppingClassifier": "batch._erm:EarlyStoppingClassifier",
    "batch.EarlyStoppingRegressor": "batch._erm:EarlyStoppingRegressor",
    "batch.FalkonClassifier": "batch._falkon:FalkonClassifier",
    "batch.FalkonRegressor": "batch._falkon:FalkonRegressor",
    "kernels.Abel": "kernels:Abel",
    "kernels.Gaussian": "kernels:Gaussian",
    "kernels.Matern": "kernels:Matern",
    "kernels.PeriodicSobolev": "kernels:PeriodicSobolev",
    "kernels.Polynomial": "kernels:Polynomial",
}
_NAMES = {f"streamlearn.{home}": name for name, home in _HOMES.items()}


def name_of(cls: type) -> str:
    """A user's own subclass is saved as the class that it extends."""
    for base in cls.__mro__:
        if name := _NAMES.get(f"{base.__module__}:{base.__qualname__}"):
            return name
    raise TypeError(f"a {cls.__name__} cannot be saved")


def class_named(name: str) -> type | None:
    if name not in _HOMES:
        return None
    module, attribute = _HOMES[name].split(":")
    return getattr(importlib.import_module(f"streamlearn.{module}"), attribute)
