"""Names for the array types that cross layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Stored: TypeAlias = NDArray[Any]
"""An array in whichever floating-point format its tiles are held."""
