"""K at one set of parameters, with its whitening matrix: where every task of the solver starts."""

import math

import numpy as np

from mixfield.arrays import Floats
from mixfield.solver.field import Field
from mixfield.solver.iterative.boxes import Boxes
from mixfield.solver.iterative.krylov import Krylov
from mixfield.solver.iterative.products import Products
from mixfield.solver.iterative.whitening import Whitening
from mixfield.solver.iterative.workers import Workers

MOST_STEPS = 60
COLUMNS_AT_ONCE = 36
# Errors of e in K's entries move a quadratic form by about e |K^-1 z|^2 / sqrt(n), over this.
_LENIENCY = 0.0003


class SlowConvergenceError(Exception):
    """The whitening is too poor for conjugate gradients to converge."""


class System:
    """Vectors are in the tree's order."""

    def __init__(self, field: Field, boxes: Boxes, whitening: Whitening, workers: Workers) -> None:
        self.field, self.boxes, self.whitening, self.workers = field, boxes, whitening, workers
        self.n = len(field.nuggets)

    def entry_error(self, tolerance: float, magnification: float = 0.0) -> float:
        """What K's entries must be right to. `magnification` is |K^-1 z|^2, if z may not follow the model."""
        return _LENIENCY * tolerance * math.sqrt(self.n) / max(magnification, self.whitening.squared_norm)

    def products(self, error: float, added: int = 0) -> Products:
        return Products(self.field, self.boxes, error, self.workers, added)

    def whitened_times(self, products: Products, *parts: Floats) -> list[Floats]:
        """W times each part. Their columns share products, a limited number at a time."""
        ends = np.cumsum([0, *(part.shape[1] for part in parts)])
        width = math.ceil(ends[-1] / math.ceil(ends[-1] / COLUMNS_AT_ONCE))
        images = []
        for start in range(0, ends[-1], width):
            some = np.hstack(
                [
                    part[:, max(0, start - at) : max(0, start + width - at)]
                    for part, at in zip(parts, ends, strict=False)
                ]
            )
            for step in (self.whitening.transposed_times, products.times, self.whitening.times):
                some = step(some)
            images.append(some)
        return np.split(images[0] if len(images) == 1 else np.hstack(images), ends[1:-1], axis=1)

    def solved(self, products: Products, columns: Floats, share: float, most: float = math.inf) -> Krylov:
        """Solve W x = U columns. A residual may be this `share` of its column's length, or of `most`."""
        krylov = Krylov(self.whitening.times(columns), self.whitening.dots)
        while (np.sqrt(krylov.squares) > share * np.minimum(np.sqrt(krylov.norms), most)).any():
            if krylov.steps == MOST_STEPS:
                raise SlowConvergenceError
            krylov.advance(*self.whitened_times(products, krylov.directions))
        return krylov
