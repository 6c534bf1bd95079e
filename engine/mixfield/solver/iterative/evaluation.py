"""log det K and the columns' quadratic forms, with a bound on what they do to a log-likelihood.

Since trace W = n, log det K is Vecchia's value plus trace(log W - W + I), and that is of second order in
W - I. So a few random probes give it closely.
"""

import math
from dataclasses import dataclass
from typing import Generic

import numpy as np

from mixfield.arrays import Floats
from mixfield.solver.contract import Summarise, Summary
from mixfield.solver.iterative.krylov import Krylov, squares_of
from mixfield.solver.iterative.system import COLUMNS_AT_ONCE, MOST_STEPS, System
from mixfield.solver.iterative.whitening import Whitening

_SEED = 20_240_611
# The probes' error is put at this many of its standard deviations.
_DEVIATIONS = 3.0
# Shares of the tolerance.
_FOR_STEPS, FOR_PRODUCTS = 0.1, 0.25
# Products after the first multiply small corrections, and use polynomials this much lower in degree.
_LOWER = 2
# That makes their error some ten times the first product's, and at least this many times.
_LOSS = 3.0
# Combinations of columns that are shorter than this are rounding.
_DEPENDENT = 1e-15


@dataclass(frozen=True)
class Errors:
    """Bounds on a log-likelihood's error, by their source."""

    rounding: float
    probes: float = 0.0
    steps: float = 0.0
    products: float = 0.0

    @property
    def total(self) -> float:
        """The steps' error has one sign. The others are independent, with mean zero."""
        return self.steps + math.hypot(self.rounding, self.probes, self.products)


@dataclass(frozen=True)
class Evaluated(Generic[Summary]):
    """It has no `products` if rounding alone was over the tolerance."""

    summary: Summary
    errors: Errors
    products: int


def _remainder(eigenvalues: Floats) -> Floats:
    return np.asarray(np.log(eigenvalues) - (eigenvalues - 1))


def _summarised(
    log_determinant: float, gram: Floats, summarise: Summarise[Summary]
) -> tuple[Summary, Floats]:
    """The summary, and the combinations of the columns that are its standardised residuals."""
    scales = np.sqrt(gram.diagonal().clip(np.finfo(float).tiny))
    values, vectors = np.linalg.eigh((gram + gram.T) / 2 / scales / scales[:, None])
    roots = np.sqrt(values.clip(0.0))
    summary, residuals = summarise(log_determinant, roots[:, None] * vectors.T * scales)
    inverses = np.divide(1, roots, out=np.zeros(len(roots)), where=values > _DEPENDENT)
    return summary, vectors * inverses / scales[:, None] @ np.nan_to_num(residuals)


def evaluate(
    system: System, columns: Floats, summarise: Summarise[Summary], probes: int, tolerance: float, added: int
) -> Evaluated[Summary]:
    """`added` raises the degree of the products' polynomials above what the tolerance seems to need."""
    whitening, n = system.whitening, system.n
    whitened = whitening.times(columns)
    summary, combinations = _summarised(
        whitening.log_determinant, whitening.inner(whitened, whitened), summarise
    )
    residuals = whitened @ combinations
    magnification = max(
        float(squares_of(whitening.transposed_times(residuals[:, start : start + COLUMNS_AT_ONCE])).max())
        for start in range(0, residuals.shape[1], COLUMNS_AT_ONCE)
    )
    rounding = float(np.finfo(float).eps) * (magnification + whitening.squared_norm) / 2
    if rounding > tolerance:
        return Evaluated(summary, Errors(rounding), 0)
    signs = np.random.default_rng(_SEED).integers(0, 2, (n, probes), np.int8)[whitening.pattern.places]
    data, trace = (
        Krylov(whitened.copy(), whitening.dots),
        Krylov(2.0 * signs - 1, whitening.dots, solved=False),
    )
    error = system.entry_error(tolerance, magnification)
    products = system.products(error, added)
    images = system.whitened_times(products, data.directions, trace.directions)
    closely, of_products = images[0] @ combinations, 0.0
    if checked := not products.exact:
        products = system.products(error, added - _LOWER)
    while True:
        data.advance(images[0])
        trace.advance(images[1])
        del images
        remainder = float(trace.forms(_remainder).mean())
        gram = whitening.inner(whitened, data.solutions)
        gram += whitening.inner(data.solutions + data.residuals, data.residuals)
        summary, combinations = _summarised(whitening.log_determinant + remainder, gram, summarise)
        of_steps = _error_of_steps(data, trace, remainder, combinations, gram, whitening)
        done = of_steps <= _FOR_STEPS * tolerance or data.steps == MOST_STEPS
        if not checked and (done or (data.steps > 1 and _error_of_probes(trace) > tolerance)):
            break
        images = system.whitened_times(products, data.directions, trace.directions, *[residuals] * checked)
        if checked:
            of_products, checked = _error_of_products(residuals, images[2] - closely, whitening), False
    return Evaluated(summary, Errors(rounding, _error_of_probes(trace), of_steps, of_products), data.steps)


def _error_of_probes(trace: Krylov) -> float:
    """A form in random signs has a variance of at most twice the sum of its matrix's squared entries.

    The same probes give that sum, far more steadily than their own spread would.
    """
    variance = 2 * float(trace.forms(lambda values: _remainder(values) ** 2).mean()) / len(trace.norms)
    return _DEVIATIONS * math.sqrt(variance) / 2


def _error_of_steps(
    data: Krylov, trace: Krylov, remainder: float, combinations: Floats, gram: Floats, whitening: Whitening
) -> float:
    (least, most), of_data = trace.spectrum(), data.spectrum()
    least, most = min(least, of_data[0]), max(most, of_data[1])
    of_trace = max(abs(float(trace.forms(_remainder, node).mean()) - remainder) for node in (least, most))
    # The forms take W^-1 to be the identity on what is left of the columns.
    left = float(
        np.sum(whitening.inner(data.residuals, data.residuals) @ combinations * combinations, axis=0).max()
    )
    # REML also takes logarithms of the trend's forms, so each must be right relative to itself.
    relative = float(np.max(data.squares / gram.diagonal().clip(np.finfo(float).tiny)))
    return (of_trace + (left + relative) * max(1 / least - 1, 1 - 1 / most)) / 2


def _error_of_products(residuals: Floats, differences: Floats, whitening: Whitening) -> float:
    """From D y, where D is what the lower degree changes in W, and y are the whitened residuals.

    y^T D y could be small by chance. Its standard deviation is about sqrt(2) |D y|, which could not.
    """
    forms = np.abs(whitening.dots(residuals, differences))
    return float(np.max(forms + 2 * np.sqrt(2 * whitening.dots(differences, differences)))) / 2 / _LOSS
