"""A small language for discrete probabilistic models."""

from importlib import import_module
from typing import TYPE_CHECKING

from fgdsl.errors import Caveat, Error

if TYPE_CHECKING:
    from fgdsl.api.compare import compare
    from fgdsl.api.fit import Fit
    from fgdsl.api.model import Model, load, parse

__all__ = ["Caveat", "Error", "Fit", "Model", "compare", "load", "parse"]

# Imported on first use, so that `fgdsl --help` and `fgdsl fmt` do not wait for NumPy.
_HOMES = {"Fit": "fit", "Model": "model", "compare": "compare", "load": "model", "parse": "model"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'fgdsl' has no attribute {name!r}")
        return getattr(import_module(f"fgdsl.api.{_HOMES[name]}"), name)
