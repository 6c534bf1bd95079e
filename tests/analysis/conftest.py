from pathlib import Path

import numpy as np
import pandas as pd
import pytest

OF_GSTAT = Path(__file__).parents[1] / "reference" / "gstat"


@pytest.fixture
def points():
    """Simulated, with the columns of the Meuse data: x, y, dist, ffreq and zinc."""
    return pd.read_csv(OF_GSTAT / "points.csv")


@pytest.fixture
def grid():
    """Cells of 500 by 400, with a gap, in no order."""
    x, y = (each.ravel() for each in np.meshgrid(250.0 + 500 * np.arange(6), 200.0 + 400 * np.arange(10)))
    cells = pd.DataFrame({"x": x, "y": y, "dist": (x + y) / 8000, "ffreq": 1 + np.arange(60) % 3})
    return cells.drop([0, 13, 14]).sample(frac=1, random_state=0)
