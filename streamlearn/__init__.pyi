# The public names. Type checkers read this file, and so does `__init__.py`.
from . import batch as batch
from . import kernels as kernels
from . import sklearn as sklearn
from . import testing as testing
from . import theory as theory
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
from ._merging import merge as merge
from ._runs.late.public import LateLabels as LateLabels
from ._scripts.cluster import train_on_cluster as train_on_cluster
from ._scripts.train import train as train
from ._server.public import Server as Server
from ._sources import read as read
from ._sources import read_batches as read_batches
from ._storage.models import load as load

__version__: str
