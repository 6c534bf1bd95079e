"""The errors that mixfield raises on purpose. Each message names a cause and a remedy."""


class InputError(ValueError):
    """The data or the settings cannot be used. The command line exits with 2."""


class NumericalError(ArithmeticError):
    """The input is well formed, but the arithmetic failed on it. The command line exits with 3."""


class NotPositiveDefiniteError(NumericalError):
    """A Cholesky factorization met a pivot that is not positive."""
