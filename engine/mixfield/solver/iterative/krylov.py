"""Conjugate gradients on the whitened matrix W, for many columns at once, and the quadrature that they give.

The steps' coefficients are those of Lanczos's tridiagonal matrix T, and v^T f(W) v is about |v|^2 f(T)[0, 0].
"""

from collections.abc import Callable

import numpy as np

from mixfield.arrays import Floats

# A residual below this share of its column is rounding, and that column has converged.
_CONVERGED = 1e-14
# Ritz values lie inside the spectrum. Its ends are taken to be this many times further out.
_MARGIN = 2.0


class IndefiniteError(Exception):
    """W, as the products give it, has an eigenvalue that is not positive."""


def squares_of(columns: Floats) -> Floats:
    return np.asarray(np.einsum("ic,ic->c", columns, columns))


class Krylov:
    """Starts from the columns, which become the residuals.

    Attributes:
        directions: What W is to be multiplied by next.
        solutions: Of W x = column, unless they are not `solved` for.
        norms, squares: The squared length of each column, and of its residual.
    """

    def __init__(
        self, columns: Floats, dots: Callable[[Floats, Floats], Floats], solved: bool = True
    ) -> None:
        """`dots` gives the inner products of columns, of which each rank has some rows."""
        self.residuals, self.directions, self._dots = columns, columns.copy(), dots
        self.solutions = np.zeros((len(columns), columns.shape[1] * solved))
        self.norms = self.squares = dots(columns, columns)
        self._lengths: list[Floats] = []
        self._turns: list[Floats] = []

    @property
    def steps(self) -> int:
        return len(self._lengths)

    def advance(self, images: Floats) -> None:
        """`images` is W times the directions, and is overwritten."""
        active = self.squares > _CONVERGED**2 * self.norms
        curvatures = np.where(active, self._dots(self.directions, images), 1.0)
        if not (curvatures > 0).all():
            raise IndefiniteError
        lengths = np.where(active, self.squares / curvatures, 0.0)
        self.residuals -= np.multiply(images, lengths, out=images)
        if self.solutions.size:
            self.solutions += np.multiply(self.directions, lengths, out=images)
        squares = self._dots(self.residuals, self.residuals)
        turns = np.divide(squares, self.squares, out=np.zeros(len(squares)), where=active)
        self.directions *= turns
        self.directions += self.residuals
        self.squares = squares
        self._lengths.append(np.where(active, lengths, 1.0))
        self._turns.append(np.where(squares > _CONVERGED**2 * self.norms, turns, 0.0))

    def tridiagonals(self) -> Floats:
        """For each column, T with a further row and column, whose last entry is not known yet."""
        lengths, turns, at = np.array(self._lengths).T, np.array(self._turns).T, np.arange(self.steps)
        matrices = np.zeros((len(lengths), self.steps + 1, self.steps + 1))
        matrices[:, at, at] = 1 / lengths
        matrices[:, at + 1, at + 1] += turns / lengths
        matrices[:, at, at + 1] = matrices[:, at + 1, at] = -np.sqrt(turns) / lengths
        return matrices

    def spectrum(self) -> tuple[float, float]:
        """Bounds that W's eigenvalues are taken to lie within."""
        ritz = np.linalg.eigvalsh(self.tridiagonals()[:, :-1, :-1])
        return min(float(ritz.min()), 1.0) / _MARGIN, max(float(ritz.max()), 1.0) * _MARGIN

    def closed(self, node: float | None = None) -> Floats:
        """The tridiagonals, with the last entry that makes `node` an eigenvalue, as in Radau's rule.

        With no node, the last entry is a guess: the one that would make the next step's length 1.
        """
        matrices = self.tridiagonals()
        if node is None:
            matrices[:, -1, -1] += 1.0
            return matrices
        inverse = np.linalg.inv(matrices[:, :-1, :-1] - node * np.eye(self.steps))
        matrices[:, -1, -1] = node + matrices[:, -1, -2] ** 2 * inverse[:, -1, -1]
        return matrices

    def forms(self, function: Callable[[Floats], Floats], node: float | None = None) -> Floats:
        """v^T function(W) v for each column v. Rules with a node at either end of the spectrum enclose it."""
        values, vectors = np.linalg.eigh(self.closed(node))
        return np.asarray(self.norms * np.sum(vectors[:, 0] ** 2 * function(values), axis=1))
