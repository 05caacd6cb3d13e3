"""Kernel statistics on real data, without storing the Gram matrix."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gramless.common.errors import ConvergenceWarning, InputError, NotCharacteristicWarning
from gramless.common.version import __version__ as __version__

if TYPE_CHECKING:
    from gramless import bags, kernels
    from gramless.causal.api import CauseEffect, cause_effect
    from gramless.inference.compare.api import compare
    from gramless.inference.compare.by_column import GroupComparison, compare_by
    from gramless.inference.compare.result import Comparison
    from gramless.inference.dependence.covariance import CovarianceOperator, Witnesses, coco
    from gramless.inference.dependence.hsic import hsic
    from gramless.inference.dependence.independence import IndependenceResult, independence_test
    from gramless.inference.dependence.survey import dependence
    from gramless.inference.dependence.survey_result import Dependence
    from gramless.inference.history.api import History, history
    from gramless.inference.mmd.api import mmd, mmd_test
    from gramless.inference.mmd.plan import PowerPlan
    from gramless.inference.mmd.result import LinearMMDResult, MMDResult
    from gramless.inference.mmd.scores import Score, cmmd, kid
    from gramless.inference.monitor.alarm import Alarm
    from gramless.inference.monitor.api import Monitor, MonitorUpdate
    from gramless.models.bags.estimators import DistributionClassifier, DistributionRegressor
    from gramless.models.components.kernel_pca import KernelPCA
    from gramless.models.components.pca import PCA
    from gramless.models.messages.operator import MessageOperator
    from gramless.models.messages.oracles import ImportanceSampling, Quadrature
    from gramless.models.processes.classifier import GaussianProcessClassifier
    from gramless.models.processes.estimator import GaussianProcess
    from gramless.models.ridge.basis import BasisRegression
    from gramless.models.ridge.estimator import KernelRidge

__all__ = [
    "PCA",
    "Alarm",
    "BasisRegression",
    "CauseEffect",
    "Comparison",
    "ConvergenceWarning",
    "CovarianceOperator",
    "Dependence",
    "DistributionClassifier",
    "DistributionRegressor",
    "GaussianProcess",
    "GaussianProcessClassifier",
    "GroupComparison",
    "History",
    "ImportanceSampling",
    "IndependenceResult",
    "InputError",
    "KernelPCA",
    "KernelRidge",
    "LinearMMDResult",
    "MMDResult",
    "MessageOperator",
    "Monitor",
    "MonitorUpdate",
    "NotCharacteristicWarning",
    "PowerPlan",
    "Quadrature",
    "Score",
    "Witnesses",
    "bags",
    "cause_effect",
    "cmmd",
    "coco",
    "compare",
    "compare_by",
    "dependence",
    "history",
    "hsic",
    "independence_test",
    "kernels",
    "kid",
    "mmd",
    "mmd_test",
]

# Names load on first use, so that `import gramless` doesn't wait for NumPy or Numba.
_HOMES = {
    "Alarm": "gramless.inference.monitor.alarm",
    "Monitor": "gramless.inference.monitor.api",
    "MonitorUpdate": "gramless.inference.monitor.api",
    "Comparison": "gramless.inference.compare.result",
    "CovarianceOperator": "gramless.inference.dependence.covariance",
    "Dependence": "gramless.inference.dependence.survey_result",
    "IndependenceResult": "gramless.inference.dependence.independence",
    "LinearMMDResult": "gramless.inference.mmd.result",
    "PowerPlan": "gramless.inference.mmd.plan",
    "MMDResult": "gramless.inference.mmd.result",
    "Witnesses": "gramless.inference.dependence.covariance",
    "BasisRegression": "gramless.models.ridge.basis",
    "GaussianProcess": "gramless.models.processes.estimator",
    "GaussianProcessClassifier": "gramless.models.processes.classifier",
    "KernelPCA": "gramless.models.components.kernel_pca",
    "KernelRidge": "gramless.models.ridge.estimator",
    "PCA": "gramless.models.components.pca",
    "CauseEffect": "gramless.causal.api",
    "cause_effect": "gramless.causal.api",
    "DistributionClassifier": "gramless.models.bags.estimators",
    "DistributionRegressor": "gramless.models.bags.estimators",
    "ImportanceSampling": "gramless.models.messages.oracles",
    "MessageOperator": "gramless.models.messages.operator",
    "Quadrature": "gramless.models.messages.oracles",
    "Score": "gramless.inference.mmd.scores",
    "cmmd": "gramless.inference.mmd.scores",
    "kid": "gramless.inference.mmd.scores",
    "coco": "gramless.inference.dependence.covariance",
    "compare": "gramless.inference.compare.api",
    "dependence": "gramless.inference.dependence.survey",
    "GroupComparison": "gramless.inference.compare.by_column",
    "compare_by": "gramless.inference.compare.by_column",
    "History": "gramless.inference.history.api",
    "history": "gramless.inference.history.api",
    "hsic": "gramless.inference.dependence.hsic",
    "independence_test": "gramless.inference.dependence.independence",
    "mmd": "gramless.inference.mmd.api",
    "mmd_test": "gramless.inference.mmd.api",
}


def __getattr__(name: str) -> Any:
    if name in ("bags", "causal_learn", "kernels", "testing"):
        return import_module(f"gramless.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'gramless' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
