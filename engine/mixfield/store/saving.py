"""The public functions for fit files. They import xarray only when called, since a bare node lacks it."""

from collections.abc import Sequence
from pathlib import Path

from mixfield.inference.fitted import Fit
from mixfield.model.kernel import Kernel


def save_fits(fits: Sequence[Fit], path: Path | str) -> None:
    """Write fits and their data to a NetCDF file, as `mixfield fit --out` does.

    The fits must share their locations and covariates. A number that a fit lacks is stored as NaN.

    >>> import mixfield as mf
    >>> model = mf.Model(kernel="exponential")
    >>> field = mf.simulate(100, {"variance": 1.5, "range": 0.1}, model=model, seed=1)
    >>> fit = mf.fit(field.locations, field.values[0], model=model)
    >>> mf.save_fits([fit], "fit.nc")
    >>> len(mf.load_fits("fit.nc"))
    1
    """
    from mixfield.store import fit_file

    fit_file.save_fits(fits, path)


def load_fits(path: Path | str, *, kernels: Sequence[Kernel] = ()) -> list[Fit]:
    """Read the fits in a file, ready to predict. A warning names any that a known fault may have touched.

    Args:
        kernels: The `Kernel` of your own, if one was fitted, since a file holds no code.

    >>> import mixfield as mf
    >>> model = mf.Model(kernel="exponential")
    >>> field = mf.simulate(100, {"variance": 1.5, "range": 0.1}, model=model, seed=1)
    >>> fit = mf.fit(field.locations, field.values[0], model=model)
    >>> mf.save_fits([fit], "fit.nc")
    >>> (again,) = mf.load_fits("fit.nc")
    >>> again.theta == fit.theta
    True
    """
    from mixfield.store import fit_file

    return fit_file.load_fits(path, kernels=kernels)
