"""The kernels that have names. Each module here defines one as `KERNEL`, and needs no other change."""

from importlib import import_module
from pkgutil import iter_modules

from mixfield.model.kernel import Kernel

DEFAULT = "powered-exponential"


def find_kernels() -> dict[str, Kernel]:
    """By name, with the default first."""
    found = (import_module(f"{__name__}.{module.name}").KERNEL for module in iter_modules(__path__))
    return {kernel.name: kernel for kernel in sorted(found, key=lambda kernel: kernel.name != DEFAULT)}


KERNELS = find_kernels()
