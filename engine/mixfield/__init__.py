"""Exact Gaussian maximum likelihood and kriging on a mixed-precision tile Cholesky.

The names in `__all__` are the public API. Each is imported on first use, so that the command line and the
Snakefile start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mixfield import released

if TYPE_CHECKING:
    from mixfield.errors import InputError, NotPositiveDefiniteError, NumericalError
    from mixfield.inference.cross_validation import CrossValidation
    from mixfield.inference.fitted import Fit
    from mixfield.inference.fitting import fit, fit_replicates
    from mixfield.inference.kriging import predict, simulate_conditional
    from mixfield.inference.likelihood import loglik, loglik_replicates
    from mixfield.inference.results import Arithmetic, Likelihood, Prediction, Simulation
    from mixfield.inference.scores import Scores, score
    from mixfield.inference.settings import Compute, Model, Search
    from mixfield.inference.simulation import simulate
    from mixfield.inference.variograms import Variogram, variogram
    from mixfield.model.kernel import Kernel
    from mixfield.model.parameters import Parameter
    from mixfield.store.saving import load_fits, save_fits

__all__ = [
    "Arithmetic",
    "Compute",
    "CrossValidation",
    "Fit",
    "InputError",
    "Kernel",
    "Likelihood",
    "Model",
    "NotPositiveDefiniteError",
    "NumericalError",
    "Parameter",
    "Prediction",
    "Scores",
    "Search",
    "Simulation",
    "Variogram",
    "fit",
    "fit_replicates",
    "load_fits",
    "loglik",
    "loglik_replicates",
    "predict",
    "save_fits",
    "score",
    "simulate",
    "simulate_conditional",
    "variogram",
]

_LIGHTEST_FIRST = (
    "errors",
    "model.kernel",
    "inference.settings",
    "inference.results",
    "inference.scores",
    "inference.simulation",
    "inference.likelihood",
    "inference.kriging",
    "inference.variograms",
    "inference.fitted",
    "inference.fitting",
    "store.saving",
)

released.install()


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'mixfield' has no attribute {name!r}")
    modules = (import_module(f"mixfield.{module}") for module in _LIGHTEST_FIRST)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return list(__all__)
