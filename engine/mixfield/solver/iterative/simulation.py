"""Fields with covariance K, as K U^T W^(-1/2) e for standard normal e."""

import numpy as np

from mixfield.arrays import Floats
from mixfield.solver.iterative.efforts import FIELDS_AT_ONCE
from mixfield.solver.iterative.krylov import Krylov
from mixfield.solver.iterative.products import Products
from mixfield.solver.iterative.system import MOST_STEPS, SlowConvergenceError, System


def _inverse_root(tridiagonals: Floats) -> Floats:
    """The first column of T^(-1/2), for each T."""
    values, vectors = np.linalg.eigh(tridiagonals)
    return np.asarray(np.einsum("cij,cj->ci", vectors, vectors[:, 0] / np.sqrt(values)))


def colour(system: System, products: Products, white: Floats, tolerance: float) -> Floats:
    """From a few columns of normals. Each field is the exact one of normals within `tolerance` of those."""
    padded = np.zeros((len(places := system.whitening.pattern.places), FIELDS_AT_ONCE))
    padded[:, : white.shape[1]] = white[places]
    krylov, fields = Krylov(padded, system.whitening.dots, solved=False), np.empty(white.shape)
    waiting, bases, squares = set(range(white.shape[1])), [], []
    while waiting:
        if krylov.steps == MOST_STEPS:
            raise SlowConvergenceError
        squares.append(krylov.squares)
        bases.append(products.times(system.whitening.transposed_times(krylov.directions)))
        krylov.advance(system.whitening.times(bases[-1]))
        weights, further = _inverse_root(krylov.tridiagonals()[:, :-1, :-1]), _inverse_root(krylov.closed())
        further[:, :-1] -= weights
        for column in [
            each for each in waiting if krylov.norms[each] * np.sum(further[each] ** 2) <= tolerance**2
        ]:
            # Lanczos's vectors are the residuals. Each is its direction less a part of the one before.
            sizes = np.array(squares)[:, column]
            shares = weights[column] * np.sqrt(sizes[0] / sizes)
            shares[:-1] -= shares[1:] * sizes[1:] / sizes[:-1]
            fields[:, column] = sum(
                share * basis[:, column] for share, basis in zip(shares, bases, strict=True)
            )
            waiting.remove(column)
    return fields
