"""Fits one model for each value of some constants."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from fgdsl.api.fit import Fit
from fgdsl.api.model import Data, File, load
from fgdsl.errors import Error, check_limit
from fgdsl.model.variables import Label
from fgdsl.results import Candidate

_MOST_CANDIDATES = 1000


def compare(path: File, constants: Mapping[str, Collection[Label]], data: Data = None, **keywords: Any) -> Fit:
    """The fit of lowest BIC, whose `comparison` lists all of them. Takes the keywords of `Model.fit`."""
    for name, values in constants.items():
        if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
            raise Error(f"{name} needs a list or range of values to compare, not {values!r}")
    check_limit("fits to compare", math.prod(map(len, constants.values())), _MOST_CANDIDATES)
    varied = [name for name, values in constants.items() if len(values) > 1] or list(constants)
    best, candidates = None, []
    for values in product(*constants.values()):
        chosen = dict(zip(constants, values, strict=True))
        fit = load(path, **chosen).fit(data, **keywords)
        candidates.append(Candidate({name: chosen[name] for name in varied}, fit.training))
        best = min(best or fit, fit, key=_rough_bic)
        if fit.interrupted:
            return replace(best, comparison=tuple(candidates), interrupted=True)
    assert best is not None
    return replace(best, comparison=tuple(candidates))


def _rough_bic(fit: Fit) -> float:
    """Also for an approximate likelihood, which has no BIC to report but must still be ranked."""
    if fit.log_likelihood is None:
        return math.inf
    return fit.free_parameters * math.log(fit.rows) - 2 * fit.log_likelihood
