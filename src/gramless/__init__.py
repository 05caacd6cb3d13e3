"""Kernel statistics on real data, without storing the Gram matrix."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gramless.common.errors import ConvergenceWarning, InputError, NotCharacteristicWarning
from gramless.common.version import __version__ as __version__

if TYPE_CHECKING:
    from gramless import bags as bags
    from gramless import kernels as kernels
    from gramless.causal.api import CauseEffect as CauseEffect
    from gramless.causal.api import cause_effect as cause_effect
    from gramless.inference.compare.api import compare as compare
    from gramless.inference.compare.by_column import GroupComparison as GroupComparison
    from gramless.inference.compare.by_column import compare_by as compare_by
    from gramless.inference.compare.result import Comparison as Comparison
    from gramless.inference.dependence.covariance import CovarianceOperator as CovarianceOperator
    from gramless.inference.dependence.covariance import Witnesses as Witnesses
    from gramless.inference.dependence.covariance import coco as coco
    from gramless.inference.dependence.hsic import hsic as hsic
    from gramless.inference.dependence.independence import IndependenceResult as IndependenceResult
    from gramless.inference.dependence.independence import independence_test as independence_test
    from gramless.inference.dependence.survey import dependence as dependence
    from gramless.inference.dependence.survey_result import Dependence as Dependence
    from gramless.inference.history.api import History as History
    from gramless.inference.history.api import history as history
    from gramless.inference.mmd.api import mmd_test as mmd_test
    from gramless.inference.mmd.estimate import mmd as mmd
    from gramless.inference.mmd.result import LinearMMDResult as LinearMMDResult
    from gramless.inference.mmd.result import MMDResult as MMDResult
    from gramless.inference.mmd.result import PowerPlan as PowerPlan
    from gramless.inference.mmd.scores import Score as Score
    from gramless.inference.mmd.scores import cmmd as cmmd
    from gramless.inference.mmd.scores import kid as kid
    from gramless.inference.monitor.alarm import Alarm as Alarm
    from gramless.inference.monitor.api import Monitor as Monitor
    from gramless.inference.monitor.api import MonitorUpdate as MonitorUpdate
    from gramless.inference.reweight.api import reweight as reweight
    from gramless.inference.reweight.result import Reweighting as Reweighting
    from gramless.inference.thin.api import thin as thin
    from gramless.inference.thin.result import Coreset as Coreset
    from gramless.models.bags.estimators import DistributionClassifier as DistributionClassifier
    from gramless.models.bags.estimators import DistributionRegressor as DistributionRegressor
    from gramless.models.components.kernel_pca import KernelPCA as KernelPCA
    from gramless.models.components.pca import PCA as PCA
    from gramless.models.messages.operator import MessageOperator as MessageOperator
    from gramless.models.messages.oracles import ImportanceSampling as ImportanceSampling
    from gramless.models.messages.oracles import Quadrature as Quadrature
    from gramless.models.processes.classifier import (
        GaussianProcessClassifier as GaussianProcessClassifier,
    )
    from gramless.models.processes.estimator import GaussianProcess as GaussianProcess
    from gramless.models.ridge.basis import BasisRegression as BasisRegression
    from gramless.models.ridge.estimator import KernelRidge as KernelRidge

# Names load on first use, so that `import gramless` doesn't wait for NumPy or SciPy.
_MODULES = {
    "causal.api": ["CauseEffect", "cause_effect"],
    "inference.compare.api": ["compare"],
    "inference.compare.by_column": ["GroupComparison", "compare_by"],
    "inference.compare.result": ["Comparison"],
    "inference.dependence.covariance": ["CovarianceOperator", "Witnesses", "coco"],
    "inference.dependence.hsic": ["hsic"],
    "inference.dependence.independence": ["IndependenceResult", "independence_test"],
    "inference.dependence.survey": ["dependence"],
    "inference.dependence.survey_result": ["Dependence"],
    "inference.history.api": ["History", "history"],
    "inference.mmd.api": ["mmd_test"],
    "inference.mmd.estimate": ["mmd"],
    "inference.mmd.result": ["LinearMMDResult", "MMDResult", "PowerPlan"],
    "inference.mmd.scores": ["Score", "cmmd", "kid"],
    "inference.monitor.alarm": ["Alarm"],
    "inference.monitor.api": ["Monitor", "MonitorUpdate"],
    "inference.reweight.api": ["reweight"],
    "inference.reweight.result": ["Reweighting"],
    "inference.thin.api": ["thin"],
    "inference.thin.result": ["Coreset"],
    "models.bags.estimators": ["DistributionClassifier", "DistributionRegressor"],
    "models.components.kernel_pca": ["KernelPCA"],
    "models.components.pca": ["PCA"],
    "models.messages.operator": ["MessageOperator"],
    "models.messages.oracles": ["ImportanceSampling", "Quadrature"],
    "models.processes.classifier": ["GaussianProcessClassifier"],
    "models.processes.estimator": ["GaussianProcess"],
    "models.ridge.basis": ["BasisRegression"],
    "models.ridge.estimator": ["KernelRidge"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = ["ConvergenceWarning", "InputError", "NotCharacteristicWarning", "bags", "kernels"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("bags", "causal_learn", "kernels", "testing"):
        return import_module(f"gramless.{name}")
    if name in _HOMES:
        return getattr(import_module(f"gramless.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'gramless' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
