"""Faulty backends and passes, for measuring what graphparity finds.

Every module in this folder is imported, and each fault enters `FAULTS` through a decorator of `catalogue`.
"""

from importlib import import_module
from pkgutil import iter_modules

from .catalogue import FAULTS, Fault

__all__ = ["FAULTS", "Fault"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
